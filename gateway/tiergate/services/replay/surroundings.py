"""What lay outside a tree at each point of the log: the kill switch, grants, relabellings and the agent's use."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from tiergate.core.budget import Capped, Spend, Tally
from tiergate.core.events import EventType, milliseconds
from tiergate.core.grant import ANY_GRANT, LIVE_GRANT_STATES, GrantState
from tiergate.core.trace import ResultTrace
from tiergate.policy.terms import Terms, caps_of
from tiergate.policy.tiers import Permit
from tiergate.services.caps import stretch_end
from tiergate.services.judge import Judge
from tiergate.services.rehearsal import Marks
from tiergate.services.risk import relabelled
from tiergate.store.change import Mark
from tiergate.store.keyring import Keyring
from tiergate.store.replaying import Logged
from tiergate_classifiers.calls.assets import AssetSet

STANDING: tuple[EventType, ...] = (
    *("halt.started", "halt.lifted", "case.opened", "case.extended", "case.decided"),
    *("grant.requested", "grant.started", "grant.revoked", "grant.expired", "approval.requested", "approval.voted"),
)
COUNTED: tuple[EventType, ...] = (
    *("run.opened", "message.decided"),
    *("step.decided", "step.finished", "model.decided", "model.finished"),
)

_NOT_ACTIVE = {"state.held", "state.waiting", "state.paused", "state.ended"}


class ErasedError(Exception):
    """The decision rests on a record outside its tree, whose payload is gone."""


class _Grant(NamedTuple):
    application: dict[str, Any] | None
    state: GrantState = "pending"
    expires_at: int | None = None

    def state_at(self, now: int) -> GrantState:
        overdue = self.expires_at is not None and now >= self.expires_at
        return "expired" if overdue and self.state in LIVE_GRANT_STATES else self.state


class Surroundings:
    """All of it is as it was recorded, whatever the replay makes of the runs that it came from."""

    def __init__(self, judge: Judge, keyring: Keyring) -> None:
        self.halts: dict[str, int] = {}
        self.relabellings = Marks()
        self._config, self._digest = judge.config, keyring.digest
        self._grants: dict[str, dict[str, _Grant]] = defaultdict(dict)  # by agent
        self._flagged: dict[tuple[str | None, int], list[tuple[str, str]]] = {}  # by case and item
        self._tallies: dict[str, dict[int, Tally]] = defaultdict(dict)  # by agent and stretch
        self._cost_erased: dict[str, int] = {}  # each agent's last stretch with a step of unknown cost

    def note(self, record: Logged) -> None:
        envelope, agent = record.envelope, record.envelope.agent
        if agent is None:
            return
        if envelope.type == "halt.started":
            self.halts[agent] = envelope.seq
        elif envelope.type == "halt.lifted":
            self.halts.pop(agent, None)
        elif envelope.type in COUNTED:
            self._use(agent, record)
        elif envelope.case and record.payload:
            self._review(agent, envelope.case, envelope.type, record.payload)
        elif envelope.grants and envelope.type in STANDING:
            self._grant(self._grants[agent], envelope.grants[0], envelope.type, record.payload)

    def permits(self, agent: str, named: str | None, now: int) -> list[Permit]:
        permits = []
        for name, grant in sorted(self._grants[agent].items(), reverse=True):
            if named == name or (named == ANY_GRANT and grant.state_at(now) == "active"):
                if (applied := grant.application) is None:
                    raise ErasedError
                permits.append(Permit(name, 0, applied["domain"], grant.state_at(now), AssetSet(applied["assets"])))
        return permits

    def tally(self, agent: str, terms: Terms, now: int, asked: Mapping[Capped, float]) -> Tally:
        since, total = now - round(terms.caps.per * 1000), Tally()
        if "usd" in asked and terms.caps.usd is not None and self._cost_erased.get(agent, since) > since:
            raise ErasedError
        for at, tally in self._tallies[agent].items():
            if at > since:
                total = total.plus(tally)
        return total

    def _use(self, agent: str, record: Logged) -> None:
        envelope, rules = record.envelope, set(record.envelope.rules or ())
        caps, stretches = caps_of(self._config, agent), self._tallies[agent]

        def count(time: int, tally: Tally) -> None:
            if tally != Tally():
                at = stretch_end(caps, time)
                stretches[at] = stretches.get(at, Tally()).plus(tally)

        opens = envelope.type == "run.opened"
        # A stop counts if it changed the run's state, and not if it only repeats that state.
        moved = opens or not rules & _NOT_ACTIVE or (envelope.state == "terminated" and "state.ended" not in rules)
        let_in = opens and envelope.run == record.root and envelope.state != "refused"
        count(record.time, Tally(runs=int(let_in), stops=int(moved and envelope.verdict == "stop")))
        if record.payload is None:
            if envelope.step and envelope.verdict in (None, "allow"):
                self._cost_erased[agent] = stretch_end(caps, record.time)
        elif envelope.type in ("step.finished", "model.finished"):
            result = msgspec.convert(record.payload["trace"], ResultTrace)
            count(record.time - result.took, Tally(reserved=-result.released.usd))
            count(record.time, Tally(usd=result.spent.plus(result.refunded, -1).usd))
        elif "trace" in record.payload:
            reserved = msgspec.convert(record.payload["trace"].get("reserved", {}), Spend)
            count(record.time, Tally(reserved=reserved.usd))
        # Twice the window, because the times of concurrent records are not quite in order.
        while stretches and (oldest := next(iter(stretches))) < record.time - caps.per * 2000:
            del stretches[oldest]

    def _review(self, agent: str, case: str, kind: str, payload: dict[str, Any]) -> None:
        if flagged := payload.get("flagged"):
            # The recorded digest is of the text before it was redacted, and a replay hears what is left.
            names = (flagged["digest"], self._digest("text", flagged["text"]))
            self._flagged[case, payload["item"]] = [relabelled(agent, name, flagged["tier"]) for name in names]
        elif kind == "case.decided":
            source = case if payload["finding"] == "overturn" else None
            texts = (text for item in payload["items"] for text in self._flagged.get((case, item), ()))
            self.relabellings.replace(Mark(*text, source) for text in texts)

    def _grant(self, grants: dict[str, _Grant], name: str, kind: str, payload: dict[str, Any] | None) -> None:
        grant = grants.get(name, _Grant(None))
        if kind in ("grant.revoked", "grant.expired"):
            grant = grant._replace(state="revoked" if kind == "grant.revoked" else "expired")
        elif kind == "grant.started":
            grant = grant._replace(state="active", expires_at=None)
        if payload is None:
            grant = grant._replace(application=None)
        elif kind == "grant.requested":
            grant = _Grant(payload["application"])
        elif "expires_at" in payload:
            grant = grant._replace(expires_at=milliseconds(payload["expires_at"]))
        elif payload.get("approval_state") == "rejected":
            grant = grant._replace(state="rejected")
        grants[name] = grant


class Remembered(NamedTuple):
    """The judge's memory at one record."""

    tree: Marks
    around: Surroundings
    agent: str
    terms: Terms
    now: int

    async def marks(self, scope: str, digests: Sequence[str]) -> Mapping[str, str | None]:
        return self.tree.find(scope, digests) or self.around.relabellings.find(scope, digests)

    async def permits(self) -> Sequence[Permit]:
        return self.around.permits(self.agent, self.terms.grant, self.now)

    async def tally(self, asked: Mapping[Capped, float]) -> Tally:
        return self.around.tally(self.agent, self.terms, self.now, asked)
