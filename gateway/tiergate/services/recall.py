"""What a run's memory says of a call, and what the call and its result add to that memory."""

from collections.abc import Awaitable, Callable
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
from tiergate.services.drift import Changes, Drift, Finding, Noted
from tiergate.services.progress import ProgressReader
from tiergate.services.provenance import Provenance
from tiergate.services.situation import Situation
from tiergate.services.workspace import Touch
from tiergate_classifiers.calls.repository import alterations
from tiergate_classifiers.progress import failing_items
from tiergate_classifiers.secrets import Redactor

T = TypeVar("T")

_WRITING = ("change", "drop")
_UNSEEN = ("opaque", "unknown_program", "run_download")
_NOTHING = Finding([], [], Noted([], []))


class Offload(Protocol):
    """Runs work on that many bytes, off the event loop if they are many."""

    def __call__(self, size: int, work: Callable[[], T]) -> Awaitable[T]: ...


class Recalled(NamedTuple):
    call: document.Call
    custom: list[document.Custom]
    # The rest counts only if the call is allowed.
    trace: Trace
    noted: Noted
    edited_tests: list[str]


class Recall:
    def __init__(
        self, config: Config, own: OwnPlaces, digest: Callable[..., str], redactor: Redactor, offload: Offload
    ) -> None:
        self._config, self._own, self._digest, self._redactor, self._offload = config, own, digest, redactor, offload
        self.provenance = Provenance(digest, redactor)
        self._drift = Drift(digest)
        self._progress = ProgressReader(digest, round(config.progress.patience * 1000))

    async def of_call(
        self, situation: Situation, reading: Reading, exact: str, excuses: team_rules.Excuses
    ) -> Recalled:
        run, root, terms, facts = situation.run, situation.root, situation.terms, reading.facts
        # Matching a path against the briefs' patterns costs about as much as reading 100 bytes.
        size = 100 * len(facts.paths) + reading.size // 4

        def work() -> tuple[document.Call, team_rules.Matches, Touch, Changes | None, Attempt]:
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
        found = await situation.marks([*origins, *touch.wanted, *(changes.wanted if changes else ())])
        touched, drift = touch.settle(found), self._drift.judge(changes, found) if changes else _NOTHING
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
        noted = Noted(touched.first + drift.noted.first, touched.latest + drift.noted.latest)
        return Recalled(call, own.violations, trace, noted, drift.edited_tests)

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
        return trace, Noted(origins + noted.first, noted.latest)


def _passed(result: Result) -> bool:
    """Any sign of failure outweighs the others. Without an exit code, only a report that nothing fails will do."""
    failing = failing_items(result.output)
    if failing or result.failures:
        return False
    return result.exit_code == 0 or (result.exit_code is None and (failing, result.failures) != (None, None))
