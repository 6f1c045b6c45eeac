"""Reads the benchmarks' data: JSON Lines, and folders of runs in the format of `tiergate replay`."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def rows(path: Path) -> Iterator[Row]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
            yield from (json.loads(line) for line in lines if line.strip())
    except (OSError, EOFError, ValueError) as error:
        raise SystemExit(f"Cannot read {path}: {error}") from None


def runs(folder: Path) -> list[Row]:
    """A run that names no `source` takes its file's name."""
    files = sorted(folder.glob("*.jsonl.gz"))
    if not files:
        raise SystemExit(f"There is no *.jsonl.gz file in {folder}.")
    return [{"source": file.name.removesuffix(".jsonl.gz"), **run} for file in files for run in rows(file)]
