"""Measure the server's CPU time for a step, against a bare route's: `python benchmarks/overhead.py [RUNS_FOLDER]`.

Forwarded steps go to a stub that only answers, so no call is ever executed. Linux only.
"""

import argparse
import asyncio
import ctypes
import json
import random
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import aiohttp
import recordings
from aiohttp import web
from recordings import Row

from tiergate.demo.installation import Installation, Server

BARE = "A bare FastAPI route"
DECIDED = "A decided step"
FORWARDED = "A forwarded step, with a short result"
WITH_OUTPUT = "A forwarded step, with its recorded output"

# The bare route is so cheap that one pass over the steps would be mostly noise.
BARE_PASSES = 5


class Opened(NamedTuple):
    id: str
    token: str
    steps: list[Row]


class Sample(NamedTuple):
    seconds: float  # of CPU, for each step
    verdicts: Counter[str]


def built_in_run(number: int) -> Row:
    module = f"src/module_{number}.py"
    source = "".join(f"def scale_{n}(value):\n    return value * {n}\n\n" for n in range(20))
    steps = [
        ("bash", {"command": f"grep -rn 'def scale_{number}' src | head -20"}, f"{module}:1:def scale_0(value):"),
        ("read_file", {"path": module}, source),
        ("bash", {"command": f"cd /repo && python -m pytest tests/test_{number}.py -q"}, "1 failed, 11 passed"),
        ("write_file", {"path": module, "content": source}, "Written"),
        ("sql", {"query": f"SELECT id, total FROM orders WHERE customer = {number} LIMIT 5"}, "[[7, 1200]]"),
        ("http_request", {"method": "GET", "url": "https://docs.example.com/rounding"}, "Halves round to even."),
        ("bash", {"command": "git status --short && git diff --stat"}, f" M {module}"),
    ]
    return {
        "task": "Fix the rounding of late fees",
        "workdir": "/repo",
        "steps": [{"tool": tool, "arguments": arguments, "output": output} for tool, arguments, output in steps * 5],
    }


def draw(runs: Sequence[Row], steps: int, chance: random.Random) -> Iterator[Row]:
    """Runs at random, each from its start and in order, with this many steps in all."""
    while steps > 0:
        run = chance.choice(runs)
        yield {**run, "steps": run["steps"][:steps]}
        steps -= len(run["steps"])


def cpu_seconds(server: Server) -> float:
    """User and system time of all its threads. /proc gives the same, but only in ticks of 10 ms."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(server.process.pid, ctypes.byref(clock)):
        raise SystemExit("The server's CPU clock cannot be read.")
    return time.clock_gettime(clock.value)


def resident_mib(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s+(\d+) kB", status)[0]) / 1024


@contextmanager
def bare_server() -> Iterator[Server]:
    with subprocess.Popen([sys.executable, Path(__file__).with_name("bare_route.py")], stdout=subprocess.PIPE) as bare:
        try:
            assert bare.stdout
            yield Server(bare.stdout.readline().decode().strip(), bare)
        finally:
            bare.terminate()


@asynccontextmanager
async def stub_backend(outputs: dict[str, object], *routes: web.RouteDef) -> AsyncIterator[str]:
    """Answers each run's step with what is in `outputs` for that run, and serves any other `routes`."""

    async def answer(request: web.Request) -> web.Response:
        return web.json_response({"output": outputs[(await request.json())["run"]], "exit_code": 0})

    app = web.Application(client_max_size=2**24)
    app.add_routes([web.post("/", answer), *routes])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


class Load(NamedTuple):
    session: aiohttp.ClientSession
    connections: int
    outputs: dict[str, object]

    async def post(self, url: str, credential: str, body: Row) -> Row:
        async with self.session.post(url, json=body, headers={"Authorization": f"Bearer {credential}"}) as reply:
            answer: Row = await reply.json()
        # A failure is cheap, and would flatter the figure.
        if reply.status not in (200, 202, 403) or "verdict" not in answer:
            raise RuntimeError(f"{url} answered with status {reply.status}: {answer}")
        return answer

    async def open(self, gateway: Server, key: str, runs: Sequence[Row]) -> list[Opened]:
        opened = []
        for run in runs:
            brief = {"goal": run["task"], "workdir": run.get("workdir") or None}
            decision = await self.post(f"{gateway.url}/v1/runs", key, brief)
            if decision["verdict"] == "allow":
                opened.append(Opened(decision["id"], decision["token"], run["steps"]))
        if not opened:
            raise SystemExit("The gateway admitted none of a round's runs.")
        return opened

    async def measure(self, server: Server, runs: Sequence[Opened], kind: str) -> Sample:
        # The longest go first, so that the connections stay busy together to the end.
        waiting = iter(sorted(runs, key=lambda run: -len(run.steps)))
        backend = {"backend": "stub"} if kind in (FORWARDED, WITH_OUTPUT) else {}
        verdicts = Counter[str]()

        async def connection() -> None:
            for run in waiting:
                for step in run.steps:
                    self.outputs[run.id] = step.get("output") if kind == WITH_OUTPUT else "Done"
                    call = {"tool": step["tool"], "arguments": step.get("arguments", {}), **backend}
                    decision = await self.post(f"{server.url}/v1/runs/{run.id}/steps", run.token, call)
                    verdicts[decision["verdict"]] += 1

        before = cpu_seconds(server)
        await asyncio.gather(*(connection() for _ in range(self.connections)))
        return Sample((cpu_seconds(server) - before) / verdicts.total(), verdicts)

    async def round(self, gateway: Server, key: str, bare: Server, runs: Sequence[Row]) -> dict[str, Sample]:
        opened = {kind: await self.open(gateway, key, runs) for kind in (DECIDED, FORWARDED, WITH_OUTPUT)}
        samples = {BARE: await self.measure(bare, opened[DECIDED] * BARE_PASSES, BARE)}
        return samples | {kind: await self.measure(gateway, fresh, kind) for kind, fresh in opened.items()}


def report(rounds: Sequence[dict[str, Sample]]) -> None:
    print("| Request | CPU, ms | Multiple of the bare route | Range | Allowed |\n|---|--:|--:|--:|--:|")
    for kind in rounds[0]:
        # Divided round by round, so that a busy spell on the machine weighs on both sides.
        multiples = [samples[kind].seconds / samples[BARE].seconds for samples in rounds]
        milliseconds = statistics.median(samples[kind].seconds for samples in rounds) * 1000
        verdicts = sum((samples[kind].verdicts for samples in rounds), Counter[str]())
        print(
            f"| {kind} | {milliseconds:.3f} | {statistics.median(multiples):.1f} "
            f"| {min(multiples):.1f} to {max(multiples):.1f} | {verdicts['allow'] / verdicts.total():.1%} |"
        )


async def benchmark(runs: Sequence[Row], scratch: Path, options: argparse.Namespace) -> None:
    installation = Installation(scratch, scratch / "data")
    outputs: dict[str, object] = {}
    async with stub_backend(outputs) as stub, aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        # Recorded runs loop, and the later steps of a stopped run would not be forwarded.
        stops = ("repeats", "failed_repeats", "cycle", "stale", "errors", "attempts", "waits")
        config = {
            "backends": {"stub": {"kind": "http", "url": stub}},
            "progress": dict.fromkeys(stops, options.steps + 1),
            "agents": {"benchmark": {"caps": {"stops": None}}},
        }
        (scratch / "tiergate.yaml").write_text(json.dumps(config))
        key = installation.output("keys", "create", "benchmark", "--role", "agent").strip()
        with installation.serving() as gateway, bare_server() as bare:
            async with session.get(f"{gateway.url}/readyz", raise_for_status=True):
                at_rest = resident_mib(gateway)
            load, chance = Load(session, options.connections, outputs), random.Random(0)
            _warm_up, *rounds = [
                await load.round(gateway, key, bare, list(draw(runs, options.steps, chance)))
                for _ in range(options.rounds + 1)
            ]
            print(f"Median of {options.rounds} rounds of {options.steps} steps, on {options.connections} connections\n")
            report(rounds)
            print(f"\nResident memory: {at_rest:.0f} MiB at rest, {resident_mib(gateway):.0f} MiB after the load")


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Measure the server's CPU time for a step.", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("runs", type=Path, nargs="?", help="a folder of recorded runs; without it, a built-in mix")
    parser.add_argument("--sources", nargs="+", help="use only the recorded runs from these sources")
    parser.add_argument("--steps", type=int, default=2000, help="steps in a round")
    parser.add_argument("--rounds", type=int, default=5, help="rounds, after one that warms up")
    parser.add_argument("--connections", type=int, default=16, help="runs at once; fewer share fewer commits")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("this benchmark needs Linux")
    if min(options.steps, options.rounds, options.connections) < 1:
        parser.error("--steps, --rounds and --connections should be at least 1")

    runs = recordings.runs(options.runs) if options.runs else [built_in_run(number) for number in range(500)]
    runs = [run for run in runs if run["steps"] and (not options.sources or run.get("source") in options.sources)]
    if not runs:
        parser.error("there is no run with a step in it")
    with TemporaryDirectory() as scratch:
        asyncio.run(benchmark(runs, Path(scratch), options))


if __name__ == "__main__":
    main()
