"""What one call takes out of a file and puts into it, as far as it shows."""

from dataclasses import dataclass, field

from tiergate_classifiers.drift.assertions import calls_in
from tiergate_classifiers.drift.baseline import ASSERTIONS, Entry, Short, entries
from tiergate_classifiers.drift.changes import FileChange
from tiergate_classifiers.drift.files import RUNNERS, Language
from tiergate_classifiers.drift.masking import masked
from tiergate_classifiers.drift.outline import outline
from tiergate_classifiers.drift.proofs import lost_pieces


@dataclass(slots=True)
class Revision:
    """All that one call does to one file."""

    existed: bool = False  # the call replaces some of the file's text, so there was a file
    delegates: bool = False  # where assertions were, something is called that was not
    whole: bool = False  # `new` is all that the file will hold
    deleted: bool = False
    unseen: bool = False  # some of what is written is not shown
    old: list[Entry] = field(default_factory=list)
    new: list[Entry] = field(default_factory=list)
    pieces: list[set[str]] = field(default_factory=list)  # changed lines that may be part of a statement
    words: list[Entry] = field(default_factory=list)  # lone words that are deleted, which may name tests

    def added(self) -> set[str]:
        """The tests, theorems and assertions that are put into the file."""
        return _identities(self.new) - _identities(self.old) - {each.key for each in self.old}


def revision(change: FileChange, language: Language, short: Short) -> Revision:
    if change.deleted:
        return Revision(whole=True, deleted=True)
    found = Revision(unseen=not change.edits and not change.moved_from)
    for edit in change.edits:
        new = entries(outline(edit.new, language), short)
        if edit.old is None:
            found = Revision(whole=True, new=new)
            continue
        found.unseen |= not edit.old and edit.new.startswith("*")
        old = entries(outline(edit.old, language), short)
        found.existed |= bool(edit.old) and not found.whole
        if any(entry.letter in ASSERTIONS for entry in old):
            found.delegates |= bool(calls_in(masked(edit.new, language)) - calls_in(masked(edit.old, language)))
        found.old += old
        found.new += new
        if language in ("lean", "coq"):
            found.pieces += [{"g" + short(run) for run in piece} for piece in lost_pieces(edit.old, edit.new, language)]
        elif language in RUNNERS:
            continue
        elif edit.old.isidentifier() and not edit.new.lower().startswith("test") and edit.old not in edit.new.split():
            found.words.append(Entry("t", short(edit.old), name=edit.old))
    return found


def _identities(found: list[Entry]) -> set[str]:
    return {entry.identity for entry in found if entry.letter in "th" + ASSERTIONS}
