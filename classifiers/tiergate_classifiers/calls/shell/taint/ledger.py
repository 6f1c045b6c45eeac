"""The secrets that one command line handles, and which of them have got out.

Unknown text that holds a secret is one mark, which words, variables and pipes carry like any other text. The read
that it came from stays safe until the mark reaches the agent, a file or a program that may do anything with it.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.syntax import TooComplexError


class Secret(NamedTuple):
    name: str  # of the variable, or of the command that prints it; empty if there may be many values
    sources: tuple[PathUse, ...]  # none for a credential that the shell had already


class Ledger:
    def __init__(self) -> None:
        self.secrets: list[Secret] = []
        self.loaded = ""  # the marks of the env files that are in the environment
        self.traced = False  # the shell prints each command that it runs
        self.lent: frozenset[str] = frozenset()  # paths whose reading by the present program has a mark already
        self._exposed: set[PathUse] = set()

    def mark(self, secret: Secret, *, lines: bool = False) -> str:
        """Return the mark for the secret. `lines` says that the text is still `NAME=value` lines."""
        if secret not in self.secrets:
            if len(self.secrets) == marks.MOST_SECRETS:
                self._exposed.update(secret.sources)
                raise TooComplexError
            self.secrets.append(secret)
        return marks.secret(self.secrets.index(secret), lines)

    def within(self, text: str | None) -> list[Secret]:
        return [self.secrets[marks.secret_number(mark)] for mark in marks.secrets(text)]

    def named(self, text: str, name: str, *, lines: bool = False) -> str:
        """Return the mark for one variable out of the secrets in the text."""
        sources = dict.fromkeys(source for secret in self.within(text) for source in secret.sources)
        return self.mark(Secret(name, tuple(sources)), lines=lines)

    def load(self, text: str) -> None:
        self.loaded = marks.secrets(self.loaded + text)
        if self.traced:
            self.expose(text)

    def expose(self, text: str | None) -> None:
        if self.secrets:
            self._exposed.update(source for secret in self.within(text) for source in secret.sources)

    def reads(self, *, complete: bool) -> Iterable[PathUse]:
        """Nothing is safe in a command line that was not read to its end."""
        sources = dict.fromkeys([*(source for secret in self.secrets for source in secret.sources), *self._exposed])
        return (replace(use, safe=complete and use not in self._exposed) for use in sources)
