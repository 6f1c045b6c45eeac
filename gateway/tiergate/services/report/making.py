"""Making a report: the log's proof first, then everything else from the records under it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version
from itertools import islice
from time import time_ns

from msgspec import Struct

from tiergate.config.setup import Setup
from tiergate.core.events import timestamp
from tiergate.core.run import OPEN_STATES
from tiergate.errors import DamagedLogError
from tiergate.services import evidence, exports
from tiergate.services.callers import Caller
from tiergate.services.ledger import open_ledger
from tiergate.services.report.activity import Activity, Refusals, Volumes
from tiergate.services.report.cost_check import CostCheck, CostRow
from tiergate.services.report.findings import Check
from tiergate.services.report.governance import Custody, Governance, Rules
from tiergate.services.report.lists import Listed
from tiergate.services.report.oversight import Approvals, Grant, Oversight, Stop
from tiergate.services.report.reading import Reader
from tiergate.services.report.risk_checks import LeakCheck, ReviewCheck
from tiergate.services.report.runs import Runs
from tiergate.services.report.work_checks import WorkChecks
from tiergate.store.folder import DataFolder
from tiergate.store.selection import Filter


class Proof(Struct):
    sound: bool
    key: str
    head: str | None = None
    damage: str | None = None
    kind: str | None = None  # of the damage
    seq: int | None = None  # of the first bad record
    records: int | None = None  # that the head signs. On a sound log the report is made from exactly these
    erased: int | None = None
    unreadable: int = 0
    recorded: bool = False  # the making of this report


class Report(Struct):
    proof: Proof
    made_at: str
    made_by: str
    release: str
    since: str | None
    until: str | None
    checks: list[Check]
    volumes: Volumes
    refusals: Refusals
    approvals: Approvals
    grants: Listed[Grant]
    stops: Listed[Stop]
    cost: Listed[CostRow]
    rules: Rules
    custody: Custody


async def make(setup: Setup, caller: Caller, since: int | None, until: int | None) -> Report:
    """It blocks while it reads the whole log, so it is for a command and not for the server."""
    proof = Proof(False, str(evidence.public_key(setup)))
    try:
        async with open_ledger(setup) as ledger:
            proof.recorded = await exports.record(ledger, caller, "report", Filter(since=since, until=until))
            proof.head = await ledger.sign()
    except DamagedLogError as error:
        proof.damage, proof.kind, proof.seq = str(error), error.kind, error.seq
        with suppress(DamagedLogError):
            proof.head = DataFolder(setup.data).head()
    try:
        verified = evidence.verify_store(setup, proof.head)
    except DamagedLogError as error:
        proof.damage, proof.kind, proof.seq = str(error), error.kind, error.seq
    else:
        proof.sound, proof.records, proof.erased = proof.damage is None, verified.signed, verified.erased
    return work_out(islice(_lines(setup), proof.records), proof, caller.person, since, until)


def work_out(lines: Iterable[bytes], proof: Proof, by: str, since: int | None, until: int | None) -> Report:
    """From the lines of an export."""
    reader, runs, activity, oversight, governance = Reader(since, until), Runs(), Activity(), Oversight(), Governance()
    work, cost, review, leaks = WorkChecks(), CostCheck(), ReviewCheck(), LeakCheck()
    for seen in reader.read(lines):
        activity.see(seen)
        oversight.see(seen)
        governance.see(seen)
        run, moved = runs.see(seen)
        if run is None:
            continue
        work.see(seen, run)
        review.see(seen, run)
        leaks.see(seen, run)
        if moved and seen.inside:
            oversight.moved(seen)
            if run.state and run.state not in OPEN_STATES:
                activity.ended(run.state)
                work.ended(seen, run)
                cost.ended(run)
    review.finish()
    leaks.finish()
    proof.unreadable, costs, now = reader.unreadable, cost.result(), time_ns() // 1_000_000
    found = (work.criteria, work.replay, work.parallel, work.evidence, cost.findings, review.findings, leaks.findings)
    return Report(
        proof,
        timestamp(now),
        by,
        version("tiergate"),
        None if since is None else timestamp(since),
        None if until is None else timestamp(until),
        [one.check(number, sound=proof.sound) for number, one in enumerate(found, 1)],
        *activity.result(),
        *oversight.result(now),
        oversight.stops,
        costs,
        governance.result(),
        governance.custody,
    )


def _lines(setup: Setup) -> Iterator[bytes]:
    # With no log at all, the proof has said so.
    with suppress(DamagedLogError):
        yield from evidence.salvage(setup)
