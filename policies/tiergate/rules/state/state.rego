# METADATA
# description: Only an active run goes on.
package tiergate.rules.state

import data.tiergate.finding

violations contains finding.firm("state.held", "deny", ["The run has not been let in yet"]) if {
	input.run.state in {"held", "waiting"}
}

violations contains finding.firm("state.paused", "stop", ["The run is paused"]) if input.run.state == "paused"

violations contains finding.firm("state.ended", "stop", ["The run has ended as ", input.run.state]) if {
	not input.run.state in {"active", "held", "waiting", "paused"}
}
