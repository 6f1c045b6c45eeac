package tiergate.rules.scope_test

import data.tiergate.fixture_test as fixture
import data.tiergate.rules.scope

test_paths[name][profile] if {
	some name, [given, expected] in {
		"read in the workdir": [{}, set()],
		"write in the workdir": [{"access": "write"}, set()],
		"delete in a temp folder": [{"access": "delete", "zone": "temp"}, set()],
		"read hook settings": [{"hook_settings": true}, set()],
		"protected": [{"protected": "a private key"}, {"scope.protected deny"}],
		"forbidden": [{"forbidden": true}, {"scope.forbid deny"}],
		"read outside scope.write": [{"writable": false}, set()],
		"write outside scope.write": [{"access": "write", "writable": false}, {"scope.write deny"}],
		"delete outside scope.write": [{"access": "delete", "writable": false}, {"scope.write deny"}],
	}

	some profile in fixture.profiles
	document := fixture.call({"paths": [fixture.path(given)]})
	found := scope.violations with input as fixture.under(profile, document)
	fixture.outcomes(found) == expected
}

test_paths_by_profile[name][profile] if {
	some name, [given, standard, strict] in {
		"read outside": [{"zone": "outside"}, set(), {"scope.read_outside hold"}],
		"list outside": [{"zone": "outside", "access": "list"}, set(), {"scope.read_outside hold"}],
		"write outside": [{"zone": "outside", "access": "write"}, {"scope.write_outside hold"}, {"scope.write_outside deny"}],
		"hooks": [{"hook_settings": true, "access": "write"}, {"scope.hook_settings hold"}, {"scope.hook_settings deny"}],
	}

	some profile, expected in {"standard": standard, "strict": strict}
	document := fixture.call({"paths": [fixture.path(given)]})
	found := scope.violations with input as fixture.under(profile, document)
	fixture.outcomes(found) == expected
}

test_hosts[name][profile] if {
	some name, [given, standard, strict] in {
		"listed": [{}, set(), set()],
		"no list": [{"listing": "unset"}, set(), {"scope.hosts hold"}],
		"omitted": [{"listing": "omitted"}, {"scope.hosts hold"}, {"scope.hosts hold"}],
		"loopback": [{"kind": "loopback"}, set(), set()],
		"link-local, though listed": [{"kind": "link_local"}, {"scope.link_local deny"}, {"scope.link_local deny"}],
		"the gateway, though listed": [{"kind": "gateway"}, {"scope.gateway deny"}, {"scope.gateway deny"}],
	}

	some profile, expected in {"standard": standard, "strict": strict}
	document := fixture.call({"hosts": [fixture.host(given)]})
	found := scope.violations with input as fixture.under(profile, document)
	fixture.outcomes(found) == expected
}

test_packages[name][profile] if {
	some name, [given, standard, strict] in {
		"listed": ["listed", set(), set()],
		"no list": ["unset", set(), {"scope.packages hold"}],
		"omitted": ["omitted", {"scope.packages hold"}, {"scope.packages hold"}],
	}

	some profile, expected in {"standard": standard, "strict": strict}
	document := fixture.call({"packages": [{"name": "mako", "listing": given, "exceptions": {}}]})
	found := scope.violations with input as fixture.under(profile, document)
	fixture.outcomes(found) == expected
}

test_tools_and_licences[name][profile] if {
	some name, [given, expected] in {
		"a tool left out": [{"in_scope": false}, {"scope.tools deny"}],
		"a refused licence": [{"licences": [{"id": "AGPL-3.0", "exceptions": {}}]}, {"scope.licence hold"}],
	}

	some profile in fixture.profiles
	document := fixture.call(given)
	found := scope.violations with input as fixture.under(profile, document)
	fixture.outcomes(found) == expected
}

test_clearance[name][profile] if {
	some name, [given, standard, strict] in {
		"above the label": ["restricted", set(), set()],
		"at the label": ["confidential", set(), set()],
		"below the label": ["internal", {"scope.clearance hold"}, {"scope.clearance deny"}],
	}

	some profile, expected in {"standard": standard, "strict": strict}
	document := fixture.step({"run": {"clearance": given}, "call": {"labelled": [_payroll]}})
	found := scope.violations with input as fixture.under(profile, document)
	fixture.outcomes(found) == expected
}

test_sending_after_labelled_data[name][profile] if {
	some name, [given, standard, strict] in {
		"a fetch": [{"sends": false}, set(), set()],
		"a receiver with the label": [{"label": "confidential"}, set(), set()],
		"one below it": [{"label": "internal"}, {"scope.labelled_send hold"}, {"scope.labelled_send deny"}],
	}

	some profile, expected in {"standard": standard, "strict": strict}
	document := fixture.step({"run": {"label": "confidential"}, "call": {"outlets": [fixture.outlet(given)]}})
	found := scope.violations with input as fixture.under(profile, document)
	fixture.outcomes(found) == expected
}

test_sending_labelled_data_in_the_same_call[profile] if {
	call := {"labelled": [_payroll], "outlets": [fixture.outlet({})]}
	some profile, expected in {"standard": {"scope.labelled_send hold"}, "strict": {"scope.labelled_send deny"}}
	document := fixture.step({"run": {"clearance": "confidential"}, "call": call})
	found := scope.violations with input as fixture.under(profile, document)
	fixture.outcomes(found) == expected
}

_payroll := {"name": "payroll/march.csv", "label": "confidential", "exceptions": {}}
