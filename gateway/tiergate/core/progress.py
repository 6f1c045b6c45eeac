"""Whether a worker is getting anywhere: a pure fold over its calls and results, in bounded space.

Every string here is a shortened keyed digest.
"""

from msgspec import Struct
from msgspec.structs import replace

RESULTS_KEPT = 12  # so also the longest cycle that can be seen
SUITES_KEPT = 4
SETS_KEPT = 5
POLLS_KEPT = 6
DOUBTS = 3  # doubtful signs of a loop that count as one sure sign


class Attempt(Struct, frozen=True, omit_defaults=True):
    """What an allowed call leaves."""

    call: str
    subject: str = ""  # the paths, if the call only looks at them
    suite: str = ""  # the command whose failure set this call reports; empty if it only shows or edits text
    writes: bool = False  # changes the work, so that the next test is a new attempt
    changes: bool = False  # changes anything at all, a scratch file included
    opaque: bool = False  # runs code, which may change things unseen
    searches: bool = False  # a silent exit code of 1 is an answer
    wait: int = 0  # seconds that it waits on purpose
    polls: bool = False  # rightly gives the same answer many times, without waiting
    inferred: bool = False  # a service's tool, which may do more than its name shows
    itemised: bool = False  # takes one item a call, so that one job is many calls
    rewinds: bool = False  # swaps the checkout's files, so that earlier edits may have to be made again


class Seen(Struct, frozen=True, omit_defaults=True):
    """What a result leaves."""

    call: str
    result: str
    subject: str = ""
    changes: bool = False
    failed: bool = False
    failing: int | None = None  # how many items fail; None if the result does not say
    suite: str = ""  # set if the items are this command's own failure set
    items: str = ""
    paced: bool = False  # time has passed, so asking again what was answered is polling
    waited: bool = False  # on purpose, so even trying again what failed is polling
    figure: str = ""  # how far a job says that it has come
    polls: bool = False  # a wait or a check that succeeded: only `idle` counts against it
    doubtful: bool = False  # if it brings nothing new, that may well be no loop
    fresh: bool = False  # something new was done, even if the answer is an old one
    rewinds: bool = False
    cancelled: bool = False  # the call was never made


class Counters(Struct, frozen=True, omit_defaults=True):
    """The evidence against the call that is about to be made."""

    repeats: int = 0  # times in a row that this call has given the same result
    cycle: int = 0  # `stale`, if this call has been made before
    stale: int = 0  # results that had been seen before, since the last new one
    errors: int = 0  # calls that failed, since the last one that brought something new
    attempts: int = 0  # changes that were tested and left a command's failure set no smaller
    retry: bool = False  # this call failed when it was last made
    waits: int = 0  # calls that failed in spite of waiting, since one that succeeded or got further


class Known(Struct, frozen=True, array_like=True):
    """A recent result."""

    call: str
    result: str
    subject: str
    failed: bool
    changes: bool
    current: bool = True  # false once time has passed


class Suite(Struct, frozen=True, array_like=True):
    """One command's failure set."""

    command: str
    sets: tuple[str, ...]  # the latest is last
    size: int
    fewest: int
    attempts: int = 0
    falling: bool = False
    edited: bool = False  # since the command last ran


class Progress(Struct, frozen=True, omit_defaults=True):
    known: tuple[Known, ...] = ()  # the latest is last
    suites: tuple[Suite, ...] = ()
    streak: int = 0  # of the latest result
    stale: int = 0
    errors: int = 0
    waits: int = 0
    rested: bool = False  # the latest result came of waiting
    figure: str = ""
    called: bool = False  # since the latest result
    at: int = 0  # of the latest result
    doubts: int = 0  # since the last sign of a loop that counted
    polled: tuple[str, ...] = ()  # the latest answers to polls
    idle: int = 0  # polls that gave one of those again, with nothing new between them


def stepped(progress: Progress, attempt: Attempt, time: int) -> Progress:
    suites = tuple(replace(suite, edited=True) for suite in progress.suites) if attempt.writes else progress.suites
    again = progress.known and progress.known[-1].call == attempt.call
    return replace(progress, suites=suites, streak=progress.streak if again else 0, called=True)


def finished(progress: Progress, seen: Seen, time: int) -> Progress:
    if seen.cancelled:
        return progress
    latest = Known(seen.call, seen.result, seen.subject, seen.failed, seen.changes)
    known = () if seen.waited else progress.known
    alike = [one for one in known if one.result == seen.result]
    # An edit that is then tested in the same call is judged by its failure set.
    by_result = seen.failed and not (seen.changes and seen.suite)
    same = [
        one
        for one in (() if seen.polls else alike)
        if by_result or one.call == seen.call or (seen.subject and one.subject == seen.subject)
    ]
    # Calls made side by side were one decision, taken before any of their results was known.
    step = int(progress.called)
    doubts = 0
    if seen.doubtful and (same or (seen.failed and known and known[-1].failed)):
        step, doubts = divmod(progress.doubts + step, DOUBTS)
    stale, errors = (0, 0) if seen.waited else (progress.stale, progress.errors)

    if seen.failed and (same or not _is_news(progress, seen)):
        stale, errors = stale + step * bool(same), errors + step
    elif same:
        stale = stale + step if any(one.current for one in same) else 0
    elif seen.changes or seen.fresh or not alike:
        stale = errors = 0

    if seen.paced:
        stale, known = 0, tuple(replace(one, current=one.failed) for one in known)
    if seen.changes and not (same or seen.failed):
        # What was read before may now read otherwise. Changes are kept, to see one being undone and made again.
        known = tuple(one for one in known if (one.changes and not seen.rewinds) or one.failed)
        # A failure is kept without its result, so that making the call again is still a retry.
        known = tuple(one if one.changes else replace(one, result="") for one in known)
    repeated = progress.known[-1:] == (latest,) and not (seen.paced or seen.waited or seen.polls)
    others = [one for one in known if (one.call, one.result) != (seen.call, seen.result)]
    polled, idle = _polled(progress, seen, is_new=not same)
    return Progress(
        known=(*others, latest)[-RESULTS_KEPT:],
        suites=_suites(progress.suites, seen),
        streak=progress.streak + step if repeated else 1,
        stale=stale,
        errors=errors,
        waits=_waits(progress, seen),
        rested=seen.waited,
        figure=seen.figure or progress.figure,
        at=time,
        doubts=doubts,
        polled=polled,
        idle=idle,
    )


def _polled(progress: Progress, seen: Seen, *, is_new: bool) -> tuple[tuple[str, ...], int]:
    # What is asked straight after a wait is the other half of a poll.
    if not (seen.polls or progress.rested):
        return progress.polled, 0 if is_new and not seen.failed else progress.idle
    if seen.result in progress.polled:
        return progress.polled, progress.idle + 1
    return (*progress.polled, seen.result)[-POLLS_KEPT:], 0


def _waits(progress: Progress, seen: Seen) -> int:
    if not seen.failed:
        return progress.waits if seen.waited else 0
    if seen.figure and seen.figure != progress.figure:
        return 0
    return progress.waits + (seen.waited or progress.rested)


def _is_news(progress: Progress, seen: Seen) -> bool:
    """Tests that fail have still told the agent something, unless it has just been told the same."""
    return bool(seen.suite) and (
        seen.changes or not any(suite.sets[-1] == seen.items and not suite.edited for suite in progress.suites)
    )


def _suites(suites: tuple[Suite, ...], seen: Seen) -> tuple[Suite, ...]:
    if not seen.suite or seen.failing is None:
        return suites
    others = tuple(suite for suite in suites if suite.command != seen.suite)
    if not seen.failing:
        return others
    before = next((suite for suite in suites if suite.command == seen.suite), None)
    suite = Suite(seen.suite, (seen.items,), seen.failing, seen.failing)
    return (*others, _tested(before, seen.items, seen.failing) if before else suite)[-SUITES_KEPT:]


def _tested(suite: Suite, items: str, size: int) -> Suite:
    new = items not in suite.sets
    sets = (*(one for one in suite.sets if one != items), items)[-SETS_KEPT:]
    falling = suite.falling if size == suite.size else new and size < suite.size
    # One mended import can uncover twenty failures. Two falls in a row show that those are being worked down.
    if size < suite.fewest or (suite.falling and new and size < suite.size):
        return Suite(suite.command, sets, size, size)
    # A tool that stops at the first error shows one at a time, however many have been mended.
    moved_on = new and size == suite.size == 1
    # A set that differs shows a change that the calls did not, such as one made by a script.
    tried = (suite.edited or items != suite.sets[-1]) and not moved_on
    return Suite(suite.command, sets, size, suite.fewest, suite.attempts + tried, falling)
