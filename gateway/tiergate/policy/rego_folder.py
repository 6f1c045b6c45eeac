"""A team's folder of Rego, read into memory. OPA is given this copy, so the digest is of exactly what it runs."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self

from tiergate.config.setup import Setup
from tiergate.errors import SetupError

_LOADED = (".rego", ".json", ".yaml", ".yml")
_MOST_ENTRIES = 10_000
_MOST_BYTES = 64 * 2**20
_OWN_FOLDER = "Give the rules a folder of their own in policy.dir."


@dataclass(frozen=True)
class Rules:
    folder: Path
    digest: str
    files: Mapping[Path, bytes] = field(compare=False, repr=False)

    @classmethod
    def read(cls, setup: Setup) -> Self | None:
        if (folder := setup.rego) is None:
            return None
        files, digest, room = dict[Path, bytes](), sha256(), _MOST_BYTES
        for path in listed(setup):
            content = files[path] = _content(path, room + 1)
            if (room := room - len(content)) < 0:
                raise SetupError(f"{folder} holds over {_MOST_BYTES // 2**20} MiB of rules and data.", _OWN_FOLDER)
            digest.update(os.fsencode(path.relative_to(folder)) + b"\0" + sha256(content).digest())
        if not any(path.suffix == ".rego" for path in files):
            raise SetupError(f"{folder} holds no .rego file but tests.", "Add your rules, or remove policy.dir.")
        return cls(folder, digest.hexdigest()[:32], files)

    def write(self, to: Path) -> None:
        for path, content in self.files.items():
            copy = to / path.relative_to(self.folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)


def listed(setup: Setup) -> list[Path]:
    """What OPA would load from the folder, but for tests, hidden files and the gateway's own."""
    if setup.rego is None:
        return []
    own, found = {os.path.realpath(path) for path in (setup.file, setup.data) if path}, []
    try:
        for count, path in enumerate(_walk(setup.rego, own)):
            if count == _MOST_ENTRIES:
                raise SetupError(f"{setup.rego} holds over {_MOST_ENTRIES} files.", _OWN_FOLDER)
            if path.suffix in _LOADED and not path.name.endswith("_test.rego") and not path.is_dir():
                found.append(path)
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename} (policy.dir): {error.strerror}.") from None
    return found


def _walk(folder: Path, passed_over: set[str]) -> Iterator[Path]:
    """Links are followed, since a ConfigMap's files are all links. Its hidden folders hold the same files again."""
    passed_over = passed_over | {os.path.realpath(folder)}
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and os.path.realpath(path) not in passed_over:
            path.stat()  # a link that leads nowhere may stand for a whole folder of rules
            yield path
            if path.is_dir():
                yield from _walk(path, passed_over)


def _content(path: Path, most: int) -> bytes:
    try:
        if not path.is_file():
            raise SetupError(f"{path} is not a regular file.")
        with path.open("rb") as file:
            content = file.read(most)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    # OPA takes an empty data file for no data, and the rules that read it would silently stop applying.
    if not content.strip():
        raise SetupError(f"{path} is empty.", "Fill it or delete it.")
    return content
