"""Measure one gateway's memory and CPU as its store fills: `python benchmarks/million.py [RUNS_FOLDER]`.

Every tenth step is forwarded to a stub that only answers, so no call is executed. SIGINT ends the filling early, and
the comparison with an empty store still follows. Linux only.
"""

import argparse
import asyncio
import random
import signal
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from statistics import median

import msgspec
import servers
import workload
from load import Connection, Load, spread
from recordings import Row
from workload import DECIDED, WITH_OUTPUT, Script, positive

FORWARD_EVERY = 10


def joined(runs: Sequence[Row], length: int) -> list[Row]:
    """Most recordings are a few steps long, and as they are the time would go on classifying their goals."""
    groups: dict[tuple[str, str | None], list[Row]] = {}
    for run in runs:
        group = groups.setdefault((run["source"], run.get("workdir")), [])
        if group and len(group[-1]["steps"]) < length:
            group[-1]["steps"] += run["steps"]
        else:
            group.append(run | {"steps": list(run["steps"])})
    return [run for group in groups.values() for run in group]


def mixed(runs: Sequence[Row]) -> list[Script]:
    kinds = (DECIDED if number % FORWARD_EVERY else WITH_OUTPUT for number in count(1))
    return [
        Script(msgspec.json.encode(workload.brief(run)), [workload.encoded(step, next(kinds)) for step in run["steps"]])
        for run in runs
    ]


class Filling:
    def __init__(self, load: Load, data: Path, target: int, every: int) -> None:
        self._load, self._data, self._target, self._every = load, data, target, every
        self._counts, self._claimed, self._refused_in_a_row = Counter[str](), 0, 0
        self._started = time.perf_counter()
        self._last = (0, self._started, load.server.cpu_seconds())

    async def fill(self, scripts: list[Script]) -> int:
        print("| Steps | Runs | Minutes | Steps a second | CPU for each, ms | Resident, MB | Store, MB |")
        print(f"|--:|--:|--:|--:|--:|--:|--:|\n| 0 | 0 | 0.0 | | | {self._sizes()} |", flush=True)
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._cut_short)
        try:
            await spread(self._load.server, self._load.connections, self._passes(scripts), self._take)
        finally:
            asyncio.get_running_loop().remove_signal_handler(signal.SIGINT)
        if (steps := self._counts["steps"]) > self._last[0]:
            self._report()
        allowed, forwarded = (self._counts[name] / max(steps, 1) for name in ("allowed", "forwarded"))
        print(f"\nOf {steps:,} steps, {allowed:.1%} were allowed and {forwarded:.1%} forwarded.", flush=True)
        return steps

    def _cut_short(self) -> None:
        self._target = 0

    def _passes(self, scripts: list[Script]) -> Iterator[Script]:
        chance = random.Random(0)
        while True:
            for script in chance.sample(scripts, len(scripts)):
                if self._claimed >= self._target:
                    return
                if self._refused_in_a_row > 100:
                    raise RuntimeError("The gateway admits no more runs.")
                yield script

    async def _take(self, connection: Connection, script: Script) -> None:
        if not (run := await self._load.open(connection, script)):
            self._refused_in_a_row += 1
            return
        steps = script.steps[: max(self._target - self._claimed, 0)]
        self._claimed, self._refused_in_a_row = self._claimed + len(steps), 0
        self._counts["runs"] += 1
        async for decision in self._load.steps(connection, run._replace(script=script._replace(steps=steps))):
            self._counts["steps"] += 1
            self._counts["allowed"] += decision["verdict"] == "allow"
            self._counts["forwarded"] += decision.get("outcome") == "done"
            if self._counts["steps"] % self._every == 0:
                self._report()

    def _report(self) -> None:
        now = (self._counts["steps"], time.perf_counter(), self._load.server.cpu_seconds())
        steps, seconds, cpu = (after - before for before, after in zip(self._last, now, strict=True))
        self._last = now
        print(
            f"| {now[0]:,} | {self._counts['runs']:,} | {(now[1] - self._started) / 60:.1f} | {steps / seconds:,.0f} "
            f"| {cpu / steps * 1000:.2f} | {self._sizes()} |",
            flush=True,
        )

    def _sizes(self) -> str:
        stored = sum(file.stat().st_size for file in self._data.glob("tiergate.db*"))
        return f"{self._load.server.resident_mb():.0f} | {stored / 10**6:,.0f}"


async def compare(full: Load, empty: Load, runs: Sequence[Row], rounds: int, stored: int) -> None:
    """Every round has the same calls, and the first is not counted, so that neither meets a call for the first time."""
    print(f"\n| Request | Empty store, CPU ms | After {stored:,} steps, CPU ms | Ratio | Range |")
    print("|---|--:|--:|--:|--:|", flush=True)
    for kind in (DECIDED, WITH_OUTPUT):
        scripts, before, after = workload.scripts(runs, kind), list[float](), list[float]()
        for number in range(rounds + 1):
            for load, times in [(empty, before), (full, after)][:: -1 if number % 2 else 1]:
                times.append((await load.measure(scripts)).cpu * 1000)
        ratios = [late / early for early, late in zip(before[1:], after[1:], strict=True)]
        print(
            f"| {kind} | {median(before[1:]):.3f} | {median(after[1:]):.3f} | {median(ratios):.2f} "
            f"| {min(ratios):.2f} to {max(ratios):.2f} |",
            flush=True,
        )
    print(f"\nResident memory at the end: {full.server.resident_mb():.0f} MB", end=", ")
    print(f"and {empty.server.resident_mb():.0f} MB for the fresh gateway", flush=True)


async def benchmark(scratch: Path, runs: Sequence[Row], options: argparse.Namespace) -> None:
    folder, scripts = options.keep or scratch / "full", mixed(joined(runs, options.run_steps))
    async with servers.stub_backend() as stub:
        settings = servers.NO_STOPS | stub.settings
        async with servers.gateway_server(folder, settings) as gateway:
            full = Load(gateway, stub, options.connections)
            stored = await Filling(full, folder / "data", options.steps, options.every).fill(scripts)
            async with servers.gateway_server(scratch / "empty", settings) as fresh:
                drawn = list(workload.draw(runs, options.round_steps, random.Random(0)))
                await compare(full, full._replace(server=fresh), drawn, options.rounds, stored)


def main() -> None:
    parser = workload.runs_parser("Measure one gateway's memory and CPU as its store fills.")
    parser.add_argument("--steps", type=positive, default=1_000_000, help="steps that fill the store")
    parser.add_argument("--every", type=positive, default=50_000, help="steps between two rows of progress")
    parser.add_argument("--run-steps", type=positive, default=50, help="join recordings into runs at least this long")
    parser.add_argument("--connections", type=positive, default=16, help="runs at once")
    parser.add_argument("--rounds", type=positive, default=5, help="rounds of the comparison, after one that warms up")
    parser.add_argument("--round-steps", type=positive, default=1000, help="steps in each of those")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the store, in FOLDER/data")
    options = parser.parse_args()
    if options.keep and (options.keep.is_file() or any(options.keep.glob("*"))):
        parser.error("--keep should name a new or empty folder")
    runs = workload.chosen(options)
    servers.run(lambda scratch: benchmark(scratch, runs, options))


if __name__ == "__main__":
    main()
