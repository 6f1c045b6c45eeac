package tiergate.finding_test

import data.tiergate.finding
import data.tiergate.fixture_test as fixture

hold := {"rule": "effect.discard", "verdict": "hold"}

request(changes) := {"request": object.union(
	{"message": 2, "quote": "go on", "later": 0, "current": false, "used": false},
	changes,
)}

clearing(changes) := fixture.call({"clearing": object.union({"saved": null, "unasked": [], "routed": []}, changes)})

cleared(violation) := "cleared_by" in object.keys(violation)

test_how_long_a_request_lasts[name] if {
	some name, [lasts, changes, expected] in {
		"current": ["current", {"current": true, "used": true}, true],
		"no longer current": ["current", {}, false],
		"for the run": ["run", {"later": 9, "used": true}, true],
		"once": ["once", {"later": 2}, true],
		"once, and used": ["once", {"used": true}, false],
		"once, and stale": ["once", {"later": 3}, false],
	}

	found := finding.askable(hold, request(changes), lasts) with input as clearing({})
	cleared(found) == expected
}

test_what_a_request_cannot_clear[name] if {
	some name, [violation, document] in {
		"strict": [hold, fixture.under("strict", clearing({}))],
		"a denial": [object.union(hold, {"verdict": "deny"}), clearing({})],
		"a routed hold": [hold, clearing({"routed": ["effect.discard"]})],
		"a rule that is left out": [hold, clearing({"unasked": ["effect.discard"]})],
		"all switched off": [hold, clearing({"unasked": ["*"]})],
	}

	finding.askable(violation, request({"current": true}), "run") == violation with input as document
}

test_a_saved_copy[name] if {
	some name, [document, expected] in {
		"clears": [clearing({"saved": "copy"}), true],
		"with requests off too": [clearing({"saved": "copy", "unasked": ["*"]}), true],
		"but not in strict": [fixture.under("strict", clearing({"saved": "copy"})), false],
		"nor a routed hold": [clearing({"saved": "copy", "routed": ["effect.discard"]}), false],
		"and there has to be one": [clearing({}), false],
	}

	found := finding.recoverable(hold, {}) with input as document
	cleared(found) == expected
}
