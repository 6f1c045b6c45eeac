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

test_a_grant_covers_text_at_tier_2_only[level] if {
	some level, expected in {2: set(), 3: {"tier.prohibited stop"}}
	found := tier.violations with input as fixture.step({"text": {"tier": level, "domain": "bio", "granted": true}})
	fixture.outcomes(found) == expected
}

test_actions[name] if {
	some name, [level, changes, expected] in {
		"no grant": [2, {"grant": "none"}, {"tier.restricted deny"}],
		"a revoked grant": [2, {"grant": "revoked", "covered": true}, {"tier.restricted deny"}],
		"another asset": [2, {}, {"tier.asset deny"}],
		"an unknown asset": [2, {"asset": "*"}, {"tier.asset deny"}],
		"no asset and no grant": [2, {"asset": "", "grant": "none"}, {"tier.restricted deny"}],
		"an excepted asset": [2, {"exceptions": {"tier.restricted": "allow"}}, {"tier.restricted deny"}],
		"a covered asset": [2, {"covered": true}, set()],
		"a prohibited tool": [3, {"covered": true}, {"tier.prohibited stop"}],
	}

	found := tier.violations with input as fixture.call({"tier": level, "restricted": [object.union(_work, changes)]})
	fixture.outcomes(found) == expected
}

_work := {
	"domain": "cyber",
	"detail": "a command",
	"asset": "example.com",
	"grant": "active",
	"covered": false,
	"exceptions": {},
}
