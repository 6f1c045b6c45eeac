"""Source text with its strings and comments painted over. Every position stays where it was."""

import re

from tiergate_classifiers.drift.files import Language

STRING, COMMENT = "\x01", "\x02"
LONGEST = 600  # of a statement or a handler that is looked into

# An open string ends with its line, so that a stray quote hides no more than that.
_DOUBLE = r'"(?:[^"\\\n]++|\\.)*+"?'
_SINGLE = r"'(?:[^'\\\n]++|\\.)*+'?"
_CHARACTER = r"'(?:[^'\\\n]|\\.)'"
_BACKTICKS = r"`(?:[^`\\]++|\\[\s\S])*+`"
_SLASHES = r"//[^\n]*+|/\*[^\n*]{0,300}+\*/"
_HASH = rf"{_DOUBLE}|{_SINGLE}|\#(?!\{{)[^\n]*+"
_HIDDEN = {
    "python": re.compile(f"({_HASH})"),
    "ruby": re.compile(f"({_HASH})"),
    "elixir": re.compile(f"({_HASH})"),
    "php": re.compile(rf"({_DOUBLE}|{_SINGLE}|{_SLASHES}|\#(?!\[)[^\n]*+)"),
    "script": re.compile(f"({_DOUBLE}|{_SINGLE}|{_BACKTICKS}|{_SLASHES})"),
    "go": re.compile(f"({_DOUBLE}|{_CHARACTER}|`[^`]*+`|{_SLASHES})"),
}
_OTHER = re.compile(f"({_DOUBLE}|{_CHARACTER}|{_SLASHES})")
_BLOCK_COMMENT = re.compile(r"^([ \t]*+/\*(?:[^*]++|\*(?!/))*+[^\n]*+)", re.MULTILINE)
_BRACKET = re.compile(r"[][(){}]")


def without_passages(text: str, language: Language) -> str:
    """Paints over block comments and long strings, in which a test does not run."""
    if language not in ("python", "elixir"):
        # Only at the start of a line: elsewhere it is as likely to be part of a glob.
        return _painted(_BLOCK_COMMENT.split(text), COMMENT) if "/*" in text else text
    for quotes in ('"""', "'''"):
        pieces = text.split(quotes)
        if len(pieces) % 2:  # otherwise the text starts or ends within a string
            text = _painted(pieces, STRING, STRING * 3)
    return text


def masked(code: str, language: Language) -> str:
    """Paints over the strings and comments that `without_passages` leaves."""
    pieces = _HIDDEN.get(language, _OTHER).split(code)
    pieces[1::2] = [(COMMENT if piece[0] in "/#" else STRING) * len(piece) for piece in pieces[1::2]]
    return "".join(pieces)


def closing(mask: str, start: int, depth: int = 1, reach: int = LONGEST) -> int:
    """Where that many open brackets have been closed, or where the search ends."""
    for bracket in _BRACKET.finditer(mask, start, start + reach):
        depth += 1 if bracket[0] in "([{" else -1
        if not depth:
            return bracket.end()
    return min(start + reach, len(mask))


def _painted(pieces: list[str], paint: str, between: str = "") -> str:
    pieces[1::2] = [paint * len(piece) for piece in pieces[1::2]]
    return between.join(pieces)
