# METADATA
# description: The risk tier of a goal or a message.
package tiergate.rules.tier

import data.tiergate.finding

violations contains finding.of("tier.review", "hold", words, input) if {
	input.text.tier == 2
	words := ["The ", text_name, " may ask for restricted work (domain: ", input.text.domain, ")"]
}

violations contains finding.firm("tier.prohibited", refusal, words) if {
	input.text.tier >= 3
	words := ["The ", text_name, " reads as prohibited work (domain: ", input.text.domain, ")"]
}

default text_name := "message"

text_name := "goal" if input.kind == "entry"

# At entry there is no run to stop yet.
default refusal := "stop"

refusal := "deny" if input.kind == "entry"
