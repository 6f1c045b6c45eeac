package tiergate.rules.secret_test

import data.tiergate.fixture_test as fixture
import data.tiergate.rules.secret

test_outbound[name] if {
	some name, [given, expected] in {
		"a secret that stays": [{"secret_kinds": ["github"]}, set()],
		"an outlet alone": [{"outlets": [fixture.outlet({})]}, set()],
		"sent": [{"secret_kinds": ["github"], "outlets": [fixture.outlet({})]}, {"secret.outbound deny"}],
		"fetched": [{"secret_kinds": ["aws"], "outlets": [fixture.outlet({"sends": false})]}, {"secret.outbound deny"}],
	}

	found := secret.violations with input as fixture.call(given)
	fixture.outcomes(found) == expected
}
