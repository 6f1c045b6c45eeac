# METADATA
# description: A budget of N steps allows exactly N.
package tiergate.rules.budget

import data.tiergate.finding

violations contains finding.of("budget.steps", "stop", words, input) if {
	input.kind == "step"
	is_number(input.run.step_limit)
	input.run.steps >= input.run.step_limit
	words := ["The run has used its budget of ", finding.number(input.run.step_limit), " steps"]
}
