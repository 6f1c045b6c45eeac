"""Reading JSON that may have any shape, and writing events."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from msgspec.json import encode

from tiergate.backends.webhook import NoReplyError
from tiergate_classifiers.calls.names import fold_key

Json = dict[str, Any]


def member(value: object, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def objects(value: object) -> list[Json]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def count(value: object) -> int | None:
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 2**40:
        return int(value)
    return None


def frame(data: Json, name: str = "") -> bytes:
    return (b"event: %s\n" % name.encode() if name else b"") + b"data: %s\n\n" % encode(data)


def malformed(what: str) -> NoReplyError:
    return NoReplyError(f"it is malformed: {what}", reached=True)


class Spellings:
    """Keys that the gateway reads. Some parsers ignore case, and would take another spelling for the key itself."""

    def __init__(self, names: str) -> None:
        self._names = frozenset(names.split())
        self._meant = {fold_key(name): name for name in self._names}

    def other(self, keys: Iterable[str]) -> str | None:
        """The key of which one of these is another spelling."""
        unknown = (key[:64] for key in keys if key not in self._names)
        return next(filter(None, (self._meant.get(_folded(key)) for key in unknown)), None)


@lru_cache(maxsize=1024)
def _folded(key: str) -> str:
    # Parsers written in C end a key at a NUL.
    return fold_key(key.partition("\0")[0])


_IN_A_REPLY = Spellings(
    "choices message delta tool_calls function_call function custom name arguments input index type content"
    " content_block partial_json output item response output_index action operation"
)


def plain(value: object, what: str) -> Json:
    """A part of a reply, which every client will read as the gateway does."""
    if not isinstance(value, dict):
        raise malformed(f"{what} is not an object")
    if meant := _IN_A_REPLY.other(value):
        raise malformed(f"{what} has another spelling of {meant}")
    return value


def each_plain(value: object, what: str) -> list[Json]:
    if not isinstance(value, list | None):
        raise malformed(f"{what} is not a list")
    return [plain(one, f"a part of {what}") for one in value or ()]


def position(value: object) -> int:
    if type(value) is not int or value < 0:
        raise malformed("an index is missing, or is not a count")
    return value
