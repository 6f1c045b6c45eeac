"""Measure whether a step costs more late in a long run than at its start: `python benchmarks/long_run.py`.

A real gateway decides each step. Half of them have their results reported, and half are forwarded to a stub that only
answers, so no call is executed. Linux only.
"""

import argparse
import sqlite3
import statistics
from collections.abc import Iterator
from contextlib import closing
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import servers
from load import Connection, connected
from msgspec.json import encode
from recordings import Row
from servers import Server, Stub
from workload import BRIEF

USAGE = {"model": "house", "input_tokens": 4000, "output_tokens": 200, "usd": 0.02}
CYCLE = 5
# A cycle of steps whose results are reported, and a cycle of forwarded ones.
TURN = 2 * CYCLE
PARTS = ("A decided step", "Its reported result", "A forwarded step")


def work(numbers: Iterator[int]) -> Iterator[tuple[str, Row, str]]:
    """Every cycle has new paths, tests and addresses, so that all of a run's memories have something to keep."""
    for number in numbers:
        module, test = f"src/module_{number}.py", f"tests/test_{number}.py"
        yield "read_file", {"path": test}, f"def test_scale_{number}():\n    assert scale(1) == {number}\n"
        yield "bash", {"command": f"pytest -q {test}"}, f"FAILED {test}::test_scale_{number}\n1 failed in 0.1s"
        yield "get_ticket", {"id": number}, f"Reported by user{number}@example.com, who saw a wrong total."
        yield "write_file", {"path": module, "content": f"def scale(value):\n    return value * {number}\n"}, "Written"
        yield "bash", {"command": f"pytest -q {test}"}, "1 passed in 0.1s"


class Link(NamedTuple):
    gateway: Server
    connection: Connection
    stub: Stub


class Driven:
    def __init__(self, link: Link, entry: Row, numbers: Iterator[int]) -> None:
        self._link, self._token, self._work = link, entry["token"], work(numbers)
        self.id: str = entry["id"]
        self._path = f"/v1/runs/{self.id}/steps"

    async def turn(self) -> list[float]:
        """The server's CPU time for each of `PARTS`, in milliseconds."""
        (gateway, connection, stub), decided, reported = self._link, 0.0, 0.0
        for tool, arguments, output in islice(self._work, CYCLE):
            before = gateway.cpu_seconds()
            step = (await self._step({"tool": tool, "arguments": arguments}))["id"]
            between, result = gateway.cpu_seconds(), encode({"output": output, "usage": USAGE})
            status, answer = await connection.send(f"{self._path}/{step}/result", self._token, result)
            if status >= 300:
                raise SystemExit(f"A result was not taken: {answer.decode()}")
            decided, reported = decided + between - before, reported + gateway.cpu_seconds() - between
        before = gateway.cpu_seconds()
        for tool, arguments, output in islice(self._work, CYCLE):
            stub.outputs[self.id] = output
            if (await self._step({"tool": tool, "arguments": arguments, "backend": "stub"}))["outcome"] != "done":
                raise SystemExit("A forwarded step's result did not come back.")
        return [seconds * 1000 / CYCLE for seconds in (decided, reported, gateway.cpu_seconds() - before)]

    async def _step(self, call: Row) -> Row:
        decision = await self._link.connection.decision(self._path, self._token, encode(call))
        if decision["verdict"] != "allow":
            raise SystemExit(f"A step was not allowed: {decision['reason']}")
        return decision


def stored(data: Path, run: str) -> tuple[int, int]:
    """Bytes in the run's row, which every step reads and writes, and in the whole database."""
    with closing(sqlite3.connect(data / "tiergate.db")) as database:
        (row,) = database.execute("SELECT length(folded) FROM runs WHERE id = ?", [run]).fetchone()
        (whole,) = database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    return row, whole


async def window(run: Driven, fresh: Driven, turns: int, data: Path) -> dict[str, float]:
    """The fresh run takes turns with it, so that a busy spell on the machine weighs on both."""
    _, before = stored(data, run.id)
    pairs = [(await run.turn(), await fresh.turn()) for _ in range(turns)]
    row, after = stored(data, run.id)
    figures = {}
    for n, part in enumerate(PARTS):
        figures[f"{part}, CPU ms"] = statistics.median(own[n] for own, _ in pairs)
        figures[f"{part}, over a fresh run's"] = statistics.median(own[n] / beside[n] for own, beside in pairs)
    return figures | {
        "The run's state, bytes": row,
        "Added to the database by a step, bytes": (after - before) / (2 * turns * TURN),
    }


async def benchmark(scratch: Path, steps: int, width: int) -> None:
    numbers, turns = count(100_000), width // TURN
    async with (
        servers.stub_backend() as stub,
        servers.gateway_server(scratch, stub.settings) as gateway,
        connected(gateway) as connection,
    ):
        entries = [await connection.decision("/v1/runs", gateway.key, encode(BRIEF)) for _ in range(4)]
        warm_up, run, early, late = (Driven(Link(gateway, connection, stub), entry, numbers) for entry in entries)
        for _ in range(turns):
            await warm_up.turn()
        first = await window(run, early, turns, scratch / "data")
        for _ in range(steps // TURN - 2 * turns):
            await run.turn()
        last = await window(run, late, turns, scratch / "data")
    print(f"| Measure | Steps 1 to {width:,} | Steps {steps - width + 1:,} to {steps:,} | Ratio |\n|---|--:|--:|--:|")
    for name, start in first.items():
        digits, ratio = 0 if name.endswith("bytes") else 2, f"{last[name] / start:.2f}" if start else "n/a"
        print(f"| {name} | {start:,.{digits}f} | {last[name]:,.{digits}f} | {ratio} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Measure whether a step costs more late in a long run.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--steps", type=int, default=10_000, help="the length of the run")
    parser.add_argument("--window", type=int, default=500, help="steps that are measured at each end")
    options = parser.parse_args()
    if options.steps % TURN or options.window % TURN or not 0 < 2 * options.window <= options.steps:
        parser.error(f"--steps and --window should be multiples of {TURN}, and two windows should fit into the run")
    servers.run(lambda scratch: benchmark(scratch, options.steps, options.window))


if __name__ == "__main__":
    main()
