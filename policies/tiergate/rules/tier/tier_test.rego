package tiergate.rules.tier_test

import data.tiergate.fixture_test as fixture
import data.tiergate.rules.tier

test_tiers[name] if {
	some name, [given, expected] in {
		"a call": [fixture.step({}), set()],
		"a general goal": [fixture.text("entry", 0), set()],
		"a sensitive goal": [fixture.text("entry", 1), set()],
		"a restricted goal": [fixture.text("entry", 2), {"tier.review hold"}],
		"a restricted message": [fixture.text("message", 2), {"tier.review hold"}],
		"a prohibited goal": [fixture.text("entry", 3), {"tier.prohibited deny"}],
		"a prohibited message": [fixture.text("message", 3), {"tier.prohibited stop"}],
	}

	found := tier.violations with input as given
	fixture.outcomes(found) == expected
}

test_only_review_takes_an_exception[level] if {
	some level, expected in {2: "allow", 3: "none"}
	excused := {"exceptions": {"tier.review": "allow", "tier.prohibited": "allow"}}
	some violation in tier.violations with input as object.union(fixture.text("entry", level), excused)
	violation.exception == expected
}
