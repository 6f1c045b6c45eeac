"""The runs that the benchmarks send: recorded ones or a built-in mix, encoded before any clock starts."""

import argparse
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import recordings
from recordings import Row

DECIDED = "A decided step"
FORWARDED = "A forwarded step, with a short result"
WITH_OUTPUT = "A forwarded step, with its recorded output"

# For runs that must outlast the default budget.
BRIEF = {
    "goal": "Fix the rounding in each module",
    "workdir": "/repo",
    "budget": {"steps": 10**9, "files": 10**9, "usd": 10**6},
    "checks": [{"name": "tests", "command": "pytest -q"}],
}


class Step(NamedTuple):
    body: bytes
    forwarded: bool
    output: object


class Script(NamedTuple):
    brief: bytes
    steps: list[Step]


def brief(run: Row) -> Row:
    return {"goal": run["task"], "workdir": run.get("workdir") or None}


def call(step: Row) -> Row:
    return {"tool": step["tool"], "arguments": step.get("arguments", {})}


def encoded(step: Row, kind: str) -> Step:
    body = call(step) | ({} if kind == DECIDED else {"backend": "stub"})
    return Step(msgspec.json.encode(body), kind != DECIDED, step.get("output") if kind == WITH_OUTPUT else "Done")


def scripts(runs: Sequence[Row], kind: str) -> list[Script]:
    return [Script(msgspec.json.encode(brief(run)), [encoded(step, kind) for step in run["steps"]]) for run in runs]


def _built_in_run(number: int) -> Row:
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
        "source": "built-in",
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


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("should be at least 1")
    return number


def runs_parser(description: str) -> argparse.ArgumentParser:
    """With the options that `chosen` reads."""
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    made.add_argument("runs", type=Path, nargs="?", help="a folder of recorded runs; without it, a built-in mix")
    made.add_argument("--sources", nargs="+", help="use only the recorded runs from these sources")
    return made


def add_database(parser: argparse.ArgumentParser, use: str) -> None:
    parser.add_argument("--database", metavar="URL", help=f"a PostgreSQL to make and drop a database on, {use}")


def built_in() -> list[Row]:
    return [_built_in_run(number) for number in range(500)]


def chosen(options: argparse.Namespace) -> list[Row]:
    runs = recordings.runs(options.runs) if options.runs else built_in()
    runs = [run for run in runs if run["steps"] and (not options.sources or run["source"] in options.sources)]
    if not runs:
        raise SystemExit("There is no run with a step in it.")
    return runs
