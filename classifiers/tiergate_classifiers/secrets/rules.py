"""The shape shared by every way of finding a secret.

Rules read bytes: RE2's wrapper is several times slower on `str`, and refuses lone surrogates.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import re2

Match: TypeAlias = Any  # re2 ships no types

OPTIONS = re2.Options()
OPTIONS.encoding = re2.Options.Encoding.LATIN1


class Find(NamedTuple):
    start: int
    end: int
    kind: str


class Rule:
    """A pattern, and a function that says which parts of a match are secret."""

    def __init__(self, pattern: str, read: Callable[[Match], Iterable[Find]]) -> None:
        self.pattern = pattern.encode()
        self._regex = re2.compile(self.pattern, OPTIONS)
        self._read = read

    def find(self, data: bytes) -> list[Find]:
        return [find for match in self._regex.finditer(data) for find in self._read(match)]
