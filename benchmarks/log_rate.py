"""Measure where one log's write rate ends: `python benchmarks/log_rate.py [RUNS_FOLDER] [--database URL]`.

A real gateway decides the steps once. What it committed is then committed again to empty stores, with no judging and
no HTTP. No call is executed. Linux only.
"""

import argparse
import asyncio
import gc
import multiprocessing
import random
import time
from collections.abc import Sequence
from itertools import product
from multiprocessing.pool import Pool
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import inside
import servers
import uvloop
import workload
from recordings import Row
from workload import positive

from tiergate.services import steps
from tiergate.services.ledger import open_ledger
from tiergate.store.change import Change

PROCESSES = (1, 2)
FORK = multiprocessing.get_context("fork")
TOGETHER = FORK.Barrier(max(PROCESSES))


class Captured(NamedTuple):
    entries: list[Change]  # the key, and the opening of each run
    runs: list[list[Change]]  # each run's decisions, in order


class Written(NamedTuple):
    started: float
    busy_until: float  # when the first writer found no run left
    moments: list[float]  # of each commit
    cpu: float


async def capture(folder: Path, runs: Sequence[Row]) -> Captured:
    async with inside.gateway_in(folder) as gateway:
        with patch.object(gateway.ledger.store, "commit", wraps=gateway.ledger.store.commit) as commit:

            def taken() -> list[Change]:
                changes = [call.args[0] for call in commit.call_args_list]
                commit.reset_mock()
                return changes

            agent = await inside.new_agent(gateway)
            opened = [run async for run in inside.admitted(gateway, agent, runs)]
            captured = Captured(taken(), [])
            for run, calls in opened:
                for call in calls:
                    await steps.submit(gateway, agent, run, call, 0, inside.never_gone)
                captured.runs.append(taken())
    captured.runs.sort(key=len, reverse=True)
    return captured


def write(folder: Path, database: Row, runs: list[list[Change]], writers: int, processes: int) -> Written:
    async def in_this_process() -> Written:
        async with open_ledger(servers.setup_in(folder, database)) as ledger:
            waiting, moments = iter(runs), list[float]()

            async def writer() -> float:
                for run in waiting:
                    for change in run:
                        await ledger.store.commit(change)
                        moments.append(time.monotonic())
                return time.monotonic()

            # No gateway holds so many changes, and the collector would walk them all.
            gc.freeze()
            if processes > 1:
                TOGETHER.wait(60)
            started, cpu = time.monotonic(), time.process_time()
            ends = await asyncio.gather(*(writer() for _ in range(writers)))
            return Written(started, min(ends), moments, time.process_time() - cpu)

    return uvloop.run(in_this_process())


async def measure(pool: Pool, folder: Path, database: Row, captured: Captured, processes: int, writers: int) -> str:
    async with open_ledger(servers.setup_in(folder, database), create=True) as ledger:
        for change in captured.entries:
            await ledger.store.commit(change)
    shares = [(folder, database, captured.runs[n::processes], writers, processes) for n in range(processes)]
    written = await asyncio.to_thread(pool.starmap, write, shares, 1)
    moments = [moment for one in written for moment in one.moments]
    started, ended = min(one.started for one in written), min(one.busy_until for one in written)
    rate = sum(moment <= ended for moment in moments) / (ended - started)
    return f"{len(moments):,} | {rate:,.0f} | {sum(one.cpu for one in written) / len(moments) * 1000:.3f}"


async def benchmark(scratch: Path, pool: Pool, runs: Sequence[Row], options: argparse.Namespace) -> None:
    captured = await capture(scratch / "capture", list(workload.draw(runs, options.steps, random.Random(0))))
    if len(captured.runs) < (needed := max(PROCESSES) * max(options.writers)):
        raise SystemExit(f"{len(captured.runs)} runs cannot keep {needed} writers busy. Raise --steps.")
    print("| Store | Processes | Writers in each | Decisions | Decisions a second | CPU for each, ms |")
    print("|---|--:|--:|--:|--:|--:|", flush=True)
    for (name, url), processes, writers in product(
        servers.databases(options.database).items(), PROCESSES, options.writers
    ):
        with servers.own_database(url) as database:
            folder = scratch / f"{name}-{processes}-{writers}"
            cells = await measure(pool, folder, database, captured, processes, writers)
        print(f"| {name} | {processes} | {writers} | {cells} |", flush=True)


def main() -> None:
    parser = workload.runs_parser("Measure where one log's write rate ends.")
    parser.add_argument("--steps", type=positive, default=10_000, help="decisions for each row")
    parser.add_argument("--writers", type=positive, nargs="+", default=[1, 64], help="commits at once in a process")
    workload.add_database(parser, "as well as SQLite")
    options = parser.parse_args()
    # Forked now, while this process has no threads and no connections.
    with FORK.Pool(max(PROCESSES)) as pool:
        runs = workload.chosen(options)
        servers.run(lambda scratch: benchmark(scratch, pool, runs, options))


if __name__ == "__main__":
    main()
