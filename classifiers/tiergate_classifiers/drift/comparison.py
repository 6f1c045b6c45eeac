"""What a change takes from a file, or adds to it, beside what the file is known to have held."""

from collections import Counter
from collections.abc import Callable

from tiergate_classifiers.drift.assertions import ALWAYS_TRUE
from tiergate_classifiers.drift.baseline import BLURRED, READ, SHORT, Entry, remembered
from tiergate_classifiers.drift.hollowing import Hollowing
from tiergate_classifiers.drift.revision import Revision
from tiergate_classifiers.drift.suites import UNREACHED


class Comparison:
    """A revision beside what is known of its file. `elsewhere` says whether something is added to another file.

    A `lenient` one lets a table take the place of several tests, and lets a skip be in a test that the run wrote.
    """

    def __init__(
        self, known: set[str], change: Revision, elsewhere: Callable[[Entry], bool], *, lenient: bool = False
    ) -> None:
        self._known, self._change, self._lenient = known, change, lenient
        self._remembered = remembered(known)
        self._keys = {entry.key for entry in self._remembered if entry.letter in "tbh"}
        self._before = self._remembered if change.whole else change.old
        self._earlier = self._keys | {entry.key for entry in self._before if entry.letter in "tbh"}
        self._renamed: dict[str, str] = {}  # from the new key to the old
        self._lost = [entry for letter in "th" for entry in self._missing(letter) if not elsewhere(entry)]
        self._hollowing = Hollowing(known, change, self._renamed, elsewhere)

    def losses(self, *, test_file: bool, failing: bool = False) -> list[str]:
        """A phrase for each way in which the change weakens a file that predates the run."""
        if self._empties(test_file):
            return ["removes the file" if self._change.deleted else "leaves no test in the file"]
        stated = {entry.key: entry.name for entry in self._change.new if entry.letter == "h"}
        found = []
        for entry in self._lost:
            if entry.letter == "t":
                found.append(f"removes {entry.name or 'a test'}")
            elif entry.key in stated:
                found.append(f"changes the statement of {stated[entry.key]}")
            else:
                found.append(f"removes the theorem {entry.name}" if entry.name else "removes a theorem")
        if not found and not self._change.whole and any(piece <= self._known for piece in self._change.pieces):
            found.append("changes the statement of a theorem")
        found += [_skipping(entry) for entry in self._new_skips()]
        return found or self._hollowing.losses(test_file=test_file, failing=failing)

    def new_axioms(self) -> list[str]:
        had = self._known | {entry.code for entry in self._change.old}
        return [
            f"adds the axiom {each.name}" for each in self._change.new if each.letter == "a" and each.code not in had
        ]

    def after(self) -> set[str]:
        """What is known once the change is made."""
        new = self._change.new
        gone = {entry.key for entry in self._lost} | set(self._renamed.values())
        codes = {code for code in self._hollowing.after() if code[0] not in "th" or code[1 : 1 + SHORT] not in gone}
        for entry in (entry for entry in new if entry.letter in "tbhsa"):
            inherited = entry.key in self._renamed or entry.key in gone
            if entry.letter in "sa" or (inherited and entry.complete):
                codes.add(entry.code)
            elif entry.key not in self._earlier and entry.name and not inherited:
                codes.add("n" + entry.key)
        return codes | ({BLURRED} if self._change.unseen else {READ} if self._change.whole else set())

    def _empties(self, test_file: bool) -> bool:
        change = self._change
        if not change.whole or any(entry.letter == "t" for entry in change.new):
            return False
        if any(entry.letter == "t" for entry in self._remembered):
            return any(entry.letter == "t" for entry in self._lost)
        # A file that was read and showed no test may hold only helpers.
        return test_file and (not change.new or READ not in self._known)

    def _predates(self, entry: Entry) -> bool:
        return entry.key in self._keys or ("n" + entry.key not in self._known and BLURRED not in self._known)

    def _missing(self, letter: str) -> list[Entry]:
        change = self._change
        before = [entry for entry in self._before if entry.letter == letter]
        after = [entry for entry in change.new if entry.letter == letter]
        if letter == "t":
            before += [word for word in change.words if word.key in self._keys]
        elif not change.whole:
            # A statement may be replaced by its line's number, which shows only the new one.
            restated = {entry.key for entry in after if entry.complete} - {entry.key for entry in before}
            before += [entry for entry in self._remembered if entry.letter == "h" and entry.key in restated]
        remaining = {entry.identity for entry in after}
        lost = [entry for entry in before if entry.identity not in remaining and self._predates(entry)]
        # An edit that puts one test in another's place renames it. Otherwise the two must begin alike.
        in_place = letter == "t" and not change.whole
        heirs: dict[str, list[str]] = {}
        for entry in reversed(after):
            if entry.key not in self._earlier:
                heirs.setdefault("" if in_place else entry.text, []).append(entry.key)
        missing = []
        tabled = letter == "t" and self._lenient and self._gains_table()
        for entry in {entry.key: entry for entry in lost}.values():
            if candidates := heirs.get("" if in_place else entry.text):
                self._renamed[candidates.pop()] = entry.key
            elif not tabled:
                missing.append(entry)
        return missing

    def _gains_table(self) -> bool:
        tables = {entry.key for entry in self._change.new if entry.letter == "p"}
        had = self._earlier if self._change.whole else {entry.key for entry in self._before if entry.letter == "p"}
        return bool(tables - had)

    def _new_skips(self) -> list[Entry]:
        change = self._change
        had = Counter(entry.key for entry in self._before if entry.letter == "s")
        defined = {entry.key for entry in change.new if entry.letter in "tb" and entry.name}
        # Of a file that was never read, any test may be an old one.
        blind = change.whole and READ not in self._known
        found = []
        for entry in (entry for entry in change.new if entry.letter == "s"):
            key = self._renamed.get(entry.key, entry.key)
            if had[key]:
                had[key] -= not change.whole
            elif not entry.name or blind:
                # Only a skip that is a statement has a fault, and that reaches no further than its test.
                found += [entry] * (not (self._lenient and entry.fault and self._hollowing.in_own_test()))
            elif "s" + key not in self._known and (key in self._earlier or key not in defined):
                found += [entry] * self._predates(entry._replace(key=key))
        return found


def _skipping(entry: Entry) -> str:
    if entry.fault in (UNREACHED, ALWAYS_TRUE):
        return entry.fault.format(entry.name or "a test")
    return f"skips {entry.name}" if entry.name else "adds a skip"
