# METADATA
# description: What a call does, apart from where it does it.
package tiergate.rules.effect

import data.tiergate.finding

violations contains finding.of(concat(".", ["effect", effect.kind]), verdict, words, effect) if {
	some effect in input.call.effects
	verdict := verdict_on(effect.kind)
	words := ["The call ", does[effect.kind], ": ", effect.detail]
}

violations contains finding.of("effect.undescribed", "hold", words, input) if {
	finding.strict
	input.call.described == false
	words := ["Nobody has described the tool ", input.call.tool]
}

violations contains finding.of(concat(".", ["effect", drift.kind]), "hold", words, drift) if {
	some drift in input.call.drift
	words := ["In ", drift.path, ", the call ", drift.detail]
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
	"publish": "publishes",
	"deploy": "changes infrastructure or another machine",
	"upload": "uploads data",
	"sudo": "gains privileges",
	"drop": "drops or empties a table",
	"discard": "discards work",
	"destroy": "destroys local data",
	"bypass": "gets round a check",
	"run_download": "runs a download",
	"unknown_program": "runs a program that cannot be worked out",
	"unknown_target": "deletes a target that cannot be worked out",
	"unreadable": "cannot be read",
	"opaque": "runs code that the gateway cannot see into",
}
