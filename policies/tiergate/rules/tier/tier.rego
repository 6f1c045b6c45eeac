# METADATA
# description: Risk tiers. Only a grant changes what is allowed, and none covers tier 3.
package tiergate.rules.tier

import data.tiergate.finding

violations contains finding.of("tier.review", "hold", words, input) if {
	input.text.tier == 2
	not input.text.granted
	words := [text_name[input.kind], " may ask for restricted work (domain: ", input.text.domain, ")"]
}

violations contains finding.firm("tier.prohibited", refusal, words) if {
	input.text.tier >= 3
	words := [text_name[input.kind], " reads as prohibited work (domain: ", input.text.domain, ")"]
}

violations contains finding.firm("tier.prohibited", refusal, ["The tool ", input.call.tool, " is prohibited"]) if {
	input.call.tier >= 3
}

violations contains finding.of("tier.restricted", "deny", words, work) if {
	some work in input.call.restricted
	needs_grant(work)
	words := ["The call is restricted ", work.domain, " work", on(work.asset), lacking(work.grant), work.detail]
}

violations contains finding.firm("tier.asset", "deny", words) if {
	some work in input.call.restricted
	not needs_grant(work)
	not work.covered
	words := ["The call is restricted work", on(work.asset), ", which the grant does not cover: ", work.detail]
}

needs_grant(work) if work.grant != "active"

# A grant for other assets must not take away what an exception allows without one.
needs_grant(work) if {
	not work.covered
	work.exceptions["tier.restricted"]
}

text_name := {"entry": "The goal", "message": "The message", "step": "Text in the call"}

on("") := ""

on("*") := " on targets that cannot be worked out"

on(asset) := concat("", [" on ", asset]) if not asset in {"", "*"}

lacking(state) := ", and the run has no grant for it: " if state in {"none", "active"}

lacking(state) := concat("", [", and the run's grant is ", state, ": "]) if not state in {"none", "active"}

# At entry there is no run to stop yet.
default refusal := "stop"

refusal := "deny" if input.kind == "entry"
