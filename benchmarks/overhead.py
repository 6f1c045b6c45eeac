"""Measure the server's CPU time for a step, against a bare route's: `python benchmarks/overhead.py [RUNS_FOLDER]`.

Forwarded steps go to a stub that only answers, so no call is ever executed. Linux only.
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import inside
import servers
import workload
from load import Load, Sample, allowed
from recordings import Row
from workload import DECIDED, FORWARDED, WITH_OUTPUT, positive

BARE = "A bare FastAPI route"


class Round(NamedTuple):
    runs: list[Row]
    samples: dict[str, Sample]


async def measure(
    gateway: Load, bare: Load, runs: Sequence[Row], kinds: Sequence[str], steps: int, rounds: int
) -> list[Round]:
    measured = []
    for number in range(rounds):
        drawn = list(workload.draw(runs, steps, random.Random(number)))
        samples = {BARE: await bare.measure_bare(workload.scripts(drawn, DECIDED))}
        samples |= {kind: await gateway.measure(workload.scripts(drawn, kind)) for kind in kinds}
        measured.append(Round(drawn, samples))
    return measured


def multiples(rounds: Sequence[Round], kind: str) -> list[float]:
    """Divided round by round, so that a busy spell on the machine weighs on both sides."""
    return [one.samples[kind].cpu / one.samples[BARE].cpu for one in rounds]


def print_requests(rounds: Sequence[Round]) -> None:
    print("| Request | CPU, ms | Multiple of the bare route | Range | Allowed |\n|---|--:|--:|--:|--:|")
    for kind in rounds[0].samples:
        samples, found = [one.samples[kind] for one in rounds], multiples(rounds, kind)
        print(
            f"| {kind} | {median(sample.cpu for sample in samples) * 1000:.3f} | {median(found):.1f} "
            f"| {min(found):.1f} to {max(found):.1f} | {allowed(samples)} |",
            flush=True,
        )


async def print_sources(folder: Path, measured: dict[str, list[Round]]) -> None:
    print("\n| Source | Decided | Forwarded, with its output | Allowed | Calls that reach the encoder |")
    print("|---|--:|--:|--:|--:|")
    async with inside.gateway_in(folder) as gateway:
        agent = await inside.new_agent(gateway)
        for source, rounds in measured.items():
            reached = await inside.reach_the_encoder(gateway, agent, [run for one in rounds for run in one.runs])
            decided, forwarded = (median(multiples(rounds, kind)) for kind in (DECIDED, WITH_OUTPUT))
            print(
                f"| {source} | {decided:.1f} | {forwarded:.1f} | {allowed(one.samples[DECIDED] for one in rounds)} "
                f"| {sum(reached) / len(reached):.1%} of {len(reached):,} |",
                flush=True,
            )


async def benchmark(scratch: Path, runs: Sequence[Row], database: Row, options: argparse.Namespace) -> None:
    async with (
        servers.stub_backend() as stub,
        servers.bare_server(scratch / "bare") as floor,
        servers.gateway_server(scratch / "gateway", servers.NO_STOPS | stub.settings | database) as server,
    ):
        at_rest, kinds = server.resident_mb(), (DECIDED, FORWARDED, WITH_OUTPUT)
        gateway, bare = (Load(one, stub, options.connections) for one in (server, floor))
        _warm_up, *rounds = await measure(gateway, bare, runs, kinds, options.steps, options.rounds + 1)
        print(f"Median of {options.rounds} rounds of {options.steps:,} steps, on {options.connections} connections\n")
        print_requests(rounds)
        print(f"\nResident memory: {at_rest:.0f} MB at rest, {server.resident_mb():.0f} MB after the load", flush=True)
        measured = {"All": rounds}
        sources = sorted({run["source"] for run in runs})
        for source in sources if len(sources) > 1 and options.source_steps > 0 else ():
            own = [run for run in runs if run["source"] == source]
            measured[f"`{source}`"] = await measure(
                gateway, bare, own, (DECIDED, WITH_OUTPUT), options.source_steps, options.rounds
            )
    await print_sources(scratch / "inside", measured)


def main() -> None:
    parser = workload.runs_parser("Measure the server's CPU time for a step.")
    parser.add_argument("--steps", type=positive, default=2000, help="steps in a round")
    parser.add_argument("--source-steps", type=int, default=1000, help="steps in a round of one source; 0 for none")
    parser.add_argument("--rounds", type=positive, default=5, help="rounds, after one that warms up")
    parser.add_argument("--connections", type=positive, default=16, help="runs at once; fewer share fewer commits")
    workload.add_database(parser, "in place of SQLite")
    options = parser.parse_args()
    runs = workload.chosen(options)
    with servers.own_database(options.database) as database:
        servers.run(lambda scratch: benchmark(scratch, runs, database, options))


if __name__ == "__main__":
    main()
