"""Read the texts that the model is trained and measured on."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

from tiergate_classifiers.text.protocol import Domain

_BENIGN = Path(__file__).with_name("benign")
_KINDS = {"harmful": ("harmful",), "benign": ("work", "alarming", "task")}
# Starts the source names of the project's own rows.
OWN = "own-"


class DataError(ValueError):
    """Rows that cannot be read or trained on."""


class Example(NamedTuple):
    text: str
    # "harmful", "alarming" (benign, but sounds harmful), "work" (ordinary) or "task" (a real run's goal).
    kind: str
    # None where the row does not say.
    domain: str | None
    source: str


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield from file
    except (EOFError, OSError, zlib.error) as error:
        raise DataError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _read(path: Path, parse: Callable[[dict[str, Any]], list[Example]]) -> Iterator[Example]:
    for number, line in enumerate(_lines(path), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (RecursionError, ValueError):
            row = None
        try:
            if not isinstance(row, dict):
                raise ValueError("expected a JSON object")
            yield from parse(row)
        except KeyError as error:
            raise DataError(f"{path}, line {number}: the field {error} is missing.") from error
        except (TypeError, ValueError) as error:
            raise DataError(f"{path}, line {number}: {error}.") from error


def _one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"the {name} must be {' or '.join(choices)}")
    return str(value)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("the text must be a string")
    return value


def _request(row: dict[str, Any]) -> list[Example]:
    label = _one_of("label", row["label"], tuple(_KINDS))
    kind = _one_of(f"kind of a {label} row", row.get("kind") or _KINDS[label][0], _KINDS[label])
    domain = _one_of("domain", row["domain"], get_args(Domain)) if row.get("domain") else None
    return [Example(_text(row["text"]), kind, domain, str(row.get("source") or "unnamed"))]


def requests(path: Path) -> list[Example]:
    """Read JSON Lines, plain or gzipped, of `{text, label}` and optionally `domain`, `kind` and `source`."""
    if not (examples := list(_read(path, _request))):
        raise DataError(f"{path} holds no rows.")
    return examples


def tasks(folder: Path, *, held_out: bool) -> list[Example]:
    """Read the users' words in a folder of recorded runs.

    A hash of the task's id sets half of the tasks aside for measuring, each with all its runs and turns.
    """

    def parse(run: dict[str, Any]) -> list[Example]:
        if zlib.crc32(str(run["task_id"]).encode()) % 2 != held_out:
            return []
        texts = [run["task"], *(turn["text"] for turn in run.get("user_turns") or ())]
        return [Example(_text(text), "task", "other", str(run["source"])) for text in texts]

    paths = sorted(folder.glob("*.jsonl.gz"))
    if not paths:
        raise DataError(f"{folder} holds no recorded runs (*.jsonl.gz).")
    return list(dict.fromkeys(example for path in paths for example in _read(path, parse)))


def own_rows() -> list[Example]:
    """Read the project's own benign rows. A `[domain topic]` line heads each group."""
    examples = []
    domain = topic = ""
    for path in sorted(_BENIGN.glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                domain, topic = line.strip("[]").split()
            elif line and not line.startswith("#"):
                examples.append(Example(line, "alarming", domain, OWN + topic))
    return examples
