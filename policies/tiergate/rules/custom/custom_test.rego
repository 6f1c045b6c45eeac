package tiergate.rules.custom_test

import data.tiergate.fixture_test as fixture
import data.tiergate.rules.custom

test_verdicts_are_kept[name] if {
	some name, [given, expected] in {
		"none": [[], set()],
		"one": [[_own("hold")], {"custom.own hold"}],
		"several": [[_own("deny"), _own("stop")], {"custom.own deny", "custom.own stop"}],
	}

	found := custom.violations with input as fixture.step({"custom": given})
	fixture.outcomes(found) == expected
}

test_no_exception_softens_them if {
	excused := fixture.step({"custom": [_own("deny")], "exceptions": {"custom.own": "allow"}})
	found := custom.violations with input as excused
	{violation.exception | some violation in found} == {"none"}
}

_own(verdict) := {"rule": "custom.own", "verdict": verdict, "reason": "The team objects"}
