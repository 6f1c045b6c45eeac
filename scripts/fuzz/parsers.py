"""Fuzzes the project's parsers with atheris, one at a time, and prints the shortest input for each kind of find.

Usage: parsers.py SECONDS [TARGET...]
"""

import gc
import json
import random
import re
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import atheris  # type: ignore[import-untyped]
import properties
import seeds

ROOT = Path(__file__).resolve().parents[2]
ODD_VALUES: list[Any] = [None, True, 0, -1, 1, 0.5, 2**63, 10**400, "", "\0", "\ud800", "9" * 5000, [], {}, [[]], [{}]]
ODD_TEXTS = ["\ufeff", "\r", "\n", "\0", "\u00b2", "\u0663", "\u0130", "9" * 20, "9" * 4400, "\\", "'", '"', " "]


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: list[str]
    sources: list[str]  # globs; coverage of these files guides the search, and their words are tried in the input


def _fronts(*names: str) -> list[str]:
    return [f"gateway/**/{name}.py" for name in ("model_messages", *(f"fronts/models/{one}" for one in names))]


TARGETS = {
    "sse": Target(properties.events, seeds.EVENTS, ["gateway/**/sse.py"]),
    "chat": Target(properties.chat, seeds.CHAT, _fronts("chat", "relay")),
    "responses": Target(properties.responses, seeds.RESPONSES, _fronts("responses", "items", "relay")),
    "messages": Target(properties.messages, seeds.MESSAGES, _fronts("messages", "items", "relay")),
    "request": Target(properties.model_request, seeds.REQUESTS, _fronts("prompt", "pieces", "contents", "secrets")),
    "json": Target(properties.json_text, seeds.JSON, ["gateway/**/strict_json.py"]),
    "output": Target(properties.tool_output, seeds.OUTPUTS, ["classifiers/**/progress/*.py"]),
    "patch": Target(properties.patch, seeds.PATCHES, ["classifiers/**/patches.py"]),
    "transcript": Target(properties.transcript, seeds.TRANSCRIPTS, ["gateway/**/transcripts/*.py", *_fronts()]),
    "shell": Target(
        properties.shell, seeds.COMMANDS, ["classifiers/**/shell/**/*.py", "classifiers/**/programs/*.toml"]
    ),
}


def places(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def reshaped(data: bytes, words: list[str], chance: random.Random) -> bytes:
    """A change to JSON lines that leaves them JSON, which a change of bytes seldom does."""
    values = [json.loads(line) for line in data.splitlines()]
    found = list(places(values))
    (holder, key), (other, name) = chance.choice(found), chance.choice(found)
    new = json.loads(json.dumps(chance.choice([other[name], chance.choice(ODD_VALUES), chance.choice(words)])))
    match chance.randrange(5):
        case 0:
            del holder[key]
        case 1 if isinstance(holder, dict):
            holder[chance.choice([str(name), chance.choice(words)])] = new
        case 2:
            values.insert(chance.randrange(len(values)), chance.choice(values))
        case _:
            holder[key] = new
    return seeds.lines(*values).encode()


def mutate(words: list[str], data: bytes, most: int, seed: int) -> bytes:
    chance = random.Random(seed)
    if chance.random() < 0.7:
        with suppress(ValueError, IndexError, RecursionError):
            return reshaped(data, words, chance)[:most]
    if chance.random() < 0.5:
        return bytes(atheris.Mutate(data, most))
    pieces = re.split(rb"(\W)", data)
    at, word = chance.randrange(len(pieces)), chance.choice(chance.choice([words, words, ODD_TEXTS]))
    pieces[at : at + chance.randrange(2)] = [word.encode() + chance.choice([b"", b" "])]
    return b"".join(pieces)[:most]


def fuzz(target: Target, seconds: str, corpus: Path) -> None:
    files = [path for pattern in target.sources for path in ROOT.glob(pattern)]
    # Instrumenting on import goes by whole packages, which takes far longer than this.
    names = set(map(str, files))
    for one in gc.get_objects():
        if type(one) is FunctionType and one.__code__.co_filename in names:
            atheris.instrument_func(one)
    sources = "".join(path.read_text() for path in files)
    words = sorted({*re.findall(r'"([^"\n]{1,40})"', sources), *re.findall(r"[\w-]+", sources)})
    for number, seed in enumerate(target.seeds):
        target.check(seed.encode())
        (corpus / str(number)).write_text(seed)

    def attempt(data: bytes) -> None:
        try:
            target.check(data)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            kind = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
            print(json.dumps([kind, repr(data)]), flush=True)

    options = [f"-max_total_time={seconds}", "-max_len=8192", "-timeout=20", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(corpus), *options], attempt, custom_mutator=partial(mutate, words))
    atheris.Fuzz()


def main(seconds: str, *names: str) -> int:
    failed = False
    for name in names or TARGETS:
        with tempfile.TemporaryDirectory() as corpus:
            command = [sys.executable, str(Path(__file__).resolve()), "--one", name, seconds]
            done = subprocess.run(command, cwd=corpus, capture_output=True, text=True, errors="replace")
        found = [json.loads(line) for line in done.stdout.splitlines() if line.startswith('["')]
        finds = dict(sorted(found, key=lambda one: -len(one[1])))
        executions = re.findall(r"number_of_executed_units: (\d+)", done.stderr)
        edges = re.findall(r"cov: (\d+)", done.stderr)[-1:]
        print(f"{name}: {''.join(executions)} executions, {''.join(edges)} edges, {len(finds)} finds", flush=True)
        for kind, data in finds.items():
            print(f"  {kind}: {data}", flush=True)
        if done.returncode:
            print(done.stderr[-3000:], flush=True)
        failed |= bool(finds or done.returncode)
    return int(failed)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        fuzz(TARGETS[sys.argv[2]], sys.argv[3], Path.cwd())
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] and set(sys.argv[2:]) <= set(TARGETS) else __doc__)
