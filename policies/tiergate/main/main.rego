# METADATA
# description: Gathers every family's violations. The strictest one that is enforced is the verdict.
package tiergate.main

import data.tiergate.finding
import data.tiergate.rules

# METADATA
# description: Undefined for an input that it cannot judge, which the gateway takes as a denial.
# entrypoint: true
decision := {"verdict": verdict, "violations": violations, "warnings": warnings, "refusal": refusal} if {
	input.version == 1
	is_string(input.run.state)
	has_subject
}

# A rule over a missing member is silently undefined, so with nothing to judge, everything would be allowed.
has_subject if {
	input.kind == "step"
	is_object(input.call)
}

has_subject if {
	input.kind in {"entry", "message"}
	is_number(input.text.tier)
}

has_subject if {
	input.kind == "model"
	is_object(input.model)
}

verdict := "stop" if {
	"stop" in enforced
} else := "deny" if {
	"deny" in enforced
} else := "hold" if {
	"hold" in enforced
} else := "allow" if {
	count(enforced) == 0
}

enforced contains violation.verdict if {
	some violation in violations
	violation.status == "enforced"
}

violations contains violation if some violation in direct

violations contains weighed(violation) if {
	direct_verdicts == {"hold"}
	not pending
	some violation in (rules.budget.on_hold | rules.approval.on_hold)
}

violations contains weighed(violation) if {
	refusal
	some violation in rules.progress.on_refusal
}

# What the call earns by itself, before asking what it would mean for the run to hold or refuse it.
direct contains weighed(violation) if some violation in found

# Nobody is there to approve, so a hold would only leave the agent waiting.
direct contains weighed(finding.firm("approval.unattended", "deny", ["Nobody is there to approve it"])) if {
	input.agent.unattended
	some violation in found
	violation.verdict == "hold"
	violation.exception == "none"
	not violation.cleared_by
	not approved(violation)
}

direct_verdicts contains violation.verdict if {
	some violation in direct
	violation.status == "enforced"
}

default refusal := false

# The run needs what it may not have. Waiting for its turn, or for other calls to settle, is not that.
refusal if {
	input.kind == "step"
	input.run.state == "active"
	some violation in direct
	violation.status == "enforced"
	refuses(violation)
}

refuses(violation) if {
	violation.verdict == "deny"
	not violation.rule in {"budget.reserved", "state.checkpoint"}
}

refuses(violation) if {
	violation.rule in {"scope.hosts", "scope.clearance", "scope.labelled_send", "tier.review"}
	not pending
}

pending if input.approval.state == "pending"

warnings contains warning if {
	verdict != "stop"
	input.mode == "enforce"
	input.kind != "model"
	some family in [rules.budget.warnings, rules.progress.warnings, rules.state.warnings]
	some warning in family
	not warning.rule in object.keys(input.exceptions)
	not warning.rule in {violation.rule | some violation in violations}
}

warnings contains warning if {
	refusal
	verdict != "stop"
	some warning in rules.progress.refusal_warnings
	not warning.rule in object.keys(input.exceptions)
}

found contains violation if {
	some family in families
	some violation in family
}

# Named one by one, so that a misspelt package fails a test instead of dropping out.
# An array, because wasm takes quadratic time to compare two members of a set of sets.
families := [
	rules.approval.violations,
	rules.budget.violations,
	rules.custom.violations,
	rules.effect.violations,
	rules.progress.violations,
	rules.provenance.violations,
	rules.scope.violations,
	rules.secret.violations,
	rules.state.violations,
	rules.tier.violations,
]

weighed(violation) := object.union(object.remove(violation, ["exception"]), {"status": status(violation)})

status(violation) := "enforced" if {
	violation.rule in rules.state.always
} else := "excepted" if {
	violation.exception == "allow"
} else := "cleared" if {
	violation.cleared_by
} else := "observed" if {
	violation.exception == "observe"
} else := "observed" if {
	input.mode == "observe"
} else := "approved" if {
	approved(violation)
} else := "enforced"

# The vote itself accepts a tool's change. If the tool still counts as changed, it has changed again since.
approved(violation) if {
	violation.verdict == "hold"
	violation.rule != "provenance.tool_changed"
	input.approval.state == "approved"
	violation.rule in input.approval.rules
}
