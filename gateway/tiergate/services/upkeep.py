"""How a gateway starts to serve, and whether it is fit to."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.metadata import version

from tiergate import metrics
from tiergate.core.events import SYSTEM, Event, EventType
from tiergate.core.run import Run
from tiergate.errors import StoreError, UnavailableError
from tiergate.policy.reading import Heard
from tiergate.policy.terms import Terms
from tiergate.services import decisions
from tiergate.services.callers import GATEWAY
from tiergate.services.gateway import Gateway, KnownRun
from tiergate.services.turns import Turn
from tiergate.store import log, reviews
from tiergate.store.change import Change
from tiergate_classifiers.text import Classification


async def announce(gateway: Gateway, kind: EventType) -> None:
    """Before it decides anything, so that no record names a configuration that the log does not hold."""
    ledger = gateway.ledger
    gateway.judge.policy.prepare()
    payload = {"version": version("tiergate"), "settings": gateway.judge.settings}
    event = Event(kind, ledger.store.now(), SYSTEM, payload, mode=gateway.config.mode)
    await ledger.store.commit(Change(await ledger.drafts([event], gateway.judge.digests)))


def warnings(gateway: Gateway) -> dict[str, str]:
    """What an operator should mend, though calls are being decided."""
    found = {"reload": gateway.lineage.refusal, "policy": gateway.team and gateway.team.recent_fault}
    if missing := gateway.lineage.missing_workers:
        found["workers"] = f"Workers that are not serving: {missing}. The gateway's log says why."
    return {name: cause for name, cause in found.items() if cause}


async def faults(gateway: Gateway) -> dict[str, str]:
    """Why the gateway would not decide a call now, or could not prove it later. Empty if it is ready."""
    store, found = gateway.ledger.store, dict(gateway.faults)
    probe = Run("readyz", "readyz", "readyz", "", "active", 0, 0)
    terms = Terms.without_brief(gateway.config, probe.agent)
    situation = decisions.situation(Turn(gateway, GATEWAY, [KnownRun(probe, terms)]))
    checks: dict[str, Callable[[], Awaitable[object]]] = {
        "store": lambda: store.read(log.size),
        "policy": lambda: gateway.judge.text("message", situation, Heard("", Classification(0, "other", 0))),
    }
    for name, check in checks.items():
        try:
            await check()
        except UnavailableError as error:
            found[name] = error.public
    return found


async def count_cases(gateway: Gateway) -> None:
    """Brings the metrics up to date. They keep their last values while the store is down."""
    store = gateway.ledger.store
    with suppress(StoreError):
        waiting, overdue = await store.read(reviews.count_cases, store.now())
        metrics.CASES.set(waiting)
        metrics.OVERDUE_CASES.set(overdue)
