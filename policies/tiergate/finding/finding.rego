# METADATA
# description: What every rule family builds its violations from.
package tiergate.finding

# `subject` is the part of the input that broke the rule. Only its own exceptions soften the violation.
of(rule, verdict, words, subject) := {
	"rule": rule,
	"verdict": verdict,
	"reason": concat("", words),
	"exception": object.get(subject.exceptions, rule, "none"),
}

# For rules that no exception softens.
firm(rule, verdict, words) := of(rule, verdict, words, {"exceptions": {}})

# A hold that the user may lift. `lasts` is how long their request does: "run", "once" or "current".
# One that is good once is also good for as long as it is current.
askable(violation, subject, lasts) := object.union(violation, {"cleared_by": by}) if {
	may_ask(violation)
	in_force(subject.request, lasts)
	by := {"message": subject.request.message, "quote": subject.request.quote}
} else := object.union(violation, {"askable": true}) if {
	may_ask(violation)
} else := violation

# A hold that a saved copy lifts, or else the user's request.
recoverable(violation, subject) := object.union(violation, {"cleared_by": {"saved": clearing.saved}}) if {
	may_clear(violation)
	is_string(clearing.saved)
} else := askable(violation, subject, "once")

clearing := input.call.clearing if not strict

may_clear(violation) if {
	clearing
	violation.verdict == "hold"
	not violation.rule in clearing.routed
}

may_ask(violation) if {
	may_clear(violation)
	not "*" in clearing.unasked
	not violation.rule in clearing.unasked
}

in_force(request, _) if request.current

in_force(request, "run") if is_object(request)

in_force(request, "once") if {
	request.used == false
	request.later <= 2
}

default hold_or_deny := "deny"

hold_or_deny := "hold" if input.profile == "standard"

strict if input.profile != "standard"

# In wasm, format_int aborts on a large number.
number(n) := json.marshal(n)
