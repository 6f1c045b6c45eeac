"""Each limit of the JSON parser passes exactly, and fails one beyond."""

import sys

import pytest

from tiergate.core.strict_json import parse
from tiergate.errors import InvalidError, MalformedError

DIGITS = 500


@pytest.mark.parametrize("limit", [4, 64, 200])
@pytest.mark.parametrize(("opening", "closing"), [(b"[", b"]"), (b'{"a":', b"}"), (b'[[],"[",', b"]")])
def test_depth(limit, opening, closing):
    def nested(levels):
        return opening * (levels - 1) + b"[]" + closing * (levels - 1)

    assert parse(nested(limit), limit)
    with pytest.raises(InvalidError, match=rf"more than {limit} levels deep.*limits\.depth"):
        parse(nested(limit + 1), limit)


ACCEPTED = {
    "a byte-order mark": (b"\xef\xbb\xbf{}", {}),
    "a Windows line end": (b"[1]\r\n", [1]),
    "wide but shallow": (b"[" + b"[]," * 99 + b"[]]", [[]] * 100),
    "one key in two objects": (b'[{"a":1},{"a":2}]', [{"a": 1}, {"a": 2}]),
    "the largest float": (b"1.7976931348623157e308", sys.float_info.max),
    "an integer beyond a float's precision": (b"9007199254740993", 2**53 + 1),
    "the longest integer": (b"9" * DIGITS, 10**DIGITS - 1),
    "an escaped pair": (b'"\\ud83e\\uddee"', "\U0001f9ee"),
    "half a pair": (b'{"\\ud83e":["a\\uddee"]}', {"\ufffd": ["a\ufffd"]}),
}


@pytest.mark.parametrize(("raw", "value"), ACCEPTED.values(), ids=ACCEPTED)
def test_accepted(raw, value):
    assert parse(raw, 4) == value


REFUSED = {
    "a key twice": (b'[{"a":1,"a":1}]', InvalidError, "the key 'a' twice"),
    "once escaped": (b'{"a":1,"\\u0061":2}', InvalidError, "the key 'a' twice"),
    "two keys that mend alike": (b'{"\\ud83e":1,"\\ud83f":2}', InvalidError, "twice"),
    "NaN": (b"[NaN]", InvalidError, "holds NaN"),
    "infinity": (b"[-Infinity]", InvalidError, "holds -Infinity"),
    "beyond the largest float": (b"1.7976931348623159e308", InvalidError, "too large"),
    "one digit more": (b"9" * (DIGITS + 1), InvalidError, "too many digits"),
    "deeper than the stack": (b"[" * 100_000, InvalidError, "levels deep"),
    "nothing": (b"", MalformedError, "character 1"),
    "a trailing comma": (b"[1,]", MalformedError, "malformed at character"),
    "two values": (b"{} {}", MalformedError, "character 4"),
    "a raw line break": (b'"a\nb"', MalformedError, "character 3"),
    "another encoding": ('"é"'.encode("latin-1"), MalformedError, "byte 1 is invalid"),
    "UTF-16": ("{}".encode("utf-16"), MalformedError, "not UTF-8"),
}


@pytest.mark.parametrize(("raw", "error", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(raw, error, message):
    with pytest.raises(error, match=message):
        parse(raw, 4)
