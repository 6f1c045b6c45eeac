"""Reads server-sent events as they arrive."""

import re
from codecs import BOM_UTF8
from collections.abc import AsyncIterable, AsyncIterator
from typing import NamedTuple

from tiergate.backends.webhook import too_long

_LINE_END = re.compile(rb"\r\n|\r|\n")
# A client skips one, and would find a field that was not read here.
_BYTE_ORDER_MARKS = re.compile(rb"\A(?:\xef\xbb\xbf)++")


class Event(NamedTuple):
    lines: list[bytes]

    def values(self, field: bytes) -> list[bytes]:
        parts = (line.partition(b":") for line in self.lines)
        return [value.removeprefix(b" ") for name, _, value in parts if name == field]

    @property
    def data(self) -> bytes:
        return b"\n".join(self.values(b"data"))

    def frame(self, *without: bytes) -> bytes:
        kept = [line + b"\n" for line in self.lines if line.partition(b":")[0] not in without]
        return b"".join(kept) + b"\n" if kept else b""


async def events(chunks: AsyncIterable[bytes], limit: int, setting: str = "body") -> AsyncIterator[Event]:
    """An event that the stream cuts short is dropped."""
    lines: list[bytes] = []
    line, size, after_return = bytearray(), 0, False
    async for chunk in chunks:
        *ended, rest = _LINE_END.split(chunk.removeprefix(b"\n") if after_return else chunk)
        after_return = chunk.endswith(b"\r") if chunk else after_return
        for piece in ended:
            line += piece
            if (size := size + len(line)) > limit:
                raise too_long(limit, setting)
            if bare := _BYTE_ORDER_MARKS.sub(b"", line) if line.startswith(BOM_UTF8) else bytes(line):
                lines.append(bare)
            elif lines:
                yield Event(lines)
                lines, size = [], 0
            line.clear()
        line += rest
        if size + len(line) > limit:
            raise too_long(limit, setting)
