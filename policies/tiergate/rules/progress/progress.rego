# METADATA
# description: A run that is going nowhere stops.
package tiergate.rules.progress

import data.tiergate.finding

violations contains finding.of("progress.repeat", "stop", words, input) if {
	input.call.repeats >= input.run.repeat_limit
	words := ["The same call gave the same result ", finding.number(input.call.repeats), " times in a row"]
}
