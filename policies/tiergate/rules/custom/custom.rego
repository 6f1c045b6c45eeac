# METADATA
# description: A team's own rules, from its configuration and its OPA, weighed like the shipped ones.
package tiergate.rules.custom

import data.tiergate.finding

violations contains finding.firm(own.rule, own.verdict, [own.reason]) if some own in input.custom
