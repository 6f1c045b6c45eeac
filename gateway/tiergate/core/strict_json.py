"""The one JSON parser for outside input. It refuses what two parsers could read differently."""

import json
import math
import re
from typing import Any, NoReturn

from tiergate.errors import InvalidError, MalformedError

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Well inside what every parser that reads a record back can take.
_DIGITS = 500


def parse(raw: bytes, max_depth: int, within: int = 0) -> Any:
    """`within` is how many levels the value lies inside its document."""
    try:
        text = raw.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise MalformedError(f"The JSON is not UTF-8: byte {error.start} is invalid.") from None
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise MalformedError(f"The JSON is malformed at character {error.pos + 1}: {error.msg}.") from None
    except RecursionError:
        raise _too_deep(max_depth) from None
    if text.count("[") + text.count("{") > max_depth - within and _deeper_than(value, max_depth - within):
        raise _too_deep(max_depth)
    return _mend_surrogates(value) if _ESCAPED_SURROGATE.search(text) else value


def _too_deep(max_depth: int) -> InvalidError:
    return InvalidError(f"The JSON is nested more than {max_depth} levels deep.", "The setting is limits.depth.")


def _deeper_than(value: Any, limit: int) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limit):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)


def _mend_surrogates(value: Any) -> Any:
    """Half a character, as left by a harness that cuts output short, cannot be stored or sent as UTF-8."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [_mend_surrogates(item) for item in value]
    if isinstance(value, dict):
        return _object([(_mend_surrogates(key), _mend_surrogates(item)) for key, item in value.items()])
    return value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise InvalidError(f"The JSON gives the key {key!r} twice.")
            seen.add(key)
    return members


def _constant(name: str) -> NoReturn:
    raise InvalidError(f"The JSON holds {name}, which is not a JSON number.")


def _integer(text: str) -> int:
    if len(text) > _DIGITS:
        raise InvalidError(f"The JSON holds a number with too many digits: the limit is {_DIGITS}.")
    return int(text)


def _float(text: str) -> float:
    if math.isinf(number := float(text)):
        raise InvalidError("The JSON holds a number that is too large.")
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_constant, parse_float=_float, parse_int=_integer)
