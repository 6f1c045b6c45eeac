"""Judges the log's runs again, in one pass, and says which verdicts cannot be known."""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from typing import Any, NamedTuple

import msgspec

from tiergate.config.setup import Setup
from tiergate.core import model_line
from tiergate.core.budget import Caps
from tiergate.core.decision import Ruling, is_failure
from tiergate.core.events import timestamp
from tiergate.errors import NotFoundError, TiergateError, UnreadableError
from tiergate.policy.server import open_team_policy
from tiergate.services.callers import Caller
from tiergate.services.classifying import open_classifier
from tiergate.services.judge import Judge
from tiergate.services.ledger import Ledger, new_redactor
from tiergate.services.replay.comparison import Answer, Comparison, Doubt, Matter, RunTally
from tiergate.services.replay.surroundings import COUNTED, STANDING, ErasedError, Surroundings
from tiergate.services.replay.tree import Tree
from tiergate.store import queries, replaying
from tiergate.store.replaying import Logged
from tiergate_classifiers.secrets.scanner import MARKER
from tiergate_classifiers.text import Classifier

_DECISIONS = ("run.opened", "message.decided", "step.decided", "model.decided", "system.denied")
# The rest of a tree's records can be erased without changing any verdict.
_FOLDED = ("run.", "message.", "step.", "model.", "result.", "approval.", "checkpoint.")


class Selection(NamedTuple):
    since: int | None = None
    until: int | None = None
    agent: str | None = None
    run: str | None = None  # with the workers beneath it


class _Retrial:
    """One tree under each configuration."""

    def __init__(self, trees: list[Tree], ends_at: int | None) -> None:
        self.trees, self.ends_at = trees, ends_at
        self.tallies: dict[str | None, RunTally] = {}
        self.lost: tuple[Doubt, str] | None = None  # why nothing more can be judged
        self.redacted = False

    async def take(self, record: Logged) -> list[Ruling]:
        if self.lost:
            return []
        try:
            if record.payload is None:
                raise ErasedError
            self.redacted = self.redacted or _has_marker(record.payload)
            return [ruling for tree in self.trees if (ruling := await tree.take(record, record.payload))]
        except ErasedError:
            self.lost = ("erased", "")
        except TiergateError as error:
            self.lost = ("error", f"Record {record.envelope.seq}: {error}")
        return []


async def replay_stored(
    ledger: Ledger,
    caller: Caller,
    setups: Sequence[Setup],
    selection: Selection,
    comparison: Comparison,
    classifier: Classifier | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Compares two configurations, or one with the verdicts that were recorded."""
    store, keyring = ledger.store, ledger.keyring
    wanted, chosen = await _wanted(ledger, setups, selection)
    async with AsyncExitStack() as stack:
        judges = []
        for one in setups:
            team, redactor = await stack.enter_async_context(open_team_policy(one)), new_redactor(keyring, one.config)
            judges.append(Judge(one, keyring, redactor, classifier or open_classifier(one.config), team))
        end = await store.read(replaying.end, selection.until)
        await ledger.note_reading(ledger.change("audit.replayed", caller.actor, _described(selection, judges)))
        sides = [(judge, Surroundings(judge, keyring)) for judge in judges]
        retrials: dict[str | None, _Retrial] = {}
        for start in range(0, end, replaying.PAGE):
            records, ends = await store.read(replaying.stretch, wanted, start, min(start + replaying.PAGE, end))
            for record in records:
                kind, root = record.envelope.type, record.root
                if record.judged and (kind == "system.denied" or (root and kind.startswith(_FOLDED))):
                    if root not in retrials:
                        trees = [Tree(judge, keyring, around) for judge, around in sides]
                        retrials[root] = _Retrial(trees, ends.get(root or ""))
                    rulings = [] if kind == "system.denied" else await retrials[root].take(record)
                    if kind in _DECISIONS and _selected(record, selection, chosen):
                        _compare(comparison, retrials[root], record, rulings, judges[0])
                for _, around in sides:
                    around.note(record)
                if root in retrials and retrials[root].ends_at == record.envelope.seq:
                    del retrials[root]
            if progress:
                progress(start, end)


async def _wanted(
    ledger: Ledger, setups: Sequence[Setup], selection: Selection
) -> tuple[replaying.Wanted, set[str] | None]:
    """A tree is judged whole and from its start, however little of it is asked about."""
    since, agent, root, chosen = selection.since or 0, selection.agent, None, None
    if selection.run is None:
        opened = await ledger.store.read(replaying.first_opened, since, agent) if since else 0
    elif found := await ledger.store.read(queries.run, selection.run):
        root, agent = found[0].root, agent or found[0].agent
        runs = [run for run, _ in await ledger.store.read(queries.tree, root)]
        opened, chosen = (
            min(run.opened_at for run in runs),
            {one.id for one in runs if selection.run in (one.id, *one.above)},
        )
    else:
        raise NotFoundError("There is no such run.", "`tiergate runs list` shows their ids.")
    caps = [Caps(), *(entry.caps for one in setups for entry in one.config.agents.values() if entry.caps)]
    # Twice the window, because the stretch at its edge counts whole.
    counted_since = opened - round(2000 * max(one.per for one in caps))
    return replaying.Wanted(since, agent, root, STANDING, COUNTED, counted_since), chosen


def _selected(record: Logged, selection: Selection, chosen: set[str] | None) -> bool:
    in_period = (selection.since or 0) <= record.time and (selection.until is None or record.time < selection.until)
    return in_period and (chosen is None or record.envelope.run in chosen)


def _compare(comparison: Comparison, retrial: _Retrial, record: Logged, rulings: list[Ruling], judge: Judge) -> None:
    envelope, payload = record.envelope, record.payload or {}
    if envelope.run not in retrial.tallies:
        retrial.tallies[envelope.run] = RunTally(envelope.run or "no run")
    tally, recorded = (
        retrial.tallies[envelope.run],
        Answer(str(envelope.verdict), envelope.rules or (), payload.get("reason", "")),
    )
    text = payload.get("text") or payload.get("brief", {}).get("goal")
    text = model_line.asked(payload) if "model" in payload else text
    place = envelope.step or ("message" if "text" in payload or envelope.type == "message.decided" else "entry")
    matter = Matter(place, payload.get("tool"), payload.get("arguments"), text, envelope.time)
    if is_failure(recorded.rules) and recorded.rules != (UnreadableError.rule,):
        return comparison.doubt(tally, matter, "failure", recorded)
    if retrial.lost:
        return comparison.doubt(tally, matter, retrial.lost[0], recorded, retrial.lost[1])
    answers = [Answer.of(ruling, judge.redactor) for ruling in rulings]
    redacted = _has_marker([payload.get(name) for name in ("tool", "arguments", "text", "brief")])
    if not answers[0].same(recorded):
        unchanged = (envelope.policy, envelope.config, envelope.classifier) == judge.digests
        if redacted or (unchanged and retrial.redacted):
            return comparison.doubt(tally, matter, "redacted", recorded)
        if "relabelled" in payload and not rulings[0].risk.relabelled and rulings[0].risk.tier > (envelope.tier or 0):
            return comparison.doubt(tally, matter, "erased", recorded)
        if unchanged:
            return comparison.doubt(tally, matter, "unexplained", recorded, f"Now: {answers[0].reason}")
    before, after = [recorded, *answers][-2:]
    return comparison.add(tally, matter, before, after, redacted=redacted)


def _has_marker(value: object) -> bool:
    return MARKER.search(msgspec.json.encode(value)) is not None


def _described(selection: Selection, judges: Sequence[Judge]) -> dict[str, Any]:
    since, until = (None if time is None else timestamp(time) for time in selection[:2])
    filters = {"from": since, "to": until, "agent": selection.agent, "run": selection.run}
    return {**filters, "configs": [judge.digests.config for judge in judges]}
