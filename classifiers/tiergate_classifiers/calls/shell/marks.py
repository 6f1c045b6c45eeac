"""Characters that record what a word means, so that words can stay plain strings.

They are Unicode noncharacters and private-use characters, and `unmarked` takes them out of whatever a caller supplies.
"""

import re

UNKNOWN = "\ufdd0"  # text that cannot be worked out
DOWNLOAD = "\ufdd1"  # unknown text that came from the network
STAR = "\ufdd2"  # an unquoted `*`, or a part of a name that is made up at run time, such as a date
QUESTION = "\ufdd3"
BRACKET = "\ufdd4"
OPEN = "\ufdd5"  # unquoted `{`, `,` and `}`
COMMA = "\ufdd6"
CLOSE = "\ufdd7"
SPLIT = "\ufdd8"  # the border between two fields, or two elements of an array
FILE = "\ufdd9"  # unknown text that is the content of a file redirected to a program
INHERITED = "\ufdda"  # the value of a variable on a branch that has not set it
ANY_DEPTH = STAR + STAR

# Unknown text that holds a secret. Each secret has two marks: the second is for whole `NAME=value` lines.
MOST_SECRETS = 240
_FIRST_SECRET = 0x10FE00
_SECRETS = "".join(chr(_FIRST_SECRET + offset) for offset in range(2 * MOST_SECRETS))
_SECRET_RANGE = f"{_SECRETS[0]}-{_SECRETS[-1]}"
SECRET_CLASS = f"[{_SECRET_RANGE}]"
_SECRET = re.compile(SECRET_CLASS)
_LINES = re.compile(rf"(?:\s*+(?:export )?[{_SECRETS[1::2]}])++\s*")
_AS_VALUES = str.maketrans(_SECRETS[1::2], _SECRETS[::2])

# With the halves of a character, which an escape can spell and UTF-8 cannot.
_MARK = re.compile(f"[\ufdd0-\ufdda\ud800-\udfff{_SECRET_RANGE}]")
_PATTERN = re.compile(f"[\ufdd0-\ufdd4\ufdd9\ufdda{_SECRET_RANGE}]")
ANY_UNKNOWN = f"[{UNKNOWN}{DOWNLOAD}{FILE}{INHERITED}{_SECRET_RANGE}]"
_UNKNOWN = re.compile(ANY_UNKNOWN)
_GLOBS = str.maketrans("*?[", STAR + QUESTION + BRACKET)
_LITERAL = str.maketrans(STAR + QUESTION + BRACKET + OPEN + COMMA + CLOSE + SPLIT, "*?[{,} ")
_SHOWN = dict.fromkeys(map(ord, UNKNOWN + DOWNLOAD + FILE + INHERITED + _SECRETS), ord("*")) | _LITERAL


def unmarked(text: str) -> str:
    return text if text.isascii() else _MARK.sub("\ufffd", text)


def shown(text: str) -> str:
    """Return the text as a person would write it, with `*` for what is not known."""
    return text if text.isascii() else text.translate(_SHOWN)


def literal(text: str) -> str:
    """Return the text as if it had been quoted. What is unknown stays so."""
    return text if text.isascii() else text.translate(_LITERAL)


def as_pattern(text: str) -> str:
    return text.translate(_GLOBS)


def is_pattern(text: str) -> bool:
    return not text.isascii() and _PATTERN.search(text) is not None


def is_unknown(text: str) -> bool:
    return not text.isascii() and _UNKNOWN.search(text) is not None


def derived(*sources: str | None) -> str:
    """Return the mark for unknown text that was made from these. A download stays one through any filter."""
    return DOWNLOAD if any(source and DOWNLOAD in source for source in sources) else UNKNOWN


def secret(number: int, lines: bool) -> str:
    return _SECRETS[2 * number + lines]


def secret_number(mark: str) -> int:
    return (ord(mark) - _FIRST_SECRET) // 2


def secrets(text: str | None) -> str:
    """Return the marks of the secrets in the text, each once."""
    return "" if not text or text.isascii() else "".join(dict.fromkeys(_SECRET.findall(text)))


def values_of(text: str) -> str:
    """Return the marks for what is left of the text's secrets once it has been rewritten."""
    return secrets(text).translate(_AS_VALUES)


def is_lines(text: str) -> bool:
    """Whether the text is lines of an env file, and nothing else."""
    return not text.isascii() and _LINES.fullmatch(text) is not None


def without_secrets(text: str) -> str:
    return text if text.isascii() else _SECRET.sub("", text)


def cleaned(text: str, keep: str = "") -> str:
    """Return the text with its secrets, but for those in `keep`, as plain unknown text."""
    return text if text.isascii() else _SECRET.sub(lambda mark: mark[0] if mark[0] in keep else UNKNOWN, text)


def missing(wanted: str, text: str) -> str:
    """Return the marks of the secrets in `wanted` that the text lacks."""
    return "".join(mark for mark in secrets(wanted) if mark not in text)
