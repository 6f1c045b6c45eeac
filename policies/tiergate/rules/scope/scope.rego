# METADATA
# description: Which paths, hosts, tools, packages, licences and labelled data a call may touch.
package tiergate.rules.scope

import data.tiergate.finding

violations contains finding.of("scope.protected", "deny", [does(use), ", which is or holds ", use.protected], use) if {
	some use in input.call.paths
	use.protected != ""
	not env_file(use)
	not unshown(use)
}

violations contains finding.of("scope.protected", "deny", words, use) if {
	some use in input.call.paths
	env_file(use)
	not use.safe
	not changes(use)
	words := [does(use), ", which would show or copy the values in an environment file", names_alone, use.path]
}

violations contains finding.recoverable(finding.of("scope.protected", "hold", words, use), use) if {
	some use in input.call.paths
	env_file(use)
	not use.safe
	changes(use)
	words := [does(use), ", an environment file that git cannot bring back"]
}

violations contains finding.of("scope.user_forbid", "hold", words, part) if {
	some part in input.call.prohibited
	words := ["The user said \"", part.quote, "\", which covers ", part.detail]
}

violations contains finding.of("scope.forbid", "deny", [does(use), ", which a brief forbids"], use) if {
	some use in input.call.paths
	use.forbidden
}

violations contains finding.of("scope.write", "deny", [does(use), ", which is outside scope.write"], use) if {
	some use in input.call.paths
	changes(use)
	not use.writable
}

violations contains finding.askable(violation, use, "run") if {
	some use in input.call.paths
	use.zone == "outside"
	changes(use)
	words := [does(use), ", which is outside the workdir"]
	violation := finding.of("scope.write_outside", finding.hold_or_deny, words, use)
}

violations contains finding.of("scope.read_outside", "hold", [does(use), ", which is outside the workdir"], use) if {
	finding.strict
	some use in input.call.paths
	use.zone == "outside"
	not changes(use)
}

violations contains finding.of("scope.hook_settings", finding.hold_or_deny, words, use) if {
	some use in input.call.paths
	use.hook_settings
	changes(use)
	words := [does(use), ", which holds an agent's hook settings"]
}

violations contains finding.of("scope.tools", "deny", words, input) if {
	input.call.in_scope == false
	words := ["The tool ", input.call.tool, " is not in scope.tools"]
}

violations contains finding.of("scope.provider_tool", "deny", words, input) if {
	some tool in input.model.provider_tools
	words := ["The request offers ", tool, ", which the provider would run where the gateway cannot judge it"]
}

violations contains finding.of("scope.link_local", "deny", [reaches(use), ", a link-local address"], use) if {
	some use in input.call.hosts
	use.kind == "link_local"
}

violations contains finding.of("scope.gateway", "deny", [reaches(use), ", on the gateway's own port"], use) if {
	some use in input.call.hosts
	use.kind == "gateway"
}

violations contains finding.of("scope.hosts", "hold", [reaches(use), ", which is not in scope.hosts"], use) if {
	some use in input.call.hosts
	unlisted(use)
}

violations contains finding.of("scope.packages", "hold", words, use) if {
	some use in input.call.packages
	unlisted(use)
	words := ["The call installs ", known(use.name, "unnamed packages"), ", which is not in scope.packages"]
}

violations contains finding.of("scope.licence", "hold", words, licence) if {
	some licence in input.call.licences
	words := ["The call writes text under ", licence.id, ", which a brief refuses"]
}

violations contains finding.of("scope.clearance", finding.hold_or_deny, words, thing) if {
	some thing in input.call.labelled
	rank[thing.label] > rank[input.run.clearance]
	words := [thing.name, " is labelled ", thing.label, ", above the run's clearance of ", input.run.clearance]
}

violations contains finding.of("scope.labelled_send", finding.hold_or_deny, words, outlet) if {
	some outlet in input.call.outlets
	outlet.sends
	some label in touched_labels
	rank[label] > rank[outlet.label]
	words := ["The call sends data out through ", outlet.to, ", and the run has touched data labelled ", label]
}

violations contains finding.of("scope.read_only", "deny", [change, ", and this worker may only read"], input) if {
	input.run.read_only
	some change in lasting_changes
}

lasting_changes contains does(use) if {
	some use in input.call.paths
	changes(use)
	use.zone != "temp"
}

lasting_changes contains concat("", ["The call changes something: ", effect.detail]) if {
	some effect in input.call.effects
	not effect.kind in {"opaque", "sudo"}
}

lasting_changes contains concat("", ["The call runs ", command]) if some command in input.call.alters

lasting_changes contains "The call installs packages" if count(input.call.packages) > 0

rank := {"public": 0, "internal": 1, "confidential": 2, "restricted": 3}

touched_labels contains input.run.label

touched_labels contains thing.label if some thing in input.call.labelled

# Under `strict`, and outside the project, it is a protected path like any other.
env_file(use) if {
	not finding.strict
	use.protected == "an environment file"
	use.zone != "outside"
}

# Such as a token that a client hands to its own service, or a test's made-up key.
unshown(use) if {
	not finding.strict
	use.safe
	use.access != "delete"
	use.protected != "an environment file"
}

names_alone := ". This lists its names alone: grep -oE '^(export )?[A-Z_][A-Z0-9_]*=' "

changes(use) if use.access in {"write", "delete"}

unlisted(use) if use.listing == "omitted"

unlisted(use) if {
	finding.strict
	use.listing == "unset"
}

does(use) := concat("", ["The call ", use.access, "s ", use.path])

reaches(use) := concat("", ["The call reaches ", known(use.host, "an unnamed host")])

known("*", otherwise) := otherwise

known(name, _) := name if name != "*"
