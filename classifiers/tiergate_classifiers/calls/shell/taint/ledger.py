"""The secrets that one command line handles, and which of them have got out.

Unknown text that holds a secret is one mark, which words, variables and pipes carry like any other text. The read
that it came from stays safe until the mark reaches the agent, a file or a program that may do anything with it.
"""

from dataclasses import replace
from typing import NamedTuple

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.syntax import TooComplexError

_MOST_FILES = 64


class Secret(NamedTuple):
    name: str  # of the variable, or of the command that prints it; empty if there may be many values
    sources: tuple[PathUse, ...]  # none for a credential that the shell had already


class Ledger:
    def __init__(self, paths: list[PathUse]) -> None:
        self.secrets: list[Secret] = []
        self.loaded = ""  # the marks of the env files that are in the environment
        self.contained = ""  # and of those that were given to a container
        self.traced = False  # the shell prints each command that it runs
        self.lent: frozenset[str] = frozenset()  # paths whose reading by the present program has a mark already
        self._paths = paths
        self._reads: set[PathUse] = set()
        self._exposed: set[PathUse] = set()

    def mark(self, secret: Secret, *, lines: bool = False) -> str:
        """Return the mark for the secret. `lines` says that the text is still `NAME=value` lines."""
        if secret not in self.secrets:
            # A copy, so that the same read by another command is not taken for this one.
            reads = [replace(use) for use in dict.fromkeys(secret.sources) if use not in self._reads]
            self._reads.update(reads)
            self._paths += reads
            if len(self.secrets) == marks.MOST_SECRETS or len(self._reads) > _MOST_FILES:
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

    def settle(self) -> None:
        """Make the reads safe that have not got out. Only a command line that was read to its end gets here."""
        kept = {id(use) for use in self._reads if use not in self._exposed}
        self._paths[:] = [replace(use, safe=True) if id(use) in kept else use for use in self._paths]
