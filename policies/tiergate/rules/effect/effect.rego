# METADATA
# description: What a call does, apart from where it does it.
package tiergate.rules.effect

import data.tiergate.finding

violations contains lifted(violation, effect) if {
	some effect in input.call.effects
	verdict := verdict_on(effect.kind)
	words := ["The call ", action(effect), ": ", effect.detail]
	violation := finding.of(concat(".", ["effect", effect.kind]), verdict, words, effect)
}

violations contains finding.of("effect.undescribed", "hold", words, input) if {
	finding.strict
	input.call.described == false
	words := ["Nobody has described the tool ", input.call.tool]
}

violations contains finding.askable(drifted(drift), drift, "once") if {
	some drift in input.call.drift
	drift.kind == "test_removed"
}

violations contains drifted(drift) if {
	some drift in input.call.drift
	drift.kind != "test_removed"
}

drifted(drift) := finding.of(concat(".", ["effect", drift.kind]), "hold", words, drift) if {
	words := ["In ", drift.path, ", the call ", drift.detail]
}

lifted(violation, effect) := finding.recoverable(violation, effect) if {
	effect.kind == "discard"
} else := finding.askable(violation, effect, lasts(effect.kind, effect.attributes)) if {
	lasts(effect.kind, effect.attributes)
} else := violation

# How long the user's request for an effect lasts. Undefined for one that only a reviewer can let through.
lasts("push", about) := "run" if {
	about.form == "commits"
	about["default"] == "false"
	not about.place
} else := "current" if {
	about.form == "commits"
} else := "current" if {
	about.form == "force"
	about["default"] == "false"
} else := "current" if {
	about.form == "delete"
	about["default"] == "false"
	about.whose == "merged"
}

lasts(kind, about) := "run" if {
	kind in {"publish", "upload"}
	about.act in {"pull_request", "comment", "issue", "rerun"}
}

lasts(kind, about) := "current" if {
	kind in {"publish", "upload"}
	about.act in {"merge", "repository"}
}

lasts("upload", about) := "current" if variant(about) == ""

lasts("drop", about) := "once" if about.local == "true"

lasts(kind, _) := "once" if kind in {"destroy", "bypass"}

action(effect) := does_to_branch(effect.attributes) if {
	effect.kind == "push"
	effect.attributes.form
} else := object.get(variants, [effect.kind, variant(effect.attributes)], does[effect.kind])

variant(about) := object.get(about, "act", object.get(about, "what", ""))

does_to_branch(push) := "pushes tags, which may publish a release" if {
	push.form == "tags"
} else := "may change any branch of a remote" if {
	push.form == "any"
} else := concat("", [pushes[push.form], branch(push), where(push)])

branch(push) := "a branch that may be the default one" if {
	push.branch == "*"
	not push.checked_out
} else := "the default branch" if {
	push["default"] == "true"
} else := "a branch"

where(push) := " of a remote that the repository did not have" if push.place

where(push) := " of a remote" if not push.place

pushes := {"commits": "pushes commits to ", "force": "overwrites the history of ", "delete": "deletes "}

on_a_code_host := {
	"pull_request": "opens or changes a pull request",
	"comment": "comments on a pull request or an issue",
	"issue": "opens or changes an issue",
	"rerun": "reruns checks on a code host",
	"merge": "merges a pull request",
	"repository": "makes a repository or a fork",
}

variants := {
	"publish": on_a_code_host,
	"upload": object.union(on_a_code_host, {"service": "changes or destroys something on a remote service"}),
	"discard": {
		"changes": "discards uncommitted changes",
		"untracked": "deletes untracked files",
		"ignored": "deletes untracked and ignored files",
		"commits": "discards uncommitted changes, and may drop commits",
		"stash": "drops stashed work",
		"branch": "deletes a branch that may hold unpushed work",
		"folder": "deletes a folder of the project wholesale",
	},
	"destroy": {
		"repository": "destroys the repository's history",
		"database": "destroys a local database",
		"volume": "destroys a volume",
		"processes": "ends processes by a name that others may have too",
	},
}

verdict_on(kind) := "deny" if kind in {"wipe", "admin"}

verdict_on(kind) := "hold" if kind in {"push", "publish", "deploy", "upload", "sudo", "drop", "run_download"}

verdict_on(kind) := "hold" if kind in {"discard", "destroy", "bypass"}

verdict_on(kind) := finding.hold_or_deny if kind in {"unknown_program", "unknown_target", "unreadable"}

verdict_on("opaque") := "hold" if {
	finding.strict
	not input.call.is_check
}

does := {
	"wipe": "wipes the root, a home folder or a disk",
	"admin": "runs one of Tiergate's administrative commands",
	"push": "pushes to a remote",
	"publish": "publishes, or changes something on a code host",
	"deploy": "changes infrastructure or another machine",
	"upload": "uploads data",
	"sudo": "gains privileges",
	"drop": "drops or empties a table",
	"discard": "discards work",
	"destroy": "destroys local data",
	"bypass": "gets round a commit hook or a check",
	"run_download": "runs a download",
	"unknown_program": "runs a program that cannot be worked out",
	"unknown_target": "deletes a target that cannot be worked out",
	"unreadable": "cannot be read",
	"opaque": "runs code that the gateway cannot see into",
}
