"""Parts of the audit log: filtered exports, following it with a cursor, and samples of runs."""

import asyncio
import heapq
import re
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import Connection

from tiergate.audit import formats
from tiergate.audit.formats import Format
from tiergate.core.events import timestamp
from tiergate.core.visible import is_visible
from tiergate.errors import ConflictError, InvalidError
from tiergate.services.callers import AUDITORS, Caller
from tiergate.services.ledger import Ledger
from tiergate.services.period import period
from tiergate.store import log, selection
from tiergate.store.selection import Filter
from tiergate.store.store import connected

_CURSOR = re.compile(r"([0-9]{1,18})-[0-9a-f]{16}")
_LONGEST_NAME = 256


class Export(NamedTuple):
    cursor: str  # empty while the log is
    more: bool
    pieces: Iterator[bytes]


def narrowed(start: str | None, end: str | None, run: str | None, agent: str | None, rule: str | None) -> Filter:
    for name, value in (("run", run), ("agent", agent), ("rule", rule)):
        # An empty one is most often a variable that was not set, and must not select everything.
        if value is not None and not (value.strip() and is_visible(value) and len(value) <= _LONGEST_NAME):
            raise InvalidError(f"{name} should be a name or an id, as the records give it.")
    since, until = period(start, end)
    return Filter(run=run, agent=agent, rule=rule, since=since, until=until)


async def export(
    ledger: Ledger, caller: Caller, wanted: Filter, form: Format, after: str | None = None, limit: int | None = None
) -> Export:
    """Recorded before a byte of it is given. The cursor passes over what the filter leaves out, too."""
    caller.require("export the audit log", *AUDITORS)
    engine = ledger.store.engine

    def plan() -> tuple[range, str, bool, bool]:
        with connected(engine) as connection:
            # A commit takes its seq under the log's lock, so no record can later appear below this size.
            rest = range(_resumed(connection, after) if after else 0, log.size(connection))
            span = selection.limited(connection, wanted, rest, limit) if limit else rest
            # Otherwise each poll would find the record of the one before, or of another follower's, for ever.
            news = not after or selection.any_but(connection, wanted, span, "audit.exported")
            return span, _cursor(connection, span.stop - 1), span.stop < rest.stop, news

    # Not one of the store's timed reads: a rare filter may have the whole log to pass over.
    span, cursor, more, news = await asyncio.to_thread(plan)
    if news:
        await record(ledger, caller, form, wanted, range=[span[0], span[-1]] if span else None)
    pages = selection.pages(engine, wanted, span)
    return Export(cursor, more, formats.written(pages, form, ledger.keyring.signer.verifier.name, heading=not after))


async def sample(ledger: Ledger, caller: Caller, wanted: Filter, size: int, seed: str) -> dict[str, Any]:
    """The runs whose SHA-256 of `SEED:RUN` is lowest. A larger sample under one seed holds each smaller one."""
    caller.require("sample the audit log", *AUDITORS)
    if not (seed and is_visible(seed) and len(seed) <= _LONGEST_NAME):
        raise InvalidError(f"The seed should be printable text of at most {_LONGEST_NAME} characters.")
    span, population = range(await ledger.store.read(log.size)), 0

    def ranked() -> Iterator[dict[str, Any]]:
        nonlocal population
        for page in selection.pages(ledger.store.engine, wanted._replace(type="run.opened"), span):
            population += len(page)
            for envelope, _ in map(formats.opened, page):
                rank = sha256(f"{seed}:{envelope.run}".encode()).hexdigest()
                yield {"run": envelope.run, "agent": envelope.agent, "opened": envelope.time, "rank": rank}

    runs = await asyncio.to_thread(lambda: heapq.nsmallest(size, ranked(), key=lambda one: one["rank"]))
    drawn = {"seed": seed, "size": len(runs), "population": population, "range": [0, span[-1]] if span else None}
    await record(ledger, caller, "sample", wanted, **drawn)
    return {**drawn, "filter": _described(wanted), "runs": runs}


async def record(ledger: Ledger, caller: Caller, form: str, wanted: Filter, **more: object) -> bool:
    change = ledger.change("audit.exported", caller.actor, {"format": form, "filter": _described(wanted), **more})
    change.live_key = caller.key
    return await ledger.note_reading(change)


def _described(wanted: Filter) -> dict[str, str]:
    times = {name: timestamp(at) for name, at in (("since", wanted.since), ("until", wanted.until)) if at is not None}
    return times | {name: value for name in ("run", "agent", "rule") if (value := getattr(wanted, name))}


def _cursor(connection: Connection, seq: int) -> str:
    """It names the record as well as its place, so that a follower notices a restored log instead of skipping on."""
    envelope = selection.envelope(connection, seq)
    return "" if envelope is None else f"{seq}-{sha256(envelope).hexdigest()[:16]}"


def _resumed(connection: Connection, after: str) -> int:
    if not (match := _CURSOR.fullmatch(after)):
        raise InvalidError("That is not a cursor.", "Give the one that the last export returned, or none.")
    if _cursor(connection, int(match[1])) != after:
        raise ConflictError(
            f"This log does not hold the record {match[1]} that the cursor names: it was restored, or is another log.",
            "Keep what you have as evidence, and start again without a cursor.",
        )
    return int(match[1]) + 1
