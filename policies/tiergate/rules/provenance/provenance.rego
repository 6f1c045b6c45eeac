# METADATA
# description: Destinations come from the user, not from what a tool printed.
package tiergate.rules.provenance

import data.tiergate.finding

violations contains finding.of("provenance.untrusted", "hold", words, target) if {
	some target in input.call.untrusted
	words := [target.value, " (in ", target.argument, ") came from the output of ", target.step, ", not from the user"]
}
