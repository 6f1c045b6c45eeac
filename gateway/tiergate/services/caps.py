"""An agent's use across its runs: counting it, and keeping a decision under its caps until it is committed."""

from collections.abc import Mapping

from tiergate.config.settings import Config
from tiergate.core.budget import Capped, Caps, Tally, dollars
from tiergate.core.events import Event
from tiergate.core.run import Run
from tiergate.core.trace import Reservation, ResultTrace, Trace
from tiergate.policy.terms import caps_of
from tiergate.services.recorder import Recorder
from tiergate.store import queries
from tiergate.store.change import Ceiling, Tallied

_STRETCHES = 100  # in a window, so that a sum reads few rows
_KEPT_SECONDS = 31 * 86400


async def read(turn: Recorder, asked: Mapping[Capped, float]) -> Tally:
    """If there is room for what is asked, the commit checks that no other run has taken it meanwhile."""
    caps, agent = turn.terms.caps, turn.run.agent
    since = turn.now - round(caps.per * 1000)
    tally = await turn.store.read(queries.tally, agent, since)
    # A model call may ask for more than is left, and then goes only if nothing else is in flight.
    limits = {
        name: (limit, min(more, dollars(limit - tally.taken(name))))
        for name, more in asked.items()
        if (limit := getattr(caps, name)) is not None
    }
    if (ceiling := Ceiling(agent, since, limits)).admits(tally):
        turn.change.ceiling = ceiling
    return tally


def count_move(turn: Recorder, run: Run, cause: Event) -> None:
    opened = cause.type == "run.opened" and not run.above and cause.state != "refused"
    _count(turn, turn.now, Tally(runs=int(opened), stops=int(cause.verdict == "stop")))


def count_step(turn: Recorder, step: Trace | Reservation, result: ResultTrace | None = None) -> None:
    # Released where it was reserved, so that the two leave the window together.
    _count(turn, step.at, Tally(reserved=-result.released.usd if result else step.reserved.usd))
    if result:
        _count(turn, turn.now, Tally(usd=result.spent.usd - result.refunded.usd))


def oldest_needed(config: Config, now: int) -> int:
    """Tallies are kept for a month at least, so that a cap that is added later finds them."""
    windows = [agent.caps.per for agent in config.agents.values() if agent.caps]
    return now - round(max([_KEPT_SECONDS, *windows]) * 1000)


def stretch_end(caps: Caps, time: int) -> int:
    stretch = max(round(caps.per * 1000) // _STRETCHES, 1)
    return time - time % stretch + stretch


def _count(turn: Recorder, time: int, tally: Tally) -> None:
    if tally != Tally():
        at = stretch_end(caps_of(turn.gateway.config, turn.run.agent), time)
        turn.change.tallies.append(Tallied(turn.run.agent, at, tally))
