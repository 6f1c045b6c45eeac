# METADATA
# description: A budget of N allows exactly N. A stop names the run whose budget it is, which may be one above.
package tiergate.rules.budget

import data.tiergate.finding

# These are known only after a call, so the call that passes the limit is allowed and the next one is not.
metered := {"tokens", "usd", "seconds"}

violations contains stop(meter) if {
	some meter in input.run.budgets
	not meter.resource in metered
	meter.asked > 0
	meter.used + meter.asked > meter.limit
}

violations contains stop(meter) if {
	input.kind in {"step", "model"}
	some meter in input.run.budgets
	meter.resource in metered
	spent(meter)
}

violations contains object.union(finding.of("budget.unpriced", "stop", words, input), {"run": input.run.unpriced}) if {
	input.kind in {"step", "model"}
	is_string(input.run.unpriced)
	words := ["A result used tokens that have no price, so the dollar budget cannot be kept"]
}

violations contains finding.of("budget.reserved", "deny", words, input) if {
	input.kind in {"step", "model"}
	some meters in [input.run.budgets, input.agent.caps]
	some meter in meters
	meter.resource in {"tokens", "usd"}
	reserves(meter)
	not spent(meter)
	beyond(meter.used + meter.reserved, meter)
	words := [
		"Of ", amount(meter.limit, meter), ", ", finding.number(meter.used), " are used, calls in flight have reserved ",
		finding.number(meter.reserved), ", and this call asks for ", finding.number(meter.asked),
	]
}

violations contains finding.of("budget.cap", cap_verdict[input.kind], words, input) if {
	some meter in input.agent.caps
	spent(meter)
	words := ["The agent has reached its cap of ", amount(meter.limit, meter)]
}

# These apply only if the call would otherwise ask for a new approval.
on_hold contains stop(meter) if {
	some meter in input.run.budgets
	meter.resource == "interventions"
	meter.used >= meter.limit
}

warnings contains {"rule": rule(meter), "reason": concat("", words)} if {
	some meter in input.run.budgets
	not meter.resource in {"depth", "interventions"}
	grows(meter)
	taken := meter.used + meter.asked
	taken > 0
	taken * 5 >= meter.limit * 4
	words := [whose(meter), " has used ", finding.number(meter.used + counted(meter)), " of ", amount(meter.limit, meter)]
}

warnings contains {"rule": rule(meter), "reason": concat("", [whose(meter), " has no intervention left"])} if {
	some meter in input.run.budgets
	meter.resource == "interventions"
	meter.used >= meter.limit
}

warnings contains {"rule": "budget.cap", "reason": concat("", words)} if {
	some meter in input.agent.caps
	meter.used > 0
	meter.used * 5 >= meter.limit * 4
	words := ["The agent has used ", finding.number(meter.used), " of its cap of ", amount(meter.limit, meter)]
}

cap_verdict := {"entry": "hold", "step": "stop", "model": "stop"}

beyond(taken, meter) if taken >= meter.limit

# The allowance is for rounding: 0.1 and 0.2 must fit into 0.3.
beyond(taken, meter) if (taken + meter.asked) - meter.limit > 0.000000001

spent(meter) if meter.used >= meter.limit

# What a model call asks for is the gateway's own guess, which may keep it waiting and never stops its run.
spent(meter) if {
	input.kind != "model"
	beyond(meter.used, meter)
}

reserves(meter) if {
	input.kind == "step"
	meter.asked > 0
}

reserves(meter) if {
	input.kind == "model"
	meter.reserved > 0
}

reserves(_) if is_string(input.call.backend)

grows(meter) if meter.resource in metered

grows(meter) if meter.asked > 0

counted(meter) := 0 if meter.resource in metered

counted(meter) := meter.asked if not meter.resource in metered

stop(meter) := object.union(finding.of(rule(meter), "stop", words, input), {"run": meter.run}) if {
	words := [whose(meter), " has used its budget of ", amount(meter.limit, meter)]
}

rule(meter) := concat(".", ["budget", meter.resource])

whose(meter) := "The run" if meter.run == input.run.id

whose(meter) := concat("", ["The run above, ", meter.run, ","]) if meter.run != input.run.id

amount(number, meter) := concat(" ", [finding.number(number), object.get(spelt, meter.resource, meter.resource)])

spelt := {"usd": "dollars", "depth": "levels of workers"}
