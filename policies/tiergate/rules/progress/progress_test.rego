package tiergate.rules.progress_test

import data.tiergate.fixture_test as fixture
import data.tiergate.rules.progress

test_repeats[name] if {
	some name, [given, expected] in {
		"never": [0, set()],
		"one short": [3, set()],
		"at the limit": [4, {"progress.repeat stop"}],
	}

	found := progress.violations with input as fixture.call({"repeats": given})
	fixture.outcomes(found) == expected
}
