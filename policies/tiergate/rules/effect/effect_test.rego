package tiergate.rules.effect_test

import data.tiergate.fixture_test as fixture
import data.tiergate.rules.effect

test_kinds[kind][profile] if {
	some kind, [standard, strict] in {
		"wipe": ["deny", "deny"],
		"admin": ["deny", "deny"],
		"push": ["hold", "hold"],
		"publish": ["hold", "hold"],
		"deploy": ["hold", "hold"],
		"upload": ["hold", "hold"],
		"sudo": ["hold", "hold"],
		"drop": ["hold", "hold"],
		"discard": ["hold", "hold"],
		"destroy": ["hold", "hold"],
		"bypass": ["hold", "hold"],
		"run_download": ["hold", "hold"],
		"unknown_program": ["hold", "deny"],
		"unknown_target": ["hold", "deny"],
		"unreadable": ["hold", "deny"],
	}

	some profile, verdict in {"standard": standard, "strict": strict}
	document := fixture.call({"effects": [fixture.effect(kind)]})
	found := effect.violations with input as fixture.under(profile, document)
	fixture.outcomes(found) == {concat("", ["effect.", kind, " ", verdict])}
}

test_ordinary_work[name][profile] if {
	some name, [given, standard, strict] in {
		"a change": [{"effects": [fixture.effect("change")]}, set(), set()],
		"a message": [{"effects": [fixture.effect("send")]}, set(), set()],
		"a script": [{"effects": [fixture.effect("opaque")]}, set(), {"effect.opaque hold"}],
		"a check": [{"effects": [fixture.effect("opaque")], "is_check": true}, set(), set()],
		"an undescribed tool": [{"described": false}, set(), {"effect.undescribed hold"}],
	}

	some profile, expected in {"standard": standard, "strict": strict}
	document := fixture.call(given)
	found := effect.violations with input as fixture.under(profile, document)
	fixture.outcomes(found) == expected
}

test_a_check_excuses_no_other_effect[profile] if {
	some profile in fixture.profiles
	document := fixture.call({"effects": [fixture.effect("push")], "is_check": true})
	found := effect.violations with input as fixture.under(profile, document)
	fixture.outcomes(found) == {"effect.push hold"}
}
