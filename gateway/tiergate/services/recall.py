"""What a run's memory says of a call, and what the call and its result add to that memory."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

import msgspec
from msgspec.structs import replace

from tiergate.config.settings import Config
from tiergate.core.action import Call, Result
from tiergate.core.brief import LABELS
from tiergate.core.progress import Attempt
from tiergate.core.trace import ResultTrace, Trace
from tiergate.policy import document, team_rules
from tiergate.policy.describe import as_written, describe, describe_paths
from tiergate.policy.own_places import OwnPlaces
from tiergate.policy.reading import Reading
from tiergate.services import metering, read_back
from tiergate.services.asking import Asking
from tiergate.services.drift import Changes, Drift, Finding, Noted
from tiergate.services.notes import Notes
from tiergate.services.ownership import Ownership
from tiergate.services.progress import ProgressReader
from tiergate.services.provenance import Provenance
from tiergate.services.questions import answers
from tiergate.services.situation import Situation
from tiergate.services.workspace import Touch
from tiergate.store.change import Mark
from tiergate_classifiers.calls.checkouts import PULL_REQUESTS_KEY, changes_key, head_key
from tiergate_classifiers.calls.repository import alterations
from tiergate_classifiers.loss.outputs import looks_at_checkout, sight_of
from tiergate_classifiers.progress import failing_items
from tiergate_classifiers.secrets import Redactor

T = TypeVar("T")

_WRITING = ("change", "drop")
_UNSEEN = ("opaque", "unknown_program", "run_download")
_PULL_REQUESTS_KEPT = 32
_NOTHING = Finding([], [], Noted([], []))


class Offload(Protocol):
    """Runs work on that many bytes, off the event loop if they are many."""

    def __call__(self, size: int, work: Callable[[], T]) -> Awaitable[T]: ...


class Recalled(NamedTuple):
    call: document.Call
    custom: list[document.Custom]
    clearable: bool  # it changes something, so a request or a copy may bear on it
    # The rest counts only if the call is allowed.
    trace: Trace
    noted: Noted
    edited_tests: list[str]


class Recall:
    def __init__(self, config: Config, own: OwnPlaces, notes: Notes, redactor: Redactor, offload: Offload) -> None:
        self._notes, digest = notes, notes.keyring.digest
        self._config, self._own, self._digest, self._redactor, self._offload = config, own, digest, redactor, offload
        self.provenance = Provenance(digest, redactor)
        self.asking = Asking(notes, redactor)
        self._drift = Drift(digest)
        self._progress = ProgressReader(digest, round(config.progress.patience * 1000))

    async def of_call(
        self, situation: Situation, reading: Reading, exact: str, excuses: team_rules.Excuses
    ) -> Recalled:
        run, root, terms, facts = situation.run, situation.root, situation.terms, reading.facts
        # Matching a path against the briefs' patterns costs about as much as reading 100 bytes.
        size = 100 * len(facts.paths) + reading.size // 4
        ownership = Ownership(self._digest, root.id, terms.workdir)

        def work() -> tuple[document.Call, team_rules.Matches, Touch, Changes | None, Attempt]:
            ownership.of_call(facts)
            uses = describe_paths(reading, terms, self._own, excuses)
            changes, altered = self._drift.of_call(root.id, reading.call, facts), alterations(facts)
            unnamed = any(one.of == "files" for one in altered) or any(one.kind in _WRITING for one in facts.effects)
            # Two workers may well both make sure of one folder.
            files = [
                one for one in uses if not (changes and one[0].access == "write" and one[0].path in changes.call.made)
            ]
            touch = Touch(self._digest, situation.chain, files, terms.rollbacks, unnamed)
            attempt = self._progress.attempt(reading.call, facts, exact, touch.writes and not reading.is_check)
            counters = self._progress.counters(run.progress_of(situation.subagent), attempt, situation.now)
            call = describe(reading, terms, self._own, excuses, [path for _, path in uses], counters)
            call.alters = [one.command for one in altered]
            own = team_rules.match(terms.rules, reading.call, facts, root.totals)
            return call, own, touch, changes, attempt

        call, own, touch, changes, attempt = await self._offload(size, work)
        origins = self.provenance.wanted(root.id, reading.targets)
        said = self.asking.wanted(root.id, reading, call.alters)
        found = await situation.marks(
            [*origins, *touch.wanted, *(changes.wanted if changes else ()), *ownership.wanted, *said]
        )
        call.effects = [
            one for one in call.effects if not ownership.loses_only_its_own(one.kind, one.attributes, found)
        ]
        touched, drift = touch.settle(found), _NOTHING
        if changes:
            drift = self._drift.judge(changes, found, lenient=terms.profile != "strict")
        call.untrusted = [
            document.Untrusted(argument, value, step, excuses(argument=argument, value=value))
            for argument, value, step in self.provenance.suspects(reading.targets, origins, found)
        ]
        call.drift = [
            document.Drift(one.kind, one.path, one.detail, excuses(path=as_written(one.path, terms.workdir)))
            for one in drift.drifted
        ]
        call.stale = [
            document.Stale(path, by, excuses(path=as_written(path, terms.workdir)))
            for path, by in touched.stale.items()
        ]
        notes = [self._notes.open(digest, found) for digest in said]
        cover = partial(self.asking.cover, situation, reading, call, notes, excuses)
        used = await self._offload(size + len(notes[0]) * len(facts.paths) // 8, cover) if notes else []
        call.missing_rollback = touched.missing_rollback
        reads = read_back.made(self._digest, reading, terms, run.read_back)
        call.skipped_read_back = [] if reads else sorted(set(run.read_back.values()))
        unseen = bool(facts.packages) or any(effect.kind in _UNSEEN for effect in facts.effects)
        trace = Trace(
            number=root.steps + 1,
            at=situation.now,
            attempt=attempt,
            retry=call.progress.retry,
            writes=touch.writes and not reading.is_check,
            may_write=unseen and not reading.is_check,
            forwarded=reading.call.backend is not None,
            files=touched.files,
            checks=tuple({self._digest(*one.identity(self._redactor)): None for one in reading.checks}),
            label=max((one.label for one in call.labelled), key=LABELS.index, default="public"),
            amounts=tuple(own.amounts),
            reserved=metering.reserved_by(situation, reading.call),
            estimated=reading.call.estimate is not None,
            read_back=read_back.needed(self._digest, reading, terms),
            reads=reads,
            subagent=situation.subagent,
        )
        origins_noted, left = ownership.noted(found), self._notes.marks(root.id, facts.memory.left)
        noted = Noted(
            [*touched.first, *drift.noted.first, *origins_noted.first],
            [*touched.latest, *drift.noted.latest, *origins_noted.latest, *left, *used],
        )
        return Recalled(call, own.violations, bool(said), trace, noted, drift.edited_tests)

    async def of_result(
        self, situation: Situation, name: str, call: Call, step: Trace, result: Result, settled: ResultTrace
    ) -> tuple[ResultTrace, Noted]:
        scope, terms = situation.root.id, situation.terms
        seen, passed, origins, shown = await self._offload(
            # An output is read some four times as fast as a command.
            len(msgspec.json.encode([result.output, result.failures])) // 4,
            lambda: (
                self._progress.seen(situation.run.progress_of(step.subagent), step.attempt, result, situation.now),
                bool(step.checks) and _passed(result),
                self.provenance.of_output(scope, name, call, result.output, terms),
                self._drift.of_output(scope, call, terms.context, result),
            ),
        )
        noted = self._drift.note(shown, await situation.marks(shown.wanted)) if shown else _NOTHING.noted
        trace = replace(settled, seen=seen, checks=step.checks, passed=passed, reads=step.reads, subagent=step.subagent)
        checkout = await self._of_checkout(situation, call, result)
        return trace, Noted(origins + noted.first + checkout.first, noted.latest + checkout.latest)

    async def of_answers(self, situation: Situation, call: Call, result: Result) -> list[Mark]:
        """For a result that the harness reports. One of a question tool holds the user's own words."""
        if not (given := answers(call.tool, call.arguments, result.output)):
            return []
        size = 4 * sum(len(question) + len(answer) for question, answer in given)
        message = await self._offload(size, partial(self.asking.read_answers, given))
        return (await self.asking.hear(situation, message, answers=True)).marks

    async def _of_checkout(self, situation: Situation, call: Call, result: Result) -> Noted:
        scope, terms = situation.root.id, situation.terms
        if not (look := looks_at_checkout(call.tool, call.arguments)):
            return _NOTHING.noted
        read = partial(sight_of, look, call.tool, call.arguments, terms.context, result.output, bool(result.exit_code))
        if (sight := await self._offload(len(look), read)) is None:
            return _NOTHING.noted
        ownership = Ownership(self._digest, scope, terms.workdir)
        ownership.of_sight(sight)
        found = await situation.marks(ownership.wanted)
        notes = dict.fromkeys(sight.undone, "")
        if sight.head is not None:
            notes[head_key(sight.checkout)] = sight.head
        if sight.checkout and (own := ownership.own_changes(sight, found)) is not None:
            notes[changes_key(sight.checkout)] = own
        if sight.opened:
            earlier = (await self._notes.read(situation, [PULL_REQUESTS_KEY]))[PULL_REQUESTS_KEY].split()
            notes[PULL_REQUESTS_KEY] = " ".join([*earlier[-_PULL_REQUESTS_KEPT:], sight.opened])
        noted = ownership.noted(found)
        return Noted(noted.first, noted.latest + self._notes.marks(scope, notes))


def _passed(result: Result) -> bool:
    """Any sign of failure outweighs the others. Without an exit code, only a report that nothing fails will do."""
    failing = failing_items(result.output)
    if failing or result.failures:
        return False
    return result.exit_code == 0 or (result.exit_code is None and (failing, result.failures) != (None, None))
