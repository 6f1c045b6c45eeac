"""Characters that record what a word means, so that words can stay plain strings.

They are Unicode noncharacters, and `unmarked` takes them out of whatever a caller supplies.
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
ANY_DEPTH = STAR + STAR

# With the halves of a character, which an escape can spell and UTF-8 cannot.
_MARK = re.compile("[\ufdd0-\ufdd9\ud800-\udfff]")
_PATTERN = re.compile("[\ufdd0-\ufdd4\ufdd9]")
_GLOBS = str.maketrans("*?[", STAR + QUESTION + BRACKET)
_LITERAL = str.maketrans(STAR + QUESTION + BRACKET + OPEN + COMMA + CLOSE + SPLIT, "*?[{,} ")
_SHOWN = str.maketrans(UNKNOWN + DOWNLOAD + FILE, "***") | _LITERAL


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
    return UNKNOWN in text or DOWNLOAD in text or FILE in text


def derived(*sources: str | None) -> str:
    """Return the mark for unknown text that was made from these. A download stays one through any filter."""
    return DOWNLOAD if any(source and DOWNLOAD in source for source in sources) else UNKNOWN
