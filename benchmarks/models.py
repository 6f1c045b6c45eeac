"""Measure what the gateway adds to a model call, early and late in a conversation: `python benchmarks/models.py`.

The model is a stub that answers at once. No call is executed. Linux only.
"""

import argparse
import asyncio
import json
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import aiohttp
import servers
from aiohttp import web
from model_routes import PROSE, ROUTES, Route, Stream, Turn
from recordings import Row
from servers import Server, Stub
from workload import BRIEF

# Real code, with its quotes and line breaks, that every machine has.
SOURCE = Path(argparse.__file__).read_text().splitlines()


def work(number: int) -> Turn:
    """Files read, searches and test runs. Each is new, so that nothing can be remembered from an earlier one."""
    name = secrets.token_hex(4)
    module, start = f"src/module_{name}.py", number * 37 % (len(SOURCE) - 100)
    lines = SOURCE[start : start + 100]
    found = [f"{module}:{start + n}:{line}" for n, line in enumerate(lines[:20])]
    passed = [f"tests/test_{name}.py::test_rounding[{n}] PASSED ✓" for n in range(30)]
    command, output = [
        (f"sed -n '{start + 1},{start + 100}p' {module}", [f"# {module}", *lines]),
        (f"grep -n self {module} | head -20", found),
        (f"python -m pytest -v tests/test_{name}.py", [*passed, "30 passed in 0.21s"]),
    ][number % 3]
    return Turn(f"call_{secrets.token_hex(12)}", {"command": command}, "\n".join(output))


def framed(events: Iterable[Row | str]) -> bytes:
    def frame(event: Row | str) -> str:
        if isinstance(event, str):
            return f"data: {event}\n\n"
        return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"

    return "".join(map(frame, events)).encode()


class Model:
    """Pauses after its first token, so that the gateway's CPU clock can be read there."""

    def __init__(self) -> None:
        self.first, self.rest, self.go_on = b"", b"", asyncio.Event()

    def prepare(self, stream: Stream) -> None:
        self.first, self.rest = framed(stream.first), framed(stream.rest)
        self.go_on.clear()

    async def answer(self, request: web.Request) -> web.StreamResponse:
        await request.read()
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(self.first)
        await self.go_on.wait()
        await response.write_eof(self.rest)
        return response


class Cost(NamedTuple):
    """In seconds. `delay` and `cpu` end at the first token, or at a step's answer."""

    delay: float
    cpu: float
    whole: float = 0
    parsing: float = 0
    size: int = 0


class Bench(NamedTuple):
    session: aiohttp.ClientSession
    gateway: Server
    stub: Stub
    model: Model

    async def step(self, run: Row, turn: Turn) -> Cost:
        call = {"tool": "bash", "arguments": turn.arguments, "backend": "stub"}
        self.stub.outputs[run["id"]] = turn.output
        started = time.perf_counter()
        await self.post(self.stub.url, "", call | {"run": run["id"]})
        direct = time.perf_counter() - started
        before, started = self.gateway.cpu_seconds(), time.perf_counter()
        decision = await self.post(f"{self.gateway.url}/v1/runs/{run['id']}/steps", run["token"], call)
        cost = Cost(time.perf_counter() - started - direct, self.gateway.cpu_seconds() - before)
        if decision.get("outcome") != "done":
            raise SystemExit(f"A step was not forwarded: {decision['reason']}")
        return cost

    async def post(self, url: str, credential: str, body: Row) -> Row:
        """With the client that the model calls use, so that their delays compare."""
        headers = {"Authorization": f"Bearer {credential}"}
        async with self.session.post(url, json=body, headers=headers, raise_for_status=True) as reply:
            answer: Row = await reply.json()
        return answer

    async def ask(self, base: str, route: Route, body: bytes, turn: Turn) -> Cost:
        self.model.prepare(route.reply(turn))
        headers = {"Authorization": f"Bearer {self.gateway.key}", "Content-Type": "application/json"}
        before, started, heard = self.gateway.cpu_seconds(), time.perf_counter(), b""
        async with self.session.post(base + route.path, data=body, headers=headers) as reply:
            while PROSE.encode() not in heard and (more := await reply.content.readany()):
                heard += more
            delay, cpu = time.perf_counter() - started, self.gateway.cpu_seconds() - before
            self.model.go_on.set()
            heard += await reply.content.read()
        # A refusal is cheap, and would flatter the figure.
        if f'"{turn.id}"'.encode() not in heard:
            raise SystemExit(f"{route.name} did not deliver the call: {heard.decode()}")
        return Cost(delay, cpu, self.gateway.cpu_seconds() - before)


class Conversation:
    """Known to the gateway only by its history, as that of a client with nothing but a base URL and a key."""

    def __init__(self, bench: Bench, route: Route) -> None:
        self._bench, self._route = bench, route
        self._history: list[Row] = [{"role": "user", "content": f"Fix the rounding in part {secrets.token_hex(4)}"}]

    async def turn(self, number: int) -> Cost:
        bench, route, turn = self._bench, self._route, work(number)
        body = json.dumps(route.request(self._history) | {"stream": True}, ensure_ascii=False).encode()
        direct = await bench.ask(bench.stub.url, route, body, turn)
        cost = await bench.ask(f"{bench.gateway.url}/proxy/{route.kind}", route, body, turn)
        self._history += route.history(turn)
        started = time.thread_time()
        json.loads(body)
        return cost._replace(delay=cost.delay - direct.delay, parsing=time.thread_time() - started, size=len(body))


class Round(NamedTuple):
    step: Cost
    short: Cost
    long: Cost


async def measure(bench: Bench, route: Route, lengths: Sequence[int], window: int) -> Round:
    """The step and both conversations take turns, with like outputs, so that a busy spell weighs on all three."""
    run = await bench.post(f"{bench.gateway.url}/v1/runs", bench.gateway.key, BRIEF)
    short, long = conversations = [Conversation(bench, route) for _ in lengths]
    for conversation, length in zip(conversations, lengths, strict=True):
        for number in range(window // 2 - length, 0):
            await conversation.turn(number)
    # A turn carries the result of the call before it.
    costs = [(await bench.step(run, work(n - 1)), await short.turn(n), await long.turn(n)) for n in range(window)]
    return Round(*(Cost(*map(median, zip(*kind, strict=True))) for kind in zip(*costs, strict=True)))


def report(measured: dict[str, list[Round]], short: int, long: int) -> None:
    def table(columns: dict[str, Callable[[Round], float]]) -> None:
        print(f"\n| Route | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for name, rounds in measured.items():
            print(f"| {name} | {' | '.join(f'{median(map(cell, rounds)):.2f}' for cell in columns.values())} |")

    table(
        {
            "Delay of a step, ms": lambda r: r.step.delay * 1000,
            f"Of the first token at {short} turns, ms": lambda r: r.short.delay * 1000,
            "Multiple": lambda r: r.short.delay / r.step.delay,
            "In CPU time": lambda r: r.short.cpu / r.step.cpu,
            f"Multiple at {long} turns": lambda r: r.long.delay / r.step.delay,
        }
    )
    table(
        {
            f"CPU for a turn at {short}, ms": lambda r: r.short.whole * 1000,
            f"At {long}, ms": lambda r: r.long.whole * 1000,
            f"Parsing at {short}, ms": lambda r: r.short.parsing * 1000,
            f"Parsing at {long}, ms": lambda r: r.long.parsing * 1000,
            "Growth of a turn": lambda r: r.long.whole / r.short.whole,
            "Of parsing": lambda r: r.long.parsing / r.short.parsing,
            "Added CPU over added parsing": lambda r: (
                (r.long.whole - r.short.whole) / (r.long.parsing - r.short.parsing)
            ),
        }
    )
    last = measured[ROUTES[0].name][-1]
    print(
        f"\nA request is {last.short.size / 1024:.0f} KiB at {short} turns, and {last.long.size / 1024:.0f} at {long}"
    )


def settings(stub: Stub) -> Row:
    providers = {route.kind: {"kind": route.kind, "url": stub.url, "key": secrets.token_hex(8)} for route in ROUTES}
    return {
        "backends": stub.settings["backends"] | providers,
        "brief": {"workdir": BRIEF["workdir"], "budget": BRIEF["budget"]},
    }


async def benchmark(scratch: Path, options: argparse.Namespace) -> None:
    model = Model()
    async with (
        servers.stub_backend(*(web.post(route.path, model.answer) for route in ROUTES)) as stub,
        servers.gateway_server(scratch, settings(stub)) as gateway,
        aiohttp.ClientSession() as session,
    ):
        bench = Bench(session, gateway, stub, model)
        measured: dict[str, list[Round]] = {route.name: [] for route in ROUTES}
        for route in ROUTES:
            await measure(bench, route, options.turns[:1] * 2, options.window)  # to warm up
        for route in ROUTES * options.rounds:
            measured[route.name].append(await measure(bench, route, options.turns, options.window))
    print(f"Median of {options.rounds} rounds, each the median of {options.window} turns")
    report(measured, *options.turns)


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Measure what the gateway adds to a model call.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--turns", type=int, nargs=2, default=[10, 200], help="a short history and a long one")
    parser.add_argument("--window", type=int, default=15, help="turns that are measured around each length")
    parser.add_argument("--rounds", type=int, default=5, help="rounds, each with new conversations")
    options = parser.parse_args()
    if min(options.window, options.rounds) < 1 or not options.window // 2 < options.turns[0] < options.turns[1]:
        parser.error("--window and --rounds should be at least 1, and --turns should rise from over half a window")
    servers.run(lambda scratch: benchmark(scratch, options))


if __name__ == "__main__":
    main()
