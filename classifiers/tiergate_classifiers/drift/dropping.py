"""What a change keeps a pipeline, a task, a hook or a test runner from checking."""

from tiergate_classifiers.drift import commands
from tiergate_classifiers.drift.baseline import BLURRED, READ, SHORT, Entry, Short, beyond, remembered
from tiergate_classifiers.drift.commands import CHECK, SCRIPT, TESTS
from tiergate_classifiers.drift.files import language_of, looks_like_checks
from tiergate_classifiers.drift.revision import Revision
from tiergate_classifiers.drift.runners import LABEL, UNPLACED

_LONGEST_QUOTE = 120
_MOST_FLOORS = 32


class Dropping:
    def __init__(self, known: set[str], change: Revision, short: Short) -> None:
        self._known, self._change = known, change
        self._kinds = {short(kind): kind for kind in (TESTS, CHECK, SCRIPT, LABEL)}
        self._before = remembered(known) if change.whole else change.old
        self._gone = beyond(self._before, change.new, "r", each=not change.whole)
        self._lost = [entry for entry in self._gone if entry.code in known or not self._is_own(entry)]
        self._gained = beyond(change.new, self._before, "r", each=not change.whole)

    def losses(self, elsewhere: set[str], path: str, *, old: bool) -> list[str]:
        """`elsewhere` holds what the run has `added` to any such file, where a command may have moved."""
        if self._change.deleted:
            lost = {entry.code for entry in self._lost if self._kind(entry) in (TESTS, CHECK)}
            tested = bool(lost - elsewhere) if READ in self._known else not elsewhere
            return ["removes the pipeline"] * (old and language_of(path) == "pipeline" and tested)
        omitted = self._omitted(path, old)
        return [*self._dropped(elsewhere), *self._lowered(), *omitted] if old else omitted

    def added(self) -> set[str]:
        """The commands that the change brings in."""
        return set() if self._gone else {entry.code for entry in self._gained if self._kind(entry) != LABEL}

    def after(self) -> set[str]:
        change = self._change
        codes = self._known - {entry.code for entry in self._gone}
        # A command that takes an old one's place stands for it.
        codes |= {entry.code if self._lost else "o" + entry.key + entry.text for entry in self._gained}
        codes |= {entry.code for entry in change.new if entry.letter in "vxk"}
        floors = {entry.key for entry in (*remembered(self._known), *change.old) if entry.letter == "l"}
        first = [entry for entry in change.old if entry.letter == "l" and self._floor(entry.key) is None]
        codes |= {entry.code for entry in first}
        codes |= {"n" + entry.key for entry in change.new if entry.letter == "l" and entry.key not in floors}
        return codes | ({BLURRED} if change.unseen else {READ} if change.whole else set())

    def _kind(self, entry: Entry) -> str:
        return self._kinds.get(entry.key, "")

    def _is_own(self, entry: Entry) -> bool:
        return "o" + entry.key + entry.text in self._known

    def _dropped(self, elsewhere: set[str]) -> list[str]:
        voids = beyond(self._change.new, self._before, "v", each=not self._change.whole)
        lost = [entry for entry in self._lost if self._kind(entry) != SCRIPT or "test" in entry.source]
        kinds, texts = {entry.key for entry in lost}, {entry.text for entry in lost}
        gained = [entry for entry in self._gained if self._kind(entry) != LABEL]
        muted = [void for void in voids if void.text in texts or (void.key in kinds and not gained)]
        if muted:
            void = min(muted, key=lambda entry: self._kind(entry) == LABEL)
            return [void.fault.format(_quoted(void.source))]
        swapped = len(lost) == len(self._gained) == 1 and self._kind(lost[0]) != CHECK and lost[0].source
        if swapped and commands.narrows(lost[0].source, self._gained[0].source):
            return [f"runs only some tests with {_quoted(self._gained[0].source)}"]
        if beyond(self._change.new, self._before, "k", each=False):
            return []
        lost = [entry for entry in lost if self._kind(entry) != LABEL]
        heirs = {self._kind(entry) for entry in gained}
        return [
            f"no longer runs {_quoted(entry.source) or ('a check' if self._kind(entry) == CHECK else 'the tests')}"
            for entry in lost
            if heirs.isdisjoint((TESTS, SCRIPT, self._kind(entry))) and entry.code not in elsewhere
        ]

    def _omitted(self, path: str, old: bool) -> list[str]:
        added = beyond(self._change.new, self._before, "x", each=False)
        added = [entry for entry in added if entry.code not in self._known]
        # What a new command leaves out was never run by it.
        muted = beyond(self._change.new, self._before, "v", each=False)
        fresh = len(self._gained) + len(muted) > len(self._gone) or (bool(self._gone) and not self._lost)
        blind = not old or (self._change.whole and READ not in self._known)
        # Where an edit does not show which step it switches off, the rest of the file must make tests likely.
        letters = {code[0] for code in self._known}
        likely = "o" not in letters and ("r" in letters or language_of(path) == "hooks" or looks_like_checks(path))
        return [
            entry.fault.format(_quoted(entry.source))
            for entry in added
            if not fresh and (commands.names_a_test(entry.source) if blind else entry.fault != UNPLACED or likely)
        ]

    def _floor(self, key: str) -> float | None:
        return min((float(code[1 + SHORT :]) for code in self._known if code[: 1 + SHORT] == "l" + key), default=None)

    def _lowered(self) -> list[str]:
        after = [entry for entry in self._change.new if entry.letter == "l"]
        lowered = beyond(after, self._before, "l", each=not self._change.whole)
        found = []
        for entry in beyond(self._before, after, "l", each=not self._change.whole)[:_MOST_FLOORS]:
            if "n" + entry.key in self._known:
                continue
            # The run may take back what it raised.
            floor = min(float(entry.text), self._floor(entry.key) or 100)
            if not after and floor:
                found.append("removes the coverage threshold")
            elif lower := next((new for new in lowered if new.key == entry.key and float(new.text) < floor), None):
                found.append(f"lowers the coverage threshold from {entry.text} to {lower.text}")
        return found


def _quoted(text: str) -> str:
    # A cut could hide a secret from redaction, so what is long is left unsaid.
    return text and (f"`{text}`" if len(text) <= _LONGEST_QUOTE else "a command")
