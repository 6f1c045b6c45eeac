# METADATA
# description: Gathers every family's violations. The strictest one that is enforced is the verdict.
package tiergate.main

import data.tiergate.finding
import data.tiergate.rules

# METADATA
# description: Undefined for an input that it cannot judge, which the gateway takes as a denial.
# entrypoint: true
decision := {"verdict": verdict, "violations": violations} if {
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

violations contains weighed(violation) if some violation in found

# Nobody is there to approve, so a hold would only leave the agent waiting.
violations contains weighed(finding.firm("approval.unattended", "deny", ["Nobody is there to approve it"])) if {
	input.agent.unattended
	some violation in found
	violation.verdict == "hold"
	violation.exception == "none"
	not approved(violation)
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

weighed(violation) := {
	"rule": violation.rule,
	"verdict": violation.verdict,
	"reason": violation.reason,
	"status": status(violation),
}

# A run that a person stopped stays stopped, in observe mode too.
status(violation) := "enforced" if {
	startswith(violation.rule, "state.")
} else := "excepted" if {
	violation.exception == "allow"
} else := "observed" if {
	violation.exception == "observe"
} else := "observed" if {
	input.mode == "observe"
} else := "approved" if {
	approved(violation)
} else := "enforced"

approved(violation) if {
	violation.verdict == "hold"
	input.approval.state == "approved"
	violation.rule in input.approval.rules
}
