"""Measure steps a second and their latency: `python benchmarks/throughput.py [RUNS_FOLDER] [--database URL]`.

Each connection sends its next step when the last is answered. Forwarded steps go to a stub that only answers, so no
call is ever executed. Linux only.
"""

import argparse
import math
import random
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import servers
import workload
from load import Load, allowed
from recordings import Row
from workload import DECIDED, WITH_OUTPUT, positive

STEPS = {"Decided": DECIDED, "Forwarded": WITH_OUTPUT}


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[math.ceil(len(values) * share) - 1]


async def benchmark(scratch: Path, runs: Sequence[Row], options: argparse.Namespace) -> None:
    drawn = list(workload.draw(runs, options.steps, random.Random(0)))
    if len(drawn) < max(options.connections):
        raise SystemExit(f"{len(drawn)} runs cannot keep {max(options.connections)} connections busy. Raise --steps.")
    warm_up = workload.scripts(list(workload.draw(runs, options.steps // 10 + 1, random.Random(1))), WITH_OUTPUT)
    print("| Store | Workers | Step | Connections | Steps a second | p50, ms | p99, ms | Allowed |")
    print("|---|--:|---|--:|--:|--:|--:|--:|", flush=True)
    for name, url in servers.databases(options.database).items():
        with servers.own_database(url) as database:
            async with (
                servers.stub_backend() as stub,
                servers.gateway_server(
                    scratch / name, servers.NO_STOPS | stub.settings | database, options.workers
                ) as gateway,
            ):
                await Load(gateway, stub, max(options.connections)).measure(warm_up)
                for step, connections in product(STEPS, options.connections):
                    sample = await Load(gateway, stub, connections).measure(workload.scripts(drawn, STEPS[step]))
                    p50, p99 = (percentile(sample.latencies, share) * 1000 for share in (0.5, 0.99))
                    print(
                        f"| {name} | {options.workers or 1} | {step} | {connections} | {sample.rate:,.0f} "
                        f"| {p50:.1f} | {p99:.1f} | {allowed([sample])} |",
                        flush=True,
                    )


def main() -> None:
    parser = workload.runs_parser("Measure steps a second and their latency.")
    parser.add_argument("--steps", type=positive, default=6000, help="steps for each row")
    parser.add_argument("--connections", type=positive, nargs="+", default=[1, 64], help="runs at once")
    parser.add_argument("--workers", type=positive, help="passed on to `tiergate serve`")
    workload.add_database(parser, "as well as SQLite")
    options = parser.parse_args()
    runs = workload.chosen(options)
    servers.run(lambda scratch: benchmark(scratch, runs, options))


if __name__ == "__main__":
    main()
