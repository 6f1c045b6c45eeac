"""Restricted work in a call, set against the run's grants."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tiergate.config.settings import Tool
from tiergate.core.action import Call
from tiergate.core.conditions import values_at
from tiergate.core.grant import Domain, GrantState
from tiergate.policy import document
from tiergate.policy.team_rules import Excuses
from tiergate_classifiers.calls.assets import AssetSet
from tiergate_classifiers.calls.facts import Restricted


class Permit(NamedTuple):
    """A grant, as it stands at one moment."""

    id: str
    version: int
    domain: Domain
    state: GrantState
    assets: AssetSet


def of_tools(call: Call, tools: Sequence[Tool]) -> Iterator[Restricted]:
    """The work that the configuration puts at tier 2."""
    for tool in tools:
        if tool.tier == 2:
            values = (list(values_at(call.arguments, name)) or ["*"] for name in tool.assets or [])
            assets = (str(value) if isinstance(value, str | int) else "*" for found in values for value in found)
            yield Restricted(tool.domain, call.tool, tuple(asset or "*" for asset in assets))


def active(permits: Sequence[Permit], domain: str) -> list[Permit]:
    return [permit for permit in permits if permit.state == "active" and permit.domain == domain]


def covering(permits: Sequence[Permit], domain: str, asset: str) -> Permit | None:
    return next((permit for permit in active(permits, domain) if not asset or permit.assets.covers(asset)), None)


def describe(work: Sequence[Restricted], permits: Sequence[Permit], excuses: Excuses) -> list[document.Restricted]:
    return [
        document.Restricted(
            domain=one.domain,
            detail=one.detail,
            asset=asset,
            grant=_standing(permits, one.domain),
            covered=covering(permits, one.domain, asset) is not None,
            exceptions=excuses(domain=one.domain, asset=asset),
        )
        for one in dict.fromkeys(work)
        for asset in dict.fromkeys(one.assets or [""])
    ]


def _standing(permits: Sequence[Permit], domain: str) -> document.GrantStanding:
    states = [permit.state for permit in permits if permit.domain == domain]
    return "active" if "active" in states else states[0] if states else "none"
