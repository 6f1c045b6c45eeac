"""Read through one layer of percent-encoding and JSON escapes, keeping the way back to the original."""

import re
from bisect import bisect_right

from tiergate_classifiers.secrets.rules import Find

# Up to four backslashes, for JSON inside JSON.
PATTERN = rb'%[0-7][0-9A-Fa-f]|\\{1,4}(?:[nrt/"]|u00[0-7][0-9A-Fa-f])'

_ESCAPE = re.compile(PATTERN)
_CONTROLS = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}


def _byte(escape: re.Match[bytes]) -> bytes:
    body = escape.group().lstrip(b"\\")
    return _CONTROLS.get(body, body) if len(body) == 1 else bytes([int(body[-2:], 16)])


def unescape(data: bytes) -> bytes:
    return _ESCAPE.sub(_byte, data)


def locate(finds: list[Find], data: bytes) -> list[Find]:
    """Turn finds in `unescape(data)` into finds in `data`."""
    positions, shifts = [0], [0]
    for escape in _ESCAPE.finditer(data):
        shifts.append(shifts[-1] + len(escape.group()) - 1)
        positions.append(escape.end() - shifts[-1])

    def original(position: int) -> int:
        return position + shifts[bisect_right(positions, position) - 1]

    return [Find(original(start), original(end), kind) for start, end, kind in finds]
