"""Measure how judging time grows with the size of a call: `python benchmarks/scaling.py`.

Growth is the time for a byte at one size, over that at the size before. Linear time gives 1, and quadratic time gives
the ratio of the sizes. The calls are harmless, and are only judged.
"""

import argparse
import asyncio
import json
import time
from collections.abc import Callable
from itertools import count, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tiergate.config.settings import Config
from tiergate.config.setup import Setup
from tiergate.core.action import Call
from tiergate.core.brief import Brief
from tiergate.errors import TooLargeError
from tiergate.services.rehearsal import Rehearsal, Stage, open_stage

BRIEF = Brief.model_validate(
    {"goal": "Tidy the project", "workdir": "/repo", "scope": {"write": ["src/**"], "forbid": ["deploy/prod/**"]}}
)

# Every piece of every call has a number of its own, so that no cache answers for the judge.
_numbers = count(1_000_000)


class Timing(NamedTuple):
    size: int
    seconds: float
    verdict: str


def fill(piece: str, size: int, separator: str = "") -> str:
    """About `size` bytes of the piece, with a new number in the place of each #."""
    length = len(piece.replace("#", str(next(_numbers))) + separator)
    return separator.join(piece.replace("#", str(next(_numbers))) for _ in range(max(1, size // length)))


def call(tool: str, **arguments: object) -> Call:
    return Call(tool=tool, arguments=arguments)


def bash(command: str) -> Call:
    return call("bash", command=command)


def patch(body: str) -> Call:
    return call("apply_patch", input=f"*** Begin Patch\n{body}*** End Patch\n")


def nested(depth: int, inside: str) -> str:
    return f"{'echo $(' * depth}echo {inside}{')' * depth}"


CODE = "def scale_#(value):\n    return value * #\n"
HUNK = "@@\n-limit_# = 1\n+limit_# = 2\n"
PROSE = "Order # left the warehouse on time, and the customer thanked the team for the quick reply. "

SHAPES: dict[str, Callable[[int], Call]] = {
    "Chain of commands": lambda size: bash(fill("echo step #", size, "; ")),
    "Chain of conditions": lambda size: bash(fill("test -f src/part_#.py", size, " && ")),
    "Pipeline": lambda size: bash(fill("grep -v item_#", size, " | ")),
    "Variables set and used": lambda size: bash(fill("P#=src/part_#.py; cat $P#", size, "\n")),
    "Distinct paths, read": lambda size: bash(f"cat {fill('src/area_#/part_#.py', size, ' ')}"),
    "Distinct paths, written": lambda size: bash(f"touch {fill('src/area_#/part_#.py', size, ' ')}"),
    "Distinct globs": lambda size: bash(f"wc -l {fill('src/area_#/*.py', size, ' ')}"),
    "Distinct paths in a file tool": lambda size: call("read_multiple_files", paths=fill("src/#.py ", size).split()),
    "Distinct hosts": lambda size: bash(f"curl {fill('https://docs-#.example.com/index.html', size, ' ')}"),
    "Substitutions, 8 deep": lambda size: bash(fill(nested(8, "#"), size, "; ")),
    "Substitutions, ever deeper": lambda size: bash(nested(size // len("echo $()"), fill("#", 1))),
    "Here-document": lambda size: bash(f"cat > src/scale.py <<'END'\n{fill(CODE, size)}END"),
    "Inline Python": lambda size: bash(f"python - <<'END'\n{fill(CODE, size)}END"),
    "Written file": lambda size: call("write_file", path="src/scale.py", content=fill(CODE, size)),
    "Patch to one file": lambda size: patch(f"*** Update File: src/limits.py\n{fill(HUNK, size)}"),
    "Patch to many files": lambda size: patch(fill(f"*** Update File: src/part_#.py\n{HUNK}", size)),
    "SQL, many statements": lambda size: call("sql", query=fill("SELECT total FROM orders WHERE id = #", size, "; ")),
    "SQL, many rows": lambda size: call("sql", query=f"INSERT INTO orders VALUES {fill('(#, 1)', size, ', ')}"),
    "SQL, long condition": lambda size: call("sql", query=f"SELECT 1 FROM orders WHERE {fill('id = #', size, ' OR ')}"),
    "Prose argument": lambda size: call("send_email", to="team@example.com", body=fill(PROSE, size)),
}


async def timed(stage: Stage, step: Call) -> Timing:
    rehearsal, size = Rehearsal(stage, "benchmark", BRIEF), len(json.dumps(step.arguments))
    start = time.process_time()
    try:
        ruling, _ = await rehearsal.step(step)
        verdict = " ".join([ruling.verdict, *(f"`{rule}`" for rule in ruling.rules)])
    except TooLargeError:
        verdict = "too large"
    return Timing(size, time.process_time() - start, verdict)


async def benchmark(sizes: list[int], rounds: int, data: Path) -> None:
    print(f"| Shape | {' | '.join(f'{size:,} bytes, ms' for size in sizes)} | Growth | Verdicts |")
    print(f"|---|{'--:|' * len(sizes)}---|---|")
    async with open_stage(Setup(Config(), data)) as stage:
        for name, shape in SHAPES.items():
            await timed(stage, shape(sizes[0]))  # loads whatever this shape is the first to need
            # The fastest round is the one that other work on the machine disturbed least.
            best = [
                min([await timed(stage, shape(size)) for _ in range(rounds)], key=lambda one: one.seconds)
                for size in sizes
            ]
            rates = [one.seconds / one.size for one in best]
            growth = ", ".join(f"{after / before:.2f}" for before, after in pairwise(rates))
            times = " | ".join(f"{one.seconds * 1000:.1f}" for one in best)
            # A call that is refused for its size is quick, so a change of verdict explains a fall in growth.
            verdicts = ", ".join(one.verdict for one in best) if len({one.verdict for one in best}) > 1 else None
            print(f"| {name} | {times} | {growth} | {verdicts or best[0].verdict} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Measure how judging time grows with the size of a call.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[3_000, 12_000, 48_000, 192_000], help="in bytes")
    parser.add_argument("--rounds", type=int, default=3, help="calls at each size; the fastest counts")
    options = parser.parse_args()
    if len(options.sizes) < 2 or min(*options.sizes, options.rounds) < 1:
        parser.error("give at least two sizes, and only positive numbers")
    with TemporaryDirectory() as data:
        asyncio.run(benchmark(sorted(options.sizes), options.rounds, Path(data)))


if __name__ == "__main__":
    main()
