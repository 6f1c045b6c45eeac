# METADATA
# description: A rejection is final for that call in that run.
package tiergate.rules.approval

import data.tiergate.finding

violations contains finding.firm("approval.rejected", "deny", ["A reviewer rejected this", comment]) if {
	input.approval.state == "rejected"
}

default comment := ""

comment := concat("", [": ", input.approval.comment]) if input.approval.comment != ""
