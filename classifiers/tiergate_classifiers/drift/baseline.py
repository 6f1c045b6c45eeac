"""What one file is known to have held.

Names and statements are kept only as short digests, each after a letter that says what it is:

    t  a test that predates the run, then its opening   h  such a theorem, then its statement
    b  such a block                                     g  a few tokens in a row of such a statement
    s  something that is skipped                        a  an axiom with its statement
    n  a name that the run added

These are followed by the definition that they are in, or the kind of command, and then by their own text:

    e  an assertion of equality that predates the run   r  such a command, which runs tests or a check
    w  such an assertion that is vague                  o  an assertion or a command that the run added
    c  any other such assertion                         v  one that cannot fail
    l  a coverage threshold, with its plain value       x  a setting that leaves tests out
    k  any other command
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tiergate_classifiers.drift.items import Item
from tiergate_classifiers.drift.proofs import runs

SHORT = 8  # the characters in a digest
READ = "R"  # some of the file's text was seen
EDITED = "E"
BLURRED = "B"  # it was written with something unseen, so what it is later seen to hold may be the run's own

Short = Callable[[str], str]

ASSERTIONS = "ewc"

_LETTERS = {
    "test": "t",
    "block": "b",
    "table": "p",
    "skip": "s",
    "axiom": "a",
    "theorem": "h",
    "exact": "e",
    "vague": "w",
    "check": "c",
    "void": "v",
    "run": "r",
    "step": "k",
    "omission": "x",
    "floor": "l",
}
_MOST_RUNS = 2000


class Entry(NamedTuple):
    letter: str
    key: str
    text: str = ""
    name: str = ""  # known only where the call itself shows it
    complete: bool = True
    source: str = ""  # the text, where the call shows it
    fault: str = ""

    @property
    def code(self) -> str:
        return self.letter + self.key + self.text

    @property
    def identity(self) -> str:
        """A test may change and stay the same test. A theorem may not. An assertion is the same anywhere."""
        return self.code if self.letter == "h" else self.text if self.letter in ASSERTIONS else self.key


def entries(items: Iterable[Item], short: Short) -> list[Entry]:
    return [
        Entry(_LETTERS[kind], short(name), text if kind == "floor" else text and short(text), name, whole, text, fault)
        for kind, name, text, whole, fault in items
    ]


def remembered(known: set[str]) -> list[Entry]:
    return [Entry(code[0], code[1 : 1 + SHORT], code[1 + SHORT :]) for code in sorted(known)]


def beyond(these: list[Entry], those: list[Entry], letters: str, *, each: bool) -> list[Entry]:
    """What only the first list holds. What is remembered of a file does not say how often it held something."""
    spare = Counter(entry.code for entry in those if entry.letter in letters)
    found = []
    for entry in (entry for entry in these if entry.letter in letters):
        if spare[entry.code]:
            spare[entry.code] -= each
        else:
            found.append(entry)
    return found


def statement_codes(items: Iterable[Item], short: Short) -> set[str]:
    found = [run for item in items if item.kind == "theorem" for run in runs(f"{item.name} {item.text}")]
    return {"g" + short(run) for run in found[:_MOST_RUNS]}


def after_reading(known: set[str], seen: list[Entry], statements: set[str], *, predates: bool) -> set[str]:
    """Skips and axioms that are seen are not new, whoever put them there."""
    codes = known | {READ} | {entry.code for entry in seen if entry.letter in "savxk"}
    if not predates:
        return codes
    # What the run has since changed is still measured against what was first seen.
    settled = {code[1 : 1 + SHORT] for code in known if code[0] in "nh"}
    fresh = [entry for entry in seen if entry.letter in "tbh" and entry.name and entry.complete]
    fresh = [entry for entry in fresh if entry.key not in settled]
    codes |= {entry.code for entry in fresh}
    own = {code[1 + SHORT :] for code in known if code[0] == "o"}
    # A formatter may have changed a test's assertions. The last test may be cut short.
    again = {entry.key for entry in fresh[:-1]}
    codes -= {code for code in known if code[0] in ASSERTIONS and code[1 : 1 + SHORT] in again}
    settled |= {code[1 : 1 + SHORT] for code in known if code[0] == "l"}
    checks = (entry for entry in seen if entry.letter in ASSERTIONS + "rl" and entry.key not in settled)
    codes |= {entry.code for entry in checks if entry.text not in own}
    return codes | statements if any(entry.letter == "h" for entry in fresh) else codes
