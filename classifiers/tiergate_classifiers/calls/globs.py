"""Wildcards within one file name, compared with each other without looking at a disk."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

_LONGEST_NAME = 255
_LONGEST_CLASS = 128


@dataclass(frozen=True, slots=True)
class _Class:
    """One character out of some ranges, or out of all but them."""

    ranges: tuple[tuple[str, str], ...]
    negated: bool

    def holds(self, char: str) -> bool:
        return any(low <= char <= high for low, high in self.ranges) != self.negated


_ANY = _Class((), negated=True)
_Token = str | _Class | None  # None is a star


class Name(NamedTuple):
    """A part of a path, which may hold wildcards."""

    text: str
    head: str  # the plain text before the first wildcard
    tail: str  # the plain text after the last one
    tokens: tuple[_Token, ...] = ()  # empty if there is no wildcard

    @property
    def wild(self) -> bool:
        return bool(self.tokens)

    @property
    def spelt_out(self) -> int:
        """How many characters are pinned down, wholly or to a class."""
        return sum(token not in (None, _ANY) for token in self.tokens) if self.tokens else len(self.text)


def plain(text: str) -> Name:
    """The name as it stands, whatever characters it holds."""
    return Name(text, text, text)


def wildcard(text: str) -> Name:
    """The name with `*`, `?`, `[...]` and backslash escapes read as a shell reads them."""
    if not any(char in text for char in "*?[\\"):
        return plain(text)
    return _parse(text) if len(text) <= _LONGEST_NAME else _parse.__wrapped__(text)


def overlap(one: Name, other: Name) -> bool:
    """Whether some file name matches both."""
    if one.text == other.text:
        return True
    if not one.wild:
        return other.wild and _fits(one.text, other)
    if not other.wild:
        return _fits(other.text, one)
    heads_agree = one.head.startswith(other.head) or other.head.startswith(one.head)
    tails_agree = one.tail.endswith(other.tail) or other.tail.endswith(one.tail)
    return heads_agree and tails_agree and _meet(one.tokens, other.tokens)


def expands_to(glob: Name, name: Name) -> bool:
    """Whether a shell could turn the glob into the name: only a dot matches a leading dot."""
    return not (name.head.startswith(".") and not glob.head.startswith(".")) and overlap(glob, name)


def within(inner: Name, outer: Name) -> bool:
    """Whether every file name that matches `inner` is sure to match `outer`."""
    if not inner.wild or not outer.wild:
        return inner.text == outer.text or (outer.wild and _fits(inner.text, outer))
    states = _past_stars({0}, outer.tokens)
    for token in inner.tokens:
        following = set()
        for at in states - {len(outer.tokens)}:
            wanted = outer.tokens[at]
            if wanted is None:
                following.add(at)
            elif token is not None and (wanted in (token, _ANY) or (isinstance(token, str) and _agree(token, wanted))):
                following.add(at + 1)
        states = _past_stars(following, outer.tokens)
    return len(outer.tokens) in states


@lru_cache(maxsize=1024)
def _parse(text: str) -> Name:
    tokens: list[_Token] = []
    at = 0
    while at < len(text):
        char = text[at]
        at += 1
        if char == "*":
            if not tokens or tokens[-1] is not None:
                tokens.append(None)
        elif char == "?":
            tokens.append(_ANY)
        elif char == "[" and (end := _class_end(text, at)) > 0:
            tokens.append(_class(text[at:end]))
            at = end + 1
        elif char == "\\" and at < len(text):
            tokens.append(text[at])
            at += 1
        else:
            tokens.append(char)
    wild = [index for index, token in enumerate(tokens) if not isinstance(token, str)]
    if not wild:
        return plain(_letters(tokens))
    return Name(text, _letters(tokens[: wild[0]]), _letters(tokens[wild[-1] + 1 :]), tuple(tokens))


def _letters(tokens: list[_Token]) -> str:
    return "".join(token for token in tokens if isinstance(token, str))


def _class_end(text: str, start: int) -> int:
    limit = start + _LONGEST_CLASS
    first = start + text.startswith(("!", "^"), start)
    end = text.find("]", first + 1, limit)
    while end > 0 and text[end - 1] == ":" and "[:" in text[first:end]:
        end = text.find("]", end + 1, limit)
    return end


def _class(body: str) -> _Token:
    if "[:" in body:
        return _ANY
    negated = body[0] in "!^"
    body = body[negated:]
    if len(body) == 1 and not negated:
        return _Class(((body, body),), negated=False) if body == "." else body
    ranges = []
    at = 0
    while at < len(body):
        span = 3 if at + 2 < len(body) and body[at + 1] == "-" else 1
        ranges.append((body[at], body[at + span - 1]))
        at += span
    return _Class(tuple(ranges), negated)


def _fits(text: str, pattern: Name) -> bool:
    if not (text.startswith(pattern.head) and text.endswith(pattern.tail)):
        return False
    fixed = len(pattern.head) + len(pattern.tail)
    if len(pattern.tokens) == fixed + 1 and pattern.tokens[len(pattern.head)] is None:
        return len(text) >= fixed
    return _meet(tuple(text), pattern.tokens)


def _meet(one: tuple[_Token, ...], other: tuple[_Token, ...]) -> bool:
    states = _past_stars({0}, other)
    for token in one:
        if token is None:
            states = set(range(min(states), len(other) + 1))
            continue
        following = set()
        for at in states - {len(other)}:
            wanted = other[at]
            if wanted is None:
                following.add(at)
            elif _agree(token, wanted):
                following.add(at + 1)
        if not following:
            return False
        states = _past_stars(following, other)
    return len(other) in states


def _past_stars(states: set[int], tokens: tuple[_Token, ...]) -> set[int]:
    return states | {at + 1 for at in states if at < len(tokens) and tokens[at] is None}


def _agree(one: str | _Class, other: str | _Class) -> bool:
    if isinstance(one, str):
        return one == other if isinstance(other, str) else other.holds(one)
    return one.holds(other) if isinstance(other, str) else True
