"""The benchmarks' client. It shares the machine with the server, so it does as little as it can."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, closing
from typing import NamedTuple, TypeVar

import msgspec
from recordings import Row
from servers import Server, Stub
from workload import Script

T = TypeVar("T")

# The bare route is so cheap that one pass over the steps would be mostly noise.
_BARE_PASSES = 5


class Connection(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def send(self, path: str, credential: str, body: bytes) -> tuple[int, bytes]:
        self.writer.write(
            f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {credential}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode()
            + body
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        status, length = int(head[9:12]), head.lower().partition(b"\r\ncontent-length:")[2].partition(b"\r")[0]
        if length:
            return status, await self.reader.readexactly(int(length))
        chunks = []
        while size := int(await self.reader.readline(), 16):
            chunks.append((await self.reader.readexactly(size + 2))[:-2])
        await self.reader.readline()
        return status, b"".join(chunks)

    async def decision(self, path: str, credential: str, body: bytes) -> Row:
        status, text = await self.send(path, credential, body)
        answer: Row = msgspec.json.decode(text) if status in (200, 202, 403) else {}
        # A failure is cheap, and would flatter the figure.
        if "verdict" not in answer:
            raise RuntimeError(f"{path} answered with status {status}: {text.decode()}")
        return answer


@asynccontextmanager
async def connected(server: Server) -> AsyncIterator[Connection]:
    host, _, port = server.url.removeprefix("http://").partition(":")
    reader, writer = await asyncio.open_connection(host, int(port))
    with closing(writer):
        yield Connection(reader, writer)


async def spread(
    server: Server, connections: int, jobs: Iterable[T], do: Callable[[Connection, T], Awaitable[None]]
) -> float:
    """Each connection takes the next job when it is free. Gives the moment at which the first one found none."""
    waiting = iter(jobs)

    async def work() -> float:
        async with connected(server) as connection:
            for job in waiting:
                await do(connection, job)
        return time.perf_counter()

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(work()) for _ in range(connections)]
    return min(task.result() for task in tasks)


class Opened(NamedTuple):
    id: str
    token: str
    script: Script


class Sample(NamedTuple):
    cpu: float  # the server's, in seconds for each step
    verdicts: Counter[str]
    # These two cover only the time for which every connection had work.
    latencies: list[float]
    rate: float


class Load(NamedTuple):
    server: Server
    stub: Stub
    connections: int

    async def open(self, connection: Connection, script: Script) -> Opened | None:
        entry = await connection.decision("/v1/runs", self.server.key, script.brief)
        return Opened(entry["id"], entry["token"], script) if entry["verdict"] == "allow" else None

    async def steps(self, connection: Connection, run: Opened) -> AsyncIterator[Row]:
        path = f"/v1/runs/{run.id}/steps"
        for step in run.script.steps:
            self.stub.outputs[run.id] = step.output
            decision = await connection.decision(path, run.token, step.body)
            if step.forwarded and decision["verdict"] == "allow" and decision.get("outcome") != "done":
                raise RuntimeError(f"A step was allowed, but its result did not come back: {decision}")
            yield decision
        self.stub.outputs.pop(run.id, None)

    async def measure(self, scripts: Sequence[Script]) -> Sample:
        """The runs are opened first, so that only their steps count."""
        runs: list[Opened] = []

        async def enter(connection: Connection, script: Script) -> None:
            if run := await self.open(connection, script):
                runs.append(run)

        # Goals queue for the encoder, and too many at once would run into `limits.judging`.
        await spread(self.server, min(self.connections, 4), scripts, enter)
        if not runs:
            raise SystemExit("The gateway admitted none of a round's runs.")
        return await self._timed(runs)

    async def measure_bare(self, scripts: Sequence[Script]) -> Sample:
        return await self._timed([Opened(f"run_{0:024}", "0" * 48, script) for script in scripts] * _BARE_PASSES)

    async def _timed(self, runs: Sequence[Opened]) -> Sample:
        verdicts, spans = Counter[str](), list[tuple[float, float]]()

        async def take(connection: Connection, run: Opened) -> None:
            sent = time.perf_counter()
            async for decision in self.steps(connection, run):
                verdicts[decision["verdict"]] += 1
                spans.append((sent, sent := time.perf_counter()))

        # The longest go first, so that the connections stay busy together to the end.
        ordered = sorted(runs, key=lambda run: -len(run.script.steps))
        before, started = self.server.cpu_seconds(), time.perf_counter()
        busy_until = await spread(self.server, min(self.connections, len(runs)), ordered, take)
        cpu = (self.server.cpu_seconds() - before) / verdicts.total()
        latencies = [end - start for start, end in spans if end <= busy_until]
        return Sample(cpu, verdicts, latencies, len(latencies) / (busy_until - started))


def allowed(samples: Iterable[Sample]) -> str:
    verdicts = sum((sample.verdicts for sample in samples), Counter[str]())
    return f"{verdicts['allow'] / verdicts.total():.1%}"
