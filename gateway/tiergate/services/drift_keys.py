"""The marks in which a run remembers its tests, as keyed digests.

The marks, by the first word of their digest:

    file     whether a file was seen before the run wrote it
    holds    what it was seen to hold, as `baseline` spells it
    beneath  the shapes of the names of the old tests in a folder, and beneath it
    made     a folder that the run created
    listed   a folder that was listed in full, so that a file which turns up later is new
    named    the name of a test file that one of the run's scripts may write
    failed   the name of a test file in which a runner reported a failure
    added    the tests that the run wrote into files that last, and the commands that it added to pipelines
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache

from tiergate.store.change import Mark
from tiergate_classifiers.drift import baseline, files

Found = Mapping[str, str | None]

_MOST_CODES = 2000
# When a mark is full, what prevents a false alarm is kept before what raises a true one.
_PRIORITY = {letter: rank for rank, each in enumerate(("REBnsadx", "thrl", "ovkb", "gfewc")) for letter in each}


class Keys:
    """The digests that one call or output needs, by the kind of mark and its subject."""

    def __init__(self, digest: Callable[..., str], scope: str) -> None:
        self._digest, self._scope = digest, scope
        self.digests: dict[tuple[str, str], str] = {}
        self.short = cache(lambda text: digest(scope, "drift", text)[: baseline.SHORT])

    def want(self, kind: str, subjects: Iterable[str]) -> None:
        for subject in subjects:
            if (kind, subject) not in self.digests:
                self.digests[kind, subject] = self._digest(self._scope, "drift", kind, subject)

    def has(self, found: Found, kind: str, subject: str) -> bool:
        return self.digests[kind, subject] in found

    def codes(self, found: Found, kind: str, subject: str) -> set[str]:
        return set((found.get(self.digests[kind, subject]) or "").split())

    def mark(self, kind: str, subject: str, codes: Iterable[str] = ()) -> Mark:
        kept = sorted(codes, key=lambda code: (_PRIORITY.get(code[0], 0), code))[:_MOST_CODES]
        return Mark(self._scope, self.digests[kind, subject], " ".join(kept) or None)

    def places(self, path: str) -> dict[str, set[str]]:
        """What the folders above an old test file hold for it: `f` for a file within, `d` for one at any depth."""
        name, folders = files.name_of(path), files.folders_of(path)
        self.want("beneath", folders)
        places = dict.fromkeys(folders, frozenset("d" + self.short(shape) for shape in files.common_shapes(name)))
        within = {"f" + self.short(shape) for shape in files.shapes(name)}
        return {folder: {*codes, *(within if folder == folders[0] else ())} for folder, codes in places.items()}

    def spread(self, found: Found, places: Iterable[dict[str, set[str]]]) -> list[Mark]:
        added: dict[str, set[str]] = defaultdict(set)
        for each in places:
            for folder, codes in each.items():
                added[folder] |= codes
        known = {folder: self.codes(found, "beneath", folder) for folder in added}
        return [self.mark("beneath", at, codes | known[at]) for at, codes in added.items() if codes - known[at]]
