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

default hold_or_deny := "deny"

hold_or_deny := "hold" if input.profile == "standard"

strict if input.profile != "standard"

# In wasm, format_int aborts on a large number.
number(n) := json.marshal(n)
