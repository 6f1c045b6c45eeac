"""Under which rules the gateway ran, when it did not enforce them, and what was done to the log itself."""

from collections import Counter
from typing import Any

from msgspec import Struct, field

from tiergate.core.events import CONFIGURING
from tiergate.services.report.lists import Listed
from tiergate.services.report.reading import Seen

_DIGESTS = ("policy", "config", "classifier")
_CUSTODY = ("audit.", "hold.", "key.disclosed")


class Version(Struct):
    seq: int
    time: str
    release: str | None
    mode: str | None
    policy: str | None
    config: str | None
    classifier: str | None
    changed: list[str]  # which of the three; none for the first
    settings: list[str] | None  # the top-level keys that differ from the version before; None if that is unknown


class Observed(Struct):
    agent: str | None  # None: the gateway's own setting
    start: str
    end: str | None = None  # an agent's last decision in it; for the gateway, None while it lasts
    decisions: int = 0
    let_through: int = 0  # although a rule applied


class Act(Struct):
    seq: int
    time: str
    type: str
    by: str
    about: str | None  # a run, or what a legal hold is on
    reason: str | None


class Rules(Struct):
    at_start: Version | None = None
    changes: Listed[Version] = field(default_factory=Listed)
    starts: int = 0
    reloads: int = 0
    observe: Listed[Observed] = field(default_factory=Listed)
    observed_decisions: int = 0


class Custody(Struct):
    counts: Counter[str] = field(default_factory=Counter)
    acts: Listed[Act] = field(default_factory=Listed)  # without exports, of which a follower makes many
    exporters: Counter[str] = field(default_factory=Counter)
    recoveries: Listed[Act] = field(default_factory=Listed)  # in the whole log: a later one may have lost this period


class Governance:
    def __init__(self) -> None:
        self._rules, self.custody = Rules(), Custody()
        self._version: Version | None = None
        self._settings: dict[str, Any] | None = None
        self._observing: dict[str | None, Observed] = {}
        self._begun = False

    def see(self, seen: Seen) -> None:
        envelope = seen.envelope
        if not seen.before:
            self._begin()
        if envelope.type in CONFIGURING:
            self._configured(seen)
        elif envelope.verdict and envelope.mode and seen.inside:
            self._decided(seen)
        elif envelope.type.startswith(_CUSTODY):
            self._handled(seen)

    def result(self) -> Rules:
        self._begin()
        return self._rules

    def _begin(self) -> None:
        if not self._begun:
            self._begun, self._rules.at_start = True, self._version
            if earlier := self._observing.get(None):
                self._rules.observe.add(earlier)

    def _configured(self, seen: Seen) -> None:
        envelope, before, old = seen.envelope, self._version, self._settings
        new = self._settings = seen.payload.settings if seen.payload else None
        changed = [name for name in _DIGESTS if before and getattr(before, name) != getattr(envelope, name)]
        keys = None if old is None or new is None else sorted(key for key in old | new if old.get(key) != new.get(key))
        digests = (envelope.policy, envelope.config, envelope.classifier)
        release = seen.payload.version if seen.payload else None
        self._rules.starts += seen.inside and envelope.type == "gateway.started"
        self._rules.reloads += seen.inside and envelope.type == "gateway.reloaded"
        if changed or not before:
            self._version = Version(envelope.seq, envelope.time, release, envelope.mode, *digests, changed, keys)
            if seen.inside:
                self._rules.changes.add(self._version)
        if envelope.mode != "observe":
            if ended := self._observing.pop(None, None):
                ended.end = envelope.time
        elif None not in self._observing:
            self._observing[None] = Observed(None, envelope.time)
            if seen.inside:
                self._rules.observe.add(self._observing[None])

    def _decided(self, seen: Seen) -> None:
        envelope = seen.envelope
        if envelope.mode != "observe":
            self._observing.pop(envelope.agent or "", None)
            return
        self._rules.observed_decisions += 1
        if (stretch := self._observing.get(None)) is None:
            if (stretch := self._observing.get(agent := envelope.agent or "")) is None:
                stretch = self._observing[agent] = Observed(agent, envelope.time)
                self._rules.observe.add(stretch)
            stretch.end = envelope.time
        stretch.decisions += 1
        stretch.let_through += bool(envelope.verdict == "allow" and envelope.rules)

    def _handled(self, seen: Seen) -> None:
        envelope, custody = seen.envelope, self.custody
        about = envelope.run or (seen.payload.target if seen.payload else None)
        act = Act(envelope.seq, envelope.time, envelope.type, seen.who, about, seen.reason)
        if envelope.type == "audit.recovered":
            custody.recoveries.add(act)
        if seen.inside:
            custody.counts[envelope.type] += 1
            if envelope.type == "audit.exported":
                custody.exporters[seen.who] += 1
            else:
                custody.acts.add(act)
