"""Keeps, for each script that a run writes, what running it would do."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from tiergate_classifiers.calls.facts import Edit, Facts
from tiergate_classifiers.calls.scripts.kinds import CODE_KINDS, LONGEST_SCRIPT, TASK_KINDS, Kind, kind_of, may_matter
from tiergate_classifiers.calls.scripts.names import script_act, task_act
from tiergate_classifiers.calls.scripts.summary import Summary, doubt, from_note, to_note
from tiergate_classifiers.calls.shell import marks

if TYPE_CHECKING:
    from tiergate_classifiers.calls.scripts.drafting import Drafter

_LONGEST_TWEAK = 80  # an edit of a line or less may be within a command or a path
_MOST_COPIES = 8  # of a copy of a copy, within one call


def key_of(path: str) -> str:
    return f"script {path}"


class Notebook:
    """The scripts as they stand after the edits and copies that a call has shown so far."""

    def __init__(self, facts: Facts, workdir: str | None, home: str) -> None:
        self._facts = facts
        self._workdir = workdir
        self._home = home
        self._edits: dict[str, list[Edit]] = {}
        self._sources: dict[str, list[str]] = {}
        self._notes: dict[str, str] = {}
        for edit in facts.edits:
            self._edits.setdefault(edit.path, []).append(edit)
        for transfer in facts.transfers:
            self._sources.setdefault(transfer.target, []).append(transfer.source)

    @property
    def spent(self) -> int:
        return self._drafter.spent if "_drafter" in vars(self) else 0

    def is_revised(self, path: str) -> bool:
        """Whether the call has changed the file in a way that leaves its whole text unknown."""
        return path in self._sources or any(edit.old is not None for edit in self._edits.get(path, ())[-1:])

    def is_changed(self, path: str) -> bool:
        return path in self._sources or path in self._edits

    def leave_notes(self) -> None:
        memory = self._facts.memory
        for path in {**self._edits, **self._sources}:
            if (kind := self._kind(path)) is not None and not self._is_untouched(path, kind):
                # Most files leave nothing. To store that is cheaper than to look for a note that is to be forgotten.
                memory.note(key_of(path), self.note(path))

    def note(self, path: str, depth: int = 0) -> str:
        if not self.is_changed(path):
            return self._stored(path)
        if path not in self._notes:
            self._notes[path] = ""  # for files that are copied onto each other
            self._notes[path] = self._revised(path, depth)
        return self._notes[path]

    def _is_untouched(self, path: str, kind: Kind) -> bool:
        """Most edits of source code cannot change its note, which then need not be looked up."""
        if kind not in CODE_KINDS or path in self._sources:
            return False
        return all(
            edit.old is not None
            and not 0 < len(edit.old) <= _LONGEST_TWEAK
            and not may_matter(kind, edit.new)
            and "dry" not in edit.old
            for edit in self._edits[path]
        )

    def _stored(self, path: str) -> str:
        return self._facts.memory.recall(key_of(path))

    def _kind(self, path: str) -> Kind | None:
        whole = next((edit.new for edit in reversed(self._edits.get(path, ())) if edit.old is None), "")
        kinds = (kind_of(each) for each in self._sources.get(path, ()))
        return kind_of(path, whole) or next(filter(None, kinds), None)

    def _revised(self, path: str, depth: int) -> str:
        kind, edits = self._kind(path), self._edits.get(path, [])
        if kind is None:
            return ""
        start = max((at for at, edit in enumerate(edits) if edit.old is None), default=-1)
        try:
            summary = self._whole(path, kind, edits[start].new) if start >= 0 else self._earlier(path, kind)
            # The order of a copy and a write is not known, so both count.
            for source in self._sources.get(path, ()):
                summary.add(from_note(self.note(source, depth + 1)) if depth < _MOST_COPIES else doubt("a copy"))
            for part in summary.parts.values() if path in self._sources else ():
                part.whole = False
            self._revise(summary, kind, edits[start + 1 :])
        except Exception:  # writing a script is never held, so the fault waits until it is run
            summary = doubt("a script that is too complex to read")
        return to_note(_pruned(summary, path, kind))

    def _earlier(self, path: str, kind: Kind) -> Summary:
        supplied = self._facts.scripts.get(path)
        return from_note(self._stored(path)) if supplied is None else self._whole(path, kind, supplied)

    def _whole(self, path: str, kind: Kind, text: str) -> Summary:
        if not may_matter(kind, text) and not script_act(path):
            return Summary()
        if len(text) > LONGEST_SCRIPT and kind != "sql":
            return doubt("a script that is too long to read")
        return self._drafter.summary(kind, marks.unmarked(text).replace("\r\n", "\n"))

    def _revise(self, summary: Summary, kind: Kind, edits: Iterable[Edit]) -> None:
        for edit in edits:
            if summary.parts or kind not in CODE_KINDS or may_matter(kind, edit.new):
                from tiergate_classifiers.calls.scripts.revisions import revise

                revise(summary, kind, marks.unmarked(edit.old or ""), marks.unmarked(edit.new), self._drafter)

    @cached_property
    def _drafter(self) -> "Drafter":
        # Imported here: it needs the shell reader, which needs this module.
        from tiergate_classifiers.calls.scripts.drafting import Drafter

        size = sum(len(edit.new) + len(edit.old or "") for edit in self._facts.edits)
        return Drafter(self._workdir, self._home, size + sum(map(len, self._facts.scripts.values())))


def _pruned(summary: Summary, path: str, kind: Kind) -> Summary:
    """A part that does nothing is kept only where it overrides a name, or another part that does something."""
    parts = summary.parts
    if kind in TASK_KINDS:
        summary.parts = {name: part for name, part in parts.items() if not part.is_idle or task_act(name)}
        vague = {name for name, part in parts.items() if not part.whole}
        for part in summary.parts.values():
            part.whole &= vague.isdisjoint(part.needs)
    elif all(part.is_idle for part in parts.values()) and not script_act(path):
        summary.parts = {}
    return summary
