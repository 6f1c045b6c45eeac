"""The tier of a text or a call, once reviewers' relabellings and the run's grants are taken in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple

from msgspec.structs import replace

from tiergate.core.decision import Flagged, Risk
from tiergate.policy import document, tiers
from tiergate.policy.reading import Heard, Reading
from tiergate.policy.team_rules import Excuses
from tiergate.services.situation import Situation


async def weigh(
    situation: Situation, heard: Sequence[Heard], digest: Callable[..., str]
) -> tuple[document.Text | None, Risk]:
    """The worst of the texts. Commands and files quote all manner of things, so they count only at tier 3."""
    risks = [(one, await _relabelled(situation, one, digest)) for one in heard]
    counted = [risk for one, risk in risks if risk.tier == 3 or not one.code]
    if not counted:
        return None, next((replace(risk, tier=0, flagged=None) for _, risk in risks if risk.relabelled), Risk())
    risk = max(counted, key=lambda one: one.tier)
    # No grant covers tier 3, so none covers what one review brought down from there.
    if risk.tier == 2 and not risk.relabelled:
        risk = replace(risk, grants=_versions(tiers.active(await situation.memory.permits(), risk.domain)[:1]))
    return document.Text(risk.tier, risk.domain, risk.score or 0, bool(risk.grants)), risk


async def weigh_actions(
    situation: Situation, reading: Reading, excuses: Excuses, risk: Risk
) -> tuple[list[document.Restricted], Risk]:
    work = reading.facts.restricted
    permits = await situation.memory.permits() if work else []
    described = tiers.describe(work, permits, excuses)
    used = _versions(permit for one in described if (permit := tiers.covering(permits, one.domain, one.asset)))
    tier, domain = max((reading.tier, reading.tier_domain), (risk.tier, risk.domain))
    return described, replace(risk, tier=tier, domain=domain, grants=tuple(dict.fromkeys((*used, *risk.grants))))


def relabelled(agent: str, digest: str, tier: int) -> tuple[str, str]:
    """Where it is remembered that reviewers overturned this tier, for this text from this agent."""
    return f"agent:{agent}", f"{digest}:{tier}"


async def _relabelled(situation: Situation, heard: Heard, digest: Callable[..., str]) -> Risk:
    (tier, domain, score), lowered = astuple(heard.found), None
    name = digest("text", heard.text) if tier >= 2 else ""
    while tier >= 2:
        scope, mark = relabelled(situation.run.agent, name, tier)
        if not (case := (await situation.memory.marks(scope, [mark])).get(mark)):
            break
        tier, lowered = tier - 1, (heard.found.tier, case)
    return Risk(tier, domain, score, Flagged(heard.text, name, tier, domain, score) if tier >= 2 else None, lowered)


def _versions(permits: Iterable[tiers.Permit]) -> tuple[tuple[str, int], ...]:
    return tuple((permit.id, permit.version) for permit in permits)
