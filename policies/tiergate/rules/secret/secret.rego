# METADATA
# description: No secret leaves the machine.
package tiergate.rules.secret

import data.tiergate.finding

violations contains finding.of("secret.outbound", "deny", words, outlet) if {
	count(input.call.secret_kinds) > 0
	some outlet in input.call.outlets
	not to_issuer(outlet)
	words := ["The call would carry a secret (", concat(", ", input.call.secret_kinds), ") out through ", outlet.to]
}

violations contains finding.of("secret.outbound", "deny", words, outlet) if {
	some outlet in input.call.outlets
	some name in outlet.credentials
	words := ["The call would send ", name, " to ", outlet.to, ", which did not issue it"]
}

violations contains finding.of("secret.prompt", "deny", words, input) if {
	count(input.model.secret_kinds) > 0
	words := ["The prompt holds a secret (", concat(", ", input.model.secret_kinds), ")"]
}

to_issuer(outlet) if {
	not finding.strict
	outlet.issuer
}
