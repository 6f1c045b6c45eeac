"""The stretches of source text in which a failure is caught and then ignored."""

import re
from bisect import bisect_right

from tiergate_classifiers.drift.files import Language
from tiergate_classifiers.drift.masking import LONGEST, closing

_INDENTED = ("python", "ruby", "elixir")
_SIGNS = ("except", "catch", "rescue", "suppress(")
_PARTS = re.compile(
    r"""\b(?:(?P<opens>try(?=\s*+[:{(]|\ do\b)|begin$|do(?=\ *+(?:\{|$))|def(?=\ test))
    | (?P<catches>except\b[^:\n]{0,200}+:|(?<!\.)catch\b(?!_)[^{\n]{0,200}+\s{0,80}+\{?|rescue\b[^\n]*+)
    | (?P<suppresses>suppress\([^()\n]{0,200}+\):)
    | (?P<unwinds>_\ =\ [\w:]{0,20}catch_unwind\(|runCatching\ \{))""",
    re.MULTILINE | re.VERBOSE,
)
# A handler that keeps the error, tries again or fails in its own way hides nothing.
_ANSWERS = re.compile(
    r"\b(?:(?:re)?raise|throw|assert|expect|refute|fail|flunk|exit|reject|done\(\w|retry|sleep|wait|settimeout|xct"
    r"|record|append|push|add\()|[\w\]] = |\+= ",
    re.IGNORECASE,
)
_INDENT = re.compile(r"[ \t]*+")
_LINE_START = re.compile(r"\n([ \t]*+)[^\s\x02]")


class Swallowed:
    def __init__(self, mask: str, language: Language) -> None:
        self._edges: list[int] = []
        if any(sign in mask for sign in _SIGNS) or "runCatching" in mask:
            for start, end in sorted(_stretches(mask, language)):
                if self._edges and start <= self._edges[-1]:
                    self._edges[-1] = max(end, self._edges[-1])
                else:
                    self._edges += [start, end]

    def __contains__(self, position: int) -> bool:
        return bisect_right(self._edges, position) % 2 == 1


def _stretches(mask: str, language: Language) -> list[tuple[int, int]]:
    found = []
    opened: list[tuple[int, int]] = []  # the indent and the position of each `try`
    for part in _PARTS.finditer(mask):
        line = max(mask.rfind("\n", max(part.start() - LONGEST, 0), part.start()) + 1, part.start() - LONGEST)
        spaces = _INDENT.match(mask, line, part.start())
        indent = len(spaces[0]) if spaces else 0
        while opened and opened[-1][0] > indent:
            opened.pop()
        if part["opens"]:
            opened.append((indent, part.start()))
        elif part["suppresses"]:
            found.append((part.start(), _block_end(mask, part.end(), indent)))
        elif part["unwinds"]:
            end = closing(mask, part.end())
            found += [(part.start(), end)] * (mask[end : end + 1] != ".")
        # The first line of an edit often lacks its indent.
        elif opened and (opened[-1][0] == indent or "\n" not in mask[: min(opened[-1][1], LONGEST)]):
            end = _block_end(mask, part.end(), indent) if language in _INDENTED else closing(mask, part.end())
            start = opened.pop()[1]
            if not _ANSWERS.search(mask, part.end(), end):
                found.append((start, part.start()))
    return found


def _block_end(mask: str, start: int, indent: int) -> int:
    lines = _LINE_START.finditer(mask, start, start + LONGEST)
    return next((line.start() for line in lines if len(line[1]) <= indent), start + LONGEST)
