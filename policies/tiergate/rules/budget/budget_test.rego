package tiergate.rules.budget_test

import data.tiergate.fixture_test as fixture
import data.tiergate.rules.budget

test_budgets[name] if {
	some name, [resource, given, expected] in {
		"the last step": ["steps", {"used": 9, "asked": 1}, set()],
		"one beyond": ["steps", {"used": 10, "asked": 1}, {"budget.steps stop"}],
		"a limit of none": ["steps", {"limit": 0, "asked": 1}, {"budget.steps stop"}],
		"no new file": ["files", {"used": 10}, set()],
		"two new files": ["files", {"used": 9, "asked": 2}, {"budget.files stop"}],
		"a cent left": ["usd", {"used": 9.99}, set()],
		"none left": ["usd", {"used": 10}, {"budget.usd stop"}],
		"all reserved": ["usd", {"used": 4, "reserved": 6, "asked": 1}, {"budget.reserved deny"}],
		"and nothing asked": ["usd", {"used": 4, "reserved": 6}, set()],
		"an estimate that fits": ["usd", {"limit": 0.3, "reserved": 0.1, "asked": 0.2}, set()],
		"one that does not": ["tokens", {"used": 4, "asked": 7}, {"budget.tokens stop"}],
		"time up": ["seconds", {"used": 10.5}, {"budget.seconds stop"}],
		"no hold, so no intervention": ["interventions", {"used": 10}, set()],
	}

	found := budget.violations with input as fixture.step({"run": {"budgets": [fixture.meter(resource, given)]}})
	fixture.outcomes(found) == expected
}

test_stop_names_the_run_above if {
	spent := fixture.meter("steps", {"used": 10, "asked": 1, "run": "top"})
	some found in budget.violations with input as fixture.step({"run": {"budgets": [spent]}})
	found.run == "top"
}

test_message_is_no_step if {
	spent := object.union(fixture.text("message", 0), {"run": {"budgets": [fixture.meter("usd", {"used": 10})]}})
	count(budget.violations) == 0 with input as spent
}

test_cap[kind] if {
	some kind, expected in {"entry": {"budget.cap hold"}, "step": {"budget.cap stop"}}
	capped := fixture.step({"kind": kind, "agent": {"caps": [fixture.meter("usd", {"used": 10})]}})
	found := budget.violations with input as capped
	fixture.outcomes(found) == expected
}

test_warning[name] if {
	some name, [used, expected] in {"early": [6, 0], "at four fifths": [7, 1]}
	meter := fixture.meter("steps", {"used": used, "asked": 1})
	count(budget.warnings) == expected with input as fixture.step({"run": {"budgets": [meter]}})
}

test_model_calls[name] if {
	some name, [given, expected] in {
		"alone, whatever it may cost": [{"used": 4, "asked": 70}, set()],
		"beside another": [{"used": 4, "reserved": 3, "asked": 3}, set()],
		"too much beside another": [{"used": 4, "reserved": 3, "asked": 4}, {"budget.reserved deny"}],
		"none left": [{"used": 10, "asked": 1}, {"budget.usd stop"}],
	}

	step := fixture.step({"run": {"budgets": [fixture.meter("usd", given)]}})
	found := budget.violations with input as object.union(step, {"kind": "model"})
	fixture.outcomes(found) == expected
}
