"""Turns calls and results into the digests and numbers that `core.progress` folds."""

from collections.abc import Callable

from tiergate.core.action import Call, Result
from tiergate.core.progress import Attempt, Counters, Progress, Seen
from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.progress import (
    failing_items,
    is_cancelled,
    is_error,
    may_pass,
    progress_figure,
    purpose_of,
    steady,
)

# 32 bits. A digest is compared with a dozen others, and without the key nobody can search for a collision.
_DIGITS = 8
# Seconds. A shorter sleep before a call that keeps failing is only a slower loop.
_REAL_WAIT = 10
# Polls with nothing new, after which they count as stale results: without a wait, and with one.
_MOST_CHECKS = 60
_MOST_WAITS = 300


class ProgressReader:
    def __init__(self, digest: Callable[..., str], patience_ms: int) -> None:
        self._digest = digest
        self._patience = patience_ms

    def attempt(self, call: Call, facts: Facts, exact: str, writes: bool) -> Attempt:
        purpose = purpose_of(call.tool, call.arguments, facts)
        plain = purpose.arguments is call.arguments
        name = exact[:_DIGITS] if plain else self._short("call", call.tool, purpose.arguments, call.backend)
        suite = self._short("suite", purpose.programs, call.backend) if purpose.programs else name
        return Attempt(
            call=name,
            subject=self._short("subject", purpose.subject) if purpose.subject else "",
            suite="" if purpose.programs is None else suite,
            writes=writes,
            changes=writes or purpose.changes,
            opaque=purpose.opaque,
            searches=purpose.searches,
            wait=purpose.wait,
            polls=purpose.polls,
            inferred=purpose.inferred,
            itemised=purpose.itemised,
            rewinds=purpose.rewinds,
        )

    def counters(self, progress: Progress, attempt: Attempt, now: int) -> Counters:
        own = [one for one in progress.known if one.call == attempt.call]
        retry = bool(own) and own[-1].failed
        attempts = max((suite.attempts for suite in progress.suites), default=0)
        paced = self._paced(progress, attempt, now)
        if (attempt.wait or attempt.polls) and progress.idle >= (_MOST_WAITS if paced else _MOST_CHECKS):
            return Counters(stale=progress.idle, attempts=attempts, retry=retry)
        if attempt.wait >= _REAL_WAIT:
            return Counters(attempts=attempts, retry=retry, waits=progress.waits)
        if not retry and (paced or attempt.polls):
            return Counters(errors=progress.errors, attempts=attempts, retry=retry, waits=progress.waits)
        repeats = progress.streak if own and own[-1] is progress.known[-1] else 0
        # One call made again and again is for `repeats` alone to judge, whatever its threshold.
        stale = 0 if repeats > progress.stale else progress.stale
        cycle = stale if any(one.current for one in own) else 0
        return Counters(repeats, cycle, stale, progress.errors, attempts, retry, progress.waits)

    def seen(self, progress: Progress, attempt: Attempt, result: Result, now: int) -> Seen:
        listed = result.failures is not None
        items = failing_items(result.output) if result.failures is None else frozenset(result.failures)
        suite = "" if items is None else attempt.suite or (attempt.call if listed else "")
        text = steady(result.output)
        digest = self._short("result", text, result.exit_code, sorted(result.failures or ()))
        no_match = attempt.searches and result.exit_code == 1 and not text
        # A report outranks the first line: a passing test may print an error.
        output = None if suite else result.output
        error = not no_match and is_error(output, result.exit_code, shown=not attempt.suite)
        failed = error or bool(suite and items)
        # Some commands exit with an error for as long as the job that they ask about is unfinished.
        own = [one.result for one in progress.known if one.call == attempt.call]
        figure = progress_figure(text) if failed and not suite else ""
        polled = bool(figure and own) and digest not in own
        again = bool(own) and progress.known[-1].call == attempt.call
        if failed:
            # A batch fails item by item for one cause, and an outage is worth more than one retry.
            doubtful = (attempt.inferred and may_pass(text)) if own else attempt.itemised
        else:
            # Another word that is found nowhere rules something out. A service's state may have changed unseen.
            doubtful = (attempt.inferred and not again) if own else attempt.searches
        return Seen(
            call=attempt.call,
            result=digest,
            subject=attempt.subject,
            changes=attempt.changes or (attempt.opaque and not failed),
            failed=failed,
            failing=None if items is None else len(items),
            suite=suite,
            items=self._short("items", sorted(items)) if suite and items else "",
            paced=not failed and self._paced(progress, attempt, now),
            figure=self._short("figure", figure) if figure else "",
            waited=polled or attempt.wait >= _REAL_WAIT,
            polls=not failed and (attempt.polls or attempt.wait > 0),
            doubtful=doubtful,
            fresh=attempt.inferred and not own,
            rewinds=attempt.rewinds,
            cancelled=failed and is_cancelled(text),
        )

    def _paced(self, progress: Progress, attempt: Attempt, now: int) -> bool:
        return attempt.wait > 0 or (bool(progress.known) and now - progress.at >= self._patience)

    def _short(self, *parts: object) -> str:
        return self._digest(*parts)[:_DIGITS]
