"""Reading the files that commands are given."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from tiergate.cli.terminal import console
from tiergate.errors import InvalidError

_GZIP = b"\x1f\x8b"
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def shown(name: str) -> str:
    return "standard input" if name == "-" else name


def text(path: Path) -> str:
    with lines(str(path), None) as read:
        return b"".join(read).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def write(path: Path, content: str) -> None:
    try:
        path.write_text(content, encoding="utf-8")
    except OSError as error:
        raise InvalidError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def lines(name: str, doing: str | None) -> Iterator[Iterator[bytes]]:
    """The lines, in UTF-8, of a file or of standard input, gzipped or not. A terminal shows progress."""
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if name == "-" else stack.enter_context(Path(name).open("rb"))
        except OSError as error:
            raise InvalidError(f"Cannot read {name}: {error.strerror}.") from None
        columns = (TextColumn(doing or ""), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
        progress = Progress(
            *columns,
            console=console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            disable=not (doing and sys.stderr.isatty()),
        )
        yield _read(name, raw, stack.enter_context(progress))


def _read(name: str, raw: IO[bytes], progress: Progress) -> Iterator[bytes]:
    size = Path(name).stat().st_size if name != "-" and raw.seekable() else None
    task, number = progress.add_task("", total=size), 0
    try:
        for line in _decoded(raw):
            number += 1
            if size and not progress.disable:
                progress.update(task, completed=raw.tell())
            yield line
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        cause = "it is not valid UTF-16" if isinstance(error, UnicodeError) else str(error).rstrip(".")
        raise InvalidError(f"Cannot read {shown(name)} after line {number}: {cause}.") from None


def _decoded(raw: IO[bytes]) -> Iterator[bytes]:
    stream: io.BufferedReader | gzip.GzipFile = raw  # type: ignore[assignment]
    if stream.peek(2)[:2] == _GZIP:
        stream = gzip.GzipFile(fileobj=raw)
    if stream.peek(2)[:2] in _UTF16:
        # What PowerShell's `>` writes.
        return (line.encode() for line in io.TextIOWrapper(stream, "utf-16"))
    return iter(stream)
