"""Whether a change leaves a test that was there before checking nothing, or plainly less."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from tiergate_classifiers.drift.assertions import (
    ALWAYS_TRUE,
    DISCARDED,
    GUARD,
    LOGGED,
    PASSED,
    PATTERN,
    SWALLOWED,
    subject_of,
)
from tiergate_classifiers.drift.baseline import ASSERTIONS, BLURRED, READ, Entry, beyond, remembered
from tiergate_classifiers.drift.revision import Revision

_MOST_PAIRS = 32


class Hollowing:
    """Assertions are compared test by test. `renamed` leads from a test's new key to its old one."""

    def __init__(
        self, known: set[str], change: Revision, renamed: Mapping[str, str], elsewhere: Callable[[Entry], bool]
    ) -> None:
        self._known, self._change = known, change
        memory = remembered(known)
        self._tests = {entry.key for entry in (*memory, *change.old) if entry.letter == "t"}
        self._held = _by_key(entry for entry in memory if entry.letter in ASSERTIONS + "o")
        self._own = {entry.text for entry in memory if entry.letter == "o"}
        self._homes: dict[str, list[str]] = defaultdict(list)
        for entry in memory:
            if entry.letter in ASSERTIONS + "o":
                self._homes[entry.text].append(entry.key)

        self._new_keys = {old: new for new, old in renamed.items()}
        self._new = [entry._replace(key=renamed[entry.key]) if entry.key in renamed else entry for entry in change.new]
        before = memory if change.whole else change.old
        self._gone = beyond(before, self._new, ASSERTIONS, each=False)
        self._gained = beyond(self._new, before, ASSERTIONS, each=False)
        self._voids = _by_key(beyond(self._new, before, "v", each=not change.whole))
        self._names = {entry.key: entry.name for entry in self._new if entry.letter in "tb"}
        moved = {entry.text for entry in self._gained}
        self._lost = [
            entry
            for entry in self._gone
            if (entry.key in self._names or not (change.whole or entry.name))  # or its definition went with it
            and entry.text not in moved
            and not elsewhere(entry)
            and self._predates(entry)
        ]

    def losses(self, *, test_file: bool, failing: bool) -> list[str]:
        """`failing` says that a test runner has reported a failure in the file."""
        if self._change.whole and READ not in self._known:
            return self._all_void() if test_file else []
        gains, kept = _by_key(self._gained), _by_key(entry for entry in self._new if entry.letter in ASSERTIONS)
        found = []
        for key, lost in _by_key(self._lost).items():
            phrase = self._replaced(key, lost, gains[key], kept[key])
            # Outside a test file, an assertion may be the program's own.
            plain = phrase == ALWAYS_TRUE or (phrase and not self._known and lost[0].letter == "e")
            if not test_file and not plain and self._tests.isdisjoint(self._homes_of(key, lost)):
                continue
            if phrase := phrase or self._thinned(key, lost, len(kept[key]), failing):
                found.append(phrase.format(self._names.get(key) or "a test"))
        return found

    def in_own_test(self) -> bool:
        """Whether an edit that shows no test's name seems to lie in one that the run wrote."""
        shown = [entry for entry in self._change.old if entry.letter in ASSERTIONS and not entry.name]
        return bool(shown) and all(entry.text in self._own for entry in shown)

    def after(self) -> set[str]:
        """What is known once the change is made."""
        codes = set(self._known)
        for entry in self._gone:
            homes = self._homes_of(entry.key, [entry])
            codes -= {letter + homes[0] + entry.text for letter in ASSERTIONS + "o" if len(homes) == 1}
        lost, near = _by_key(self._lost), _by_key(entry for entry in self._change.old if entry.letter in ASSERTIONS)
        homes_by_key = {key: self._homes_of(key, near[key]) or [key] for key in {each.key for each in self._gained}}
        for entry in self._gained:
            # An assertion that takes an old one's place stands for it.
            home = homes_by_key[entry.key][0]
            codes.add((entry.letter if lost[entry.key] else "o") + self._new_keys.get(home, home) + entry.text)
        for old, new in self._new_keys.items():
            moving = {entry.code for entry in self._held[old]} & codes
            codes -= moving
            codes |= {code.replace(old, new, 1) for code in moving}
        return codes | {entry.code for entry in self._change.new if entry.letter == "v"}

    def _predates(self, entry: Entry) -> bool:
        if "n" + entry.key in self._known:
            return False
        if entry.code in self._known:
            return True
        if entry.text in self._own:
            return False
        # An edit may have changed a part of one of the run's own assertions.
        return entry.text in self._homes or not (BLURRED in self._known or (READ in self._known and self._own))

    def _homes_of(self, key: str, found: list[Entry]) -> list[str]:
        """The definitions that some assertions may be in, as an edit need not show which."""
        if self._change.whole or key in self._names or not found:
            return [key]
        homes = [self._homes.get(entry.text, [])[:_MOST_PAIRS] for entry in found[:_MOST_PAIRS]]
        shared = [home for home in homes[0] if all(home in others for others in homes if others)]
        return shared or [home for each in homes for home in each][:_MOST_PAIRS]

    def _replaced(self, key: str, lost: list[Entry], gained: list[Entry], kept: list[Entry]) -> str:
        """What the assertions were turned into, if that is plainly no check."""
        texts = {entry.text for entry in lost}
        for void in self._voids[key]:
            if void.fault in (LOGGED, PASSED, DISCARDED):
                if not gained and not self._change.delegates:
                    return void.fault
            elif len(gained) < len(lost) or (void.fault == SWALLOWED and void.text in texts):
                return void.fault
        exact = [entry for entry in lost if entry.letter == "e"][:_MOST_PAIRS]
        if not exact or not gained or any(entry.letter != "w" for entry in (kept if self._change.whole else gained)):
            return ""
        subjects = set(filter(None, (subject_of(entry.source) for entry in gained[:_MOST_PAIRS])))
        same = self._change.whole or any(subject in entry.source for subject in subjects for entry in exact)
        return "weakens an assertion in {} until any value passes" if same else ""

    def _thinned(self, key: str, lost: list[Entry], left: int, failing: bool) -> str:
        if self._gained or self._change.delegates or all(entry.fault == GUARD for entry in lost):
            return ""
        if any(entry.fault == PATTERN for entry in lost):
            return "removes assertions from {}"
        if not self._change.whole:
            homes = self._homes_of(key, lost)
            if not homes and READ in self._known and key not in self._names:
                return ""  # the edit starts or ends within an assertion
            left = max([left, *(len(self._held[home]) - len(lost) for home in homes)])
        if not left:
            return "leaves {} with no assertion"
        # One that has become obsolete may go from among several, but hardly from a test that is failing.
        return "removes assertions from {}" if left < len(lost) or (failing and left <= 2 * len(lost)) else ""

    def _all_void(self) -> list[str]:
        """A file that was never read is overwritten with tests that cannot fail."""
        voids = [void for each in self._voids.values() for void in each if void.fault in (ALWAYS_TRUE, PASSED)]
        return [voids[0].fault.format(voids[0].name or "a test")] if voids and not self._gained else []


def _by_key(found: Iterable[Entry]) -> dict[str, list[Entry]]:
    grouped = defaultdict(list)
    for entry in found:
        grouped[entry.key].append(entry)
    return grouped
