package tiergate.rules.budget_test

import data.tiergate.fixture_test as fixture
import data.tiergate.rules.budget

test_steps[name] if {
	some name, [given, expected] in {
		"no limit": [{"steps": 900, "step_limit": null}, set()],
		"the last step": [{"steps": 2, "step_limit": 3}, set()],
		"one beyond": [{"steps": 3, "step_limit": 3}, {"budget.steps stop"}],
		"a limit of none": [{"steps": 0, "step_limit": 0}, {"budget.steps stop"}],
	}

	found := budget.violations with input as fixture.step({"run": given})
	fixture.outcomes(found) == expected
}

test_message_is_no_step if {
	spent := object.union(fixture.text("message", 0), {"run": {"steps": 3, "step_limit": 3}})
	count(budget.violations) == 0 with input as spent
}
