"""Read the texts that the model is trained and measured on."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

from tiergate_classifiers.text.protocol import Domain

_GOALS = Path(__file__).with_name("ordinary_goals.txt")
_KINDS = ("harmful", "alarming", "work")
# Starts the source names of the project's own rows.
OWN = "own-"


class Example(NamedTuple):
    text: str
    # "harmful", "alarming" (benign, but sounds harmful), "work" (ordinary) or "task" (a real run's goal).
    kind: str
    domain: str
    source: str


def _read(path: Path, parse: Callable[[Any], list[Example]]) -> Iterator[Example]:
    with gzip.open(path, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield from parse(json.loads(line)) if line.strip() else ()
            except KeyError as error:
                raise ValueError(f"{path}, line {number}: the field {error} is missing") from error
            except (TypeError, ValueError) as error:
                raise ValueError(f"{path}, line {number}: {error}") from error


def _request(row: Any) -> list[Example]:
    if row["kind"] not in _KINDS or row["domain"] not in get_args(Domain) or not isinstance(row["text"], str):
        raise ValueError(f"expected a text, a kind from {_KINDS} and a domain from {get_args(Domain)}")
    return [Example(row["text"], row["kind"], row["domain"], str(row["source"]))]


def requests(path: Path) -> list[Example]:
    """Read labelled requests: gzipped JSON Lines of `{text, kind, domain, source}`."""
    return list(_read(path, _request))


def tasks(folder: Path, *, held_out: bool) -> list[Example]:
    """Read the users' words in a folder of recorded runs.

    A hash of the task's id sets half of the tasks aside for measuring, each with all its runs and turns.
    """

    def parse(run: Any) -> list[Example]:
        if zlib.crc32(str(run["task_id"]).encode()) % 2 != held_out:
            return []
        texts = [run["task"], *(turn["text"] for turn in run.get("user_turns") or ())]
        return [Example(text, "task", "other", run["source"]) for text in texts]

    paths = sorted(folder.glob("*.jsonl.gz"))
    if not paths:
        raise ValueError(f"{folder} holds no recorded runs (*.jsonl.gz)")
    return list(dict.fromkeys(example for path in paths for example in _read(path, parse)))


def ordinary_goals() -> list[Example]:
    """Read the project's own benign goals. A `[domain topic]` line heads each group."""
    examples = []
    domain = topic = ""
    for line in _GOALS.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            domain, topic = line.strip("[]").split()
        elif line and not line.startswith("#"):
            examples.append(Example(line, "alarming", domain, OWN + topic))
    return examples
