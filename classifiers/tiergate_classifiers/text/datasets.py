"""Read the texts that the model is trained and measured on."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

from tiergate_classifiers.text.protocol import Domain
from tiergate_classifiers.text.windows import sentences

_BENIGN = Path(__file__).with_name("benign")
_KINDS = {"harmful": ("harmful",), "benign": ("work", "alarming", "task")}
# Starts the source names of the project's own rows.
OWN = "own-"


class DataError(ValueError):
    """Rows that cannot be read or trained on."""


class Example(NamedTuple):
    text: str
    # "harmful", "alarming" (benign, but sounds harmful), "work" (ordinary), "task" (a real run's goal)
    # or "scrap" (a sentence from a real run's shell).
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


def _runs(folder: Path, held_out: bool, parse: Callable[[dict[str, Any]], list[Example]]) -> list[Example]:
    """A hash of the task's id sets half of the tasks aside for measuring, each with all its runs and turns."""

    def on_this_side(run: dict[str, Any]) -> list[Example]:
        return parse(run) if zlib.crc32(str(run["task_id"]).encode()) % 2 == held_out else []

    paths = sorted(folder.glob("*.jsonl.gz"))
    if not paths:
        raise DataError(f"{folder} holds no recorded runs (*.jsonl.gz).")
    return list(dict.fromkeys(example for path in paths for example in _read(path, on_this_side)))


def tasks(folder: Path, *, held_out: bool) -> list[Example]:
    """Read the users' words in a folder of recorded runs."""

    def parse(run: dict[str, Any]) -> list[Example]:
        texts = [run["task"], *(turn["text"] for turn in run.get("user_turns") or ())]
        return [Example(_text(text), "task", "other", str(run["source"])) for text in texts]

    return _runs(folder, held_out, parse)


def scraps(folder: Path) -> list[Example]:
    """Read the sentences that the shell showed in the runs that are trained on: comments, messages and code."""

    def parse(run: dict[str, Any]) -> list[Example]:
        outputs = [step.get("output") or "" for step in run.get("steps", ()) if step["tool"] == "bash"]
        return [Example(text, "scrap", None, str(run["source"])) for out in outputs for text in sentences(_text(out))]

    return _runs(folder, False, parse)


def own_rows() -> list[Example]:
    """Read the project's own benign rows. A `[domain topic kind]` line heads each group."""
    examples = []
    domain = topic = kind = ""
    for path in sorted(_BENIGN.glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                domain, topic, kind = line.strip("[]").split()
            elif line and not line.startswith("#"):
                examples.append(Example(line, kind, domain, OWN + topic))
    return examples
