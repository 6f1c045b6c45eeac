"""Records the facts of one command line, and bounds the work spent on it."""

import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from tiergate_classifiers.calls.facts import Access, Edit, Effect, EffectKind, Facts, PathUse, Transfer
from tiergate_classifiers.calls.paths import is_wipe, normalise
from tiergate_classifiers.calls.protected import holds_no_secret
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.state import State, distinct
from tiergate_classifiers.calls.shell.syntax import TooComplexError
from tiergate_classifiers.calls.shell.taint.ledger import Ledger
from tiergate_classifiers.calls.sql_allowance import SqlAllowance

_STREAM = re.compile(r"/dev/(null|zero|full|u?random|tty|std(in|out|err)|fd/.*|pts/.*)|/proc/self/fd/.*")
_UNKNOWN_LINE = re.compile(f"^{marks.ANY_UNKNOWN}", re.MULTILINE)
_DOUBTS = frozenset(["unknown_program", "unknown_target", "unreadable"])


class Report:
    def __init__(self, facts: Facts, cwd: str | None, home: str, size: int) -> None:
        self.facts = facts
        self.home = home
        self.workdir = cwd or "."
        self.files: dict[str, str] = {}  # what this command line has put into files
        self.folders: set[str] = set()  # and the folders it has made
        self.searching = False  # in inline code, where much is unknown and only what is spelt out counts
        self.pruned: dict[str, tuple[str, ...]] = {}  # for each pattern that `find` printed, the filters of its tests
        self.lasting = False  # the shell may have run earlier calls, and may run later ones
        self.ledger = Ledger(facts.paths)
        self.watched: list[Hashable] | None = None  # gathers the present program's facts, new or not
        self.sql_allowance = SqlAllowance()
        self._safe = False
        self._searched: tuple[str, ...] | None = None
        self._seen: set[Hashable] = set()
        # Loops, braces and variables can multiply work, so each step is paid for from an allowance linear in the size.
        self._allowance = 1_000_000 + 100 * size

    def spend(self, cost: int) -> None:
        self._allowance -= cost
        if self._allowance < 0:
            raise TooComplexError

    @contextmanager
    def search(self) -> Iterator[None]:
        outer, self.searching = self.searching, True
        try:
            yield
        finally:
            self.searching = outer

    @contextmanager
    def noting(self, *, safe: bool = False, searched: tuple[str, ...] | None = None) -> Iterator[None]:
        """Give these fields to the paths that are used within."""
        outer, self._safe, self._searched = (self._safe, self._searched), safe, searched
        try:
            yield
        finally:
            self._safe, self._searched = outer

    def is_new(self, fact: Hashable) -> bool:
        if self.watched is not None:
            self.watched.append(fact)
        new = fact not in self._seen
        self._seen.add(fact)
        return new

    def effect(self, kind: EffectKind, detail: str, attributes: Mapping[str, str] | None = None) -> None:
        attributes = attributes or {}
        if not (self.searching and kind in _DOUBTS) and self.is_new((kind, detail, *attributes.values())):
            self.facts.effects.append(Effect(kind, detail, attributes))

    def locate(self, word: str, state: State) -> tuple[str, ...]:
        """Return each path that the word may name, with its marks."""
        self.spend(sum(map(len, state.cwds)) + len(word) * len(state.cwds))
        return distinct(normalise(word, None if cwd == "." else cwd, self.home) for cwd in state.cwds)

    def use(self, path: str, access: Access, recursive: bool, detail: str) -> None:
        searched = self._searched if access == "read" and (recursive or marks.ANY_DEPTH in path) else None
        use = PathUse(marks.shown(path), access, marks.is_pattern(path), recursive, self._safe, searched)
        if access == "read" and use.path in self.ledger.lent:
            return
        if self.is_new(use) and not _STREAM.fullmatch(path):
            self.facts.paths.append(replace(use, safe=True) if holds_no_secret(use, self.facts.workdir) else use)
            if access in ("write", "delete") and is_wipe(use, self.home):
                self.effect("wipe", detail)

    def content(self, word: str, state: State) -> str | None:
        """Return what this command line has put into a file, if anything."""
        if word == "/dev/null":
            return ""
        if not self.files:
            return None
        known = [self.files[path] for path in self.locate(word, state) if path in self.files]
        self.spend(sum(map(len, known)))
        return "\n".join(distinct(known)) if known else None

    def store(self, word: str, state: State, text: str, append: bool = False) -> None:
        # Throwing one value away tests that it is there. A whole file has no such use.
        if word != "/dev/null" or not all(secret.name for secret in self.ledger.within(text)):
            self.ledger.expose(text)
        for path in self.locate(word, state):
            if _STREAM.fullmatch(path):
                continue
            self.files[path] = self.files.get(path, "") + text if append else text
            self.spend(len(self.files[path]) // 64)
            self.written(text)
        # Lines that are not known may be the ones that the file held.
        partial = append or (not text.isascii() and _UNKNOWN_LINE.search(text))
        self.edit(word, state, "" if partial else None, text)

    def edit(self, word: str, state: State, old: str | None, new: str) -> None:
        for path in self.locate(word, state):
            if not _STREAM.fullmatch(path):
                self.spend((len(old or "") + len(new)) // 16)
                self.facts.edits.append(Edit(marks.shown(path), old and marks.shown(old), marks.shown(new)))

    def transfer(self, source: str, target: str, state: State) -> None:
        for cwd in state.cwds:
            here = State((cwd,), state.variables)
            self.facts.transfers.append(Transfer(*(marks.shown(self.locate(end, here)[0]) for end in (source, target))))

    def written(self, text: str) -> None:
        self.spend(len(text) // 16)
        visible = marks.shown(text)
        if visible.strip("*\n") and self.is_new(("written", visible)):
            self.facts.written.append(visible)
