"""Who decides a hold, a grant or a case, by the routes that apply to it."""

from collections.abc import Sequence
from typing import NamedTuple

from tiergate.config.approvals import Deciders, Route
from tiergate.core.approval import GRANT_QUORUM, ApprovalKind, Panel, Seat
from tiergate.core.catalogue import catalogue
from tiergate.core.names import matches
from tiergate.policy.terms import Terms


class Matter(NamedTuple):
    kind: ApprovalKind
    rules: Sequence[str]
    tier: int
    domain: str


def panel(terms: Terms, owner: str, matters: Sequence[Matter], now: int) -> Panel:
    general, rules = terms.approvals, {rule for matter in matters for rule in matter.rules}
    routes = [route for route in general.routes if any(_applies(route, matter) for matter in matters)]
    grant = any(matter.kind == "grant" for matter in matters)
    own = [rule.quorum for rule in terms.rules if rule.quorum and f"custom.{rule.id}" in rules]
    quorum = max(general.quorum, GRANT_QUORUM * grant, *own, *(route.quorum for route in routes))
    # A route's group replaces the general one, and the general escalation is no way round it.
    seats = {route.group: _seat(route.group, route, now) for route in reversed(routes) if route.group}
    escalating = next((route for route in routes if route.escalate and not route.group), general)
    about_tiers = grant or any(matter.tier >= 2 for matter in matters)
    return Panel(
        quorum=quorum,
        seats=tuple(reversed(seats.values())) or (_seat(general.group, escalating, now),),
        owner=owner,
        owner_may=not (about_tiers or terms.bars_owner(rules)),
    )


def routed(terms: Terms, tier: int, domain: str) -> list[str]:
    """Those of the rules that can be cleared whose holds on a step are for particular people, or for several."""
    general = terms.approvals
    if general.quorum == 1 and not general.routes:
        return []
    rules = (rule for rule, entry in catalogue().items() if entry.cleared_by)
    return [
        rule
        for rule in rules
        if general.quorum > 1 or any(_applies(route, Matter("step", [rule], tier, domain)) for route in general.routes)
    ]


def _applies(route: Route, matter: Matter) -> bool:
    return (
        route.kind in (None, matter.kind)
        and matter.tier >= (route.tier or 0)
        and (route.domain is None or (route.domain == matter.domain and matter.tier > 0))
        and (route.rule is None or any(matches(rule, route.rule) for rule in matter.rules))
    )


def _seat(group: str | None, deciders: Deciders, now: int) -> Seat:
    escalation = deciders.escalate
    return Seat(group, escalation.to, now + round(escalation.after * 1000)) if escalation else Seat(group)
