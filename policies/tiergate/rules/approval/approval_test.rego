package tiergate.rules.approval_test

import data.tiergate.fixture_test as fixture
import data.tiergate.rules.approval

test_only_a_rejection_denies[name] if {
	some name, [given, expected] in {
		"pending": ["pending", set()],
		"approved": ["approved", set()],
		"expired": ["expired", set()],
		"used": ["used", set()],
		"rejected": ["rejected", {"approval.rejected deny"}],
	}

	found := approval.violations with input as _said(given, "")
	fixture.outcomes(found) == expected
}

test_reason_carries_the_comment if {
	found := approval.violations with input as _said("rejected", "Not today")
	{violation.reason | some violation in found} == {"A reviewer rejected this: Not today"}
}

test_reason_without_a_comment if {
	found := approval.violations with input as _said("rejected", "")
	{violation.reason | some violation in found} == {"A reviewer rejected this"}
}

_said(state, comment) := fixture.step({"approval": {"state": state, "rules": [], "comment": comment}})
