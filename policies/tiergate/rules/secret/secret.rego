# METADATA
# description: No secret leaves the machine.
package tiergate.rules.secret

import data.tiergate.finding

violations contains finding.of("secret.outbound", "deny", words, outlet) if {
	count(input.call.secret_kinds) > 0
	some outlet in input.call.outlets
	words := ["The call would carry a secret (", concat(", ", input.call.secret_kinds), ") out through ", outlet.to]
}

violations contains finding.of("secret.prompt", "deny", words, input) if {
	count(input.model.secret_kinds) > 0
	words := ["The prompt holds a secret (", concat(", ", input.model.secret_kinds), ")"]
}
