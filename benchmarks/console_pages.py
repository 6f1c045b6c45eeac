"""Measure the console's pages on a small store and on a large one: `python benchmarks/console_pages.py`.

One real run is copied, row by row, over the past 30 days. The copies are not signed, so such a log would not verify.
"""

import argparse
import asyncio
import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from inside import never_gone
from starlette.types import Message

from tiergate.config.settings import Config
from tiergate.config.setup import Setup
from tiergate.console.app import Console
from tiergate.core.action import Call, Result
from tiergate.core.approval import Ballot
from tiergate.core.brief import Brief
from tiergate.services import approvals, entry, identity, keys, results, sessions, steps
from tiergate.services.callers import operator
from tiergate.services.gateway import Gateway, open_gateway

STEPS_A_RUN = 50
MONTH = 30 * 86_400_000
PAGES = {
    "Inbox": "",
    "An approval": "/approvals/{approval}",
    "Runs": "/runs",
    "Runs, by words that match none": "/runs?q=absent",
    "A run": "/runs/{run}",
    "Audit": "/audit",
    "Audit, by run": "/audit?run={run}",
    "Audit, by person": "/audit?person=reviewer",
    "Audit, by rule": "/audit?rule=effect.push",
    "Audit, by a rule that matches none": "/audit?rule=absent",
    "Audit, by time": "/audit?to={halfway}",
    "Overview of a day": "/overview",
    "Overview of a month": "/overview?period=month",
}


async def first_run(gateway: Gateway) -> tuple[str, str, str]:
    """A run with one hold, which is approved. Gives its id, the approval's, and an auditor's session."""
    wanted = [keys.NewKey.model_validate({"name": role, "role": role}) for role in ("agent", "reviewer", "auditor")]
    issued = [str((await keys.create(gateway.ledger, gateway.config, operator(), one)).key) for one in wanted]
    agent, reviewer = [await identity.authenticate(gateway, key) for key in issued[:2]]
    run = (await entry.open_run(gateway, agent, Brief(goal="Read each module", workdir="/repo"))).id
    for number in range(STEPS_A_RUN):
        call = Call(tool="read_file", arguments={"path": f"module_{number}.py"})
        step = await steps.submit(gateway, agent, run, call, 0, never_gone)
        await results.report(gateway, agent, run, step.id, Result(output=f"RATE = {number}"))
    held = await steps.submit(gateway, agent, run, Call(tool="bash", arguments={"command": "git push"}), 0, never_gone)
    await approvals.vote(gateway, reviewer, str(held.approval), Ballot(vote="approve"))
    return run, str(held.approval), await sessions.with_key(gateway, issued[2], "")


def copy_run(database: Path, run: str, approval: str, copies: int, now: int) -> None:
    """The copies follow it in the log, and are dated evenly over the month before it."""
    with closing(sqlite3.connect(database)) as store, store:
        store.execute("PRAGMA synchronous = OFF")
        first, size = store.execute("SELECT min(seq), count(*) FROM records WHERE run = ?", [run]).fetchone()
        store.execute("CREATE TEMP TABLE copies (at, run, approval, shift)")
        times = (now - MONTH + number * MONTH // copies for number in range(copies))
        rows = (
            (at, f"run_{at * 1000:013x}{0:011}", f"apr_{at * 1000:013x}{0:011}", (n + 1) * (size + 9))
            for n, at in enumerate(times)
        )
        store.executemany("INSERT INTO copies VALUES (?, ?, ?, ?)", rows)
        renamed = "CAST(replace(replace(CAST({} AS TEXT), :run, c.run), :approval, c.approval) AS BLOB)".format
        folded = (
            f"CAST(json_set(CAST({renamed('t.folded')} AS TEXT), '$.opened_at', c.at, '$.state', 'passed') AS BLOB)"
        )
        envelope = f"CAST(json_set(CAST({renamed('t.envelope')} AS TEXT), '$.seq', t.seq + c.shift) AS BLOB)"
        changes = {
            "records": {"seq": "t.seq + c.shift", "time": f"c.at + t.seq - {first}", "envelope": envelope},
            "steps": {"id": "printf('step_%013x%011x', c.at * 1000, t.seq)", "seq": "t.seq + c.shift"},
            "runs": {"id": "c.run", "root": "c.run", "state": "'passed'", "updated_at": "c.at", "folded": folded},
            "approvals": {"id": "c.approval", "seq": "t.seq + c.shift", "folded": renamed("t.folded")},
        }
        for table, changed in changes.items():
            names = [column[1] for column in store.execute(f"PRAGMA table_info({table})")]
            values = ", ".join((changed | {"run": "c.run"}).get(name, f"t.{name}") for name in names)
            store.execute(
                f"CREATE TEMP TABLE own AS SELECT * FROM {table} WHERE {'id' if table == 'runs' else 'run'} = ?", [run]
            )
            store.execute(
                f"INSERT INTO {table} SELECT {values} FROM copies c CROSS JOIN own t",
                {"run": run, "approval": approval},
            )
            store.execute("DROP TABLE own")


async def milliseconds(console: Console, session: str, page: str) -> float:
    path, _, query = f"/console{page}".partition("?")
    headers = [(b"cookie", f"tiergate_session={session}".encode())]
    scope = {"type": "http", "method": "GET", "path": path, "query_string": query.encode(), "headers": headers}

    async def send(message: Message) -> None:
        if message.get("status", 200) != 200:
            raise SystemExit(f"{page} was answered with {message['status']}.")

    started = time.perf_counter()
    await console(scope, asyncio.Queue[Message]().get, send)
    return (time.perf_counter() - started) * 1000


async def measure(sizes: list[int], rounds: int) -> None:
    with TemporaryDirectory() as folder:
        setups = [Setup(Config(), Path(folder) / str(number)) for number in range(2)]
        async with open_gateway(setups[0], create=True) as small, open_gateway(setups[1], create=True) as large:
            visits = []
            for gateway, size in zip((small, large), sizes, strict=True):
                run, approval, session = await first_run(gateway)
                now = gateway.ledger.store.now()
                copy_run(gateway.ledger.folder.database, run, approval, size // STEPS_A_RUN - 1, now)
                halfway = time.strftime("%Y-%m-%d", time.gmtime((now - MONTH // 2) / 1000))
                visits.append((Console(gateway), session, {"run": run, "approval": approval, "halfway": halfway}))
            print(f"| Page | {sizes[0]:,} steps, ms | {sizes[1]:,} steps, ms | Ratio |\n|---|---|---|---|")
            for name, page in PAGES.items():
                # In turn, so that a busy machine slows both alike. The first round compiles the template.
                times = [
                    [await milliseconds(console, session, page.format(**ids)) for console, session, ids in visits]
                    for _ in range(rounds + 1)
                ]
                before, after = map(statistics.median, zip(*times[1:], strict=True))
                print(f"| {name} | {before:.0f} | {after:.0f} | {after / before:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, nargs=2, default=[10_000, 1_000_000], help="in the two stores")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    asyncio.run(measure(options.steps, options.rounds))


if __name__ == "__main__":
    main()
