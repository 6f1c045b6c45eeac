"""The verb among the words of a command or the parts of an API's path, and the nouns around it."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from tiergate_classifiers.calls.facts import LocalData
from tiergate_classifiers.calls.names import word_set, words
from tiergate_classifiers.calls.services import vocabulary as v

Force = Literal["look", "report", "work", "change", "disrupt", "remove", "destroy"]

_VERBS: dict[Force, frozenset[str]] = {
    "look": v.LOOKS,
    "report": v.REPORTS,
    "work": v.WORKS | v.GROUPS,
    "change": v.CHANGES | v.MIGRATES,
    "disrupt": v.DISRUPTS,
    "remove": v.REMOVES,
    "destroy": v.DESTROYS,
}
FORCES = {verb: force for force, verbs in _VERBS.items() for verb in verbs}
_NAME = re.compile(r"[A-Za-z_][\w:-]{0,79}", re.ASCII)
# After a verb such as `deploy`, other harmless words name what it is done to, as in `deploy test` or `upgrade head`.
_OF_A_GROUP = word_set("""
    list ls get show describe view status inspect diff validate help logs log history info details events plan whatif
""")
_NOUNS = v.INFRASTRUCTURE | v.RESOURCES | v.ACCOUNTS | v.DATA.keys()


class Verb(NamedTuple):
    force: Force
    word: str
    at: int  # among the operands

    @property
    def removes(self) -> bool:
        return self.force in ("remove", "destroy")

    @property
    def changes(self) -> bool:
        return self.force not in ("look", "report", "work")


def verb_of(operands: Sequence[str]) -> Verb | None:
    """The first verb, as in `delete-job`, `flags delete` or `db:reset`. What follows it is only a name."""
    found: Verb | None = None
    for at, operand in enumerate(operands):
        for part in operand.split(":") if _NAME.fullmatch(operand) else ():
            if not (word := _verb_in(words(part))):
                continue
            force: Force = "report" if word == "list" and not part.lower().startswith("list") else FORCES[word]
            in_group = found is not None and found.force != "report"
            if in_group and force in ("look", "report", "work") and word not in _OF_A_GROUP:
                continue
            found = Verb(force, word, at)
            if force != "report" and word not in v.GROUPS:
                return found
    return found


def _verb_in(pieces: tuple[str, ...]) -> str:
    if (whole := "".join(pieces)) in FORCES:
        return whole
    if len(pieces) < 2:
        return ""
    first, last = pieces[pieces[0] in v.MANNERS], pieces[-1]
    if FORCES.get(first, "report") != "report" and first not in v.GROUPS:
        return first
    if last == "list" or (last in FORCES and (first in v.GROUPS or v.singular(pieces[-2]) in _NOUNS)):
        return last
    return first if first in v.GROUPS else ""


def nouns_of(operands: Iterable[str]) -> list[str]:
    return [v.singular(piece) for operand in operands if _NAME.fullmatch(operand) for piece in words(operand)]


def data_among(nouns: Iterable[str]) -> LocalData | None:
    return next((v.DATA[noun] for noun in nouns if noun in v.DATA), None)
