"""Notes that one call leaves for the run's later calls, such as what a script that it wrote would do."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Note = str  # its format is the business of the reader that leaves it; the empty note forgets


@dataclass(slots=True)
class Memory:
    """The readers do no I/O, so they only list the keys that they would like.

    The gateway looks those up, and if it has a note for any, has the call read again with them. Notes are kept
    only if the call is allowed, and are encrypted. A key starts with its subject: `script /repo/go.sh`.
    """

    known: Mapping[str, Note] = field(default_factory=dict)
    wanted: set[str] = field(default_factory=set)
    left: dict[str, Note] = field(default_factory=dict)

    def recall(self, key: str) -> Note:
        if key in self.left:
            return self.left[key]
        self.wanted.add(key)
        return self.known.get(key, "")

    def note(self, key: str, note: Note) -> None:
        self.left[key] = note
