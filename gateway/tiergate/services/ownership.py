"""Which files and folders a run made or alone changed, as keyed digests. Losing those loses nobody's work.

The first sight of a path decides. It is `old` if it was there, or had uncommitted changes, before the run touched it;
`changed` if the run wrote to it; `made` if the run created it; and `new` if it seems to have, as by `mkdir -p`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal

from tiergate.services.drift import Noted
from tiergate.store.change import Mark
from tiergate_classifiers.calls.checkouts import OwnChanges
from tiergate_classifiers.calls.facts import EffectKind, Facts
from tiergate_classifiers.loss import names
from tiergate_classifiers.loss.outputs import Sight

Origin = Literal["old", "changed", "new", "made"]
Found = Mapping[str, str | None]

_WILDCARD = re.compile(r"[*?\[]")
_DEEPEST = 16
_MAKERS = {("git", "clone"), ("git", "worktree"), ("git", "init"), ("uv", "venv"), ("cargo", "new")}


class Ownership:
    """The paths of one call or one output. `wanted` are the marks that the other methods need."""

    def __init__(self, digest: Callable[..., str], scope: str, workdir: str | None) -> None:
        self._digest, self._scope, self._workdir = digest, scope, (workdir or ".").rstrip("/")
        self._digests: dict[str, str] = {}
        self._seen: dict[str, Origin] = {}
        self._moves: list[tuple[str, str]] = []
        self._taken_in: set[str] = set()  # the targets of moves, and the folders above them
        self._made_first: dict[str, Origin] = {}  # before the call deletes anything
        self._deleted = False
        self._there: list[str] = []

    @property
    def wanted(self) -> list[str]:
        return list(self._digests.values())

    def of_call(self, facts: Facts) -> None:
        programs = {tuple(words[:size]) for words in facts.commands for size in (1, 2)}
        clones = not programs.isdisjoint(_MAKERS) or any("venv" in words for words in facts.commands)
        surely = not any(words[0] == "mkdir" and any(word[:1] == "-" for word in words) for words in facts.commands)
        deleted = {use.path for use in facts.paths if use.access == "delete"}
        copies = {one.target for one in facts.transfers if one.source not in deleted}
        self._moves = [(one.source, one.target) for one in facts.transfers if one.source in deleted]
        lost = [effect.attributes["path"] for effect in facts.effects if "path" in effect.attributes]
        patched = {edit.path for edit in facts.edits if edit.old}
        for use in facts.paths:
            if use.access == "delete":
                self._deleted = True
            if use.glob or use.access == "delete" or not use.path.startswith(f"{self._workdir}/"):
                continue
            name, writes = use.path.rpartition("/")[2], use.access == "write"
            makes = clones if use.recursive else ("mkdir",) in programs
            if writes and (use.path in copies or (makes and not names.is_file(name))):
                self._see(use.path, "old" if names.is_source_folder(name) else "made" if surely else "new")
            elif writes and not use.recursive:
                self._see(use.path, "changed")
            elif not names.is_file(name) and (use.recursive or use.access == "list"):
                self._see(use.path, "old")
            for folder in self._folders(use.path):
                # A write may have made the folder above it, which only its name can tell.
                new = writes and use.path not in patched and names.is_trial(folder[len(self._workdir) + 1 :])
                self._see(folder, "new" if new and "/" not in folder[len(self._workdir) + 1 :] else "old")
        self._taken_in = {each for _, target in self._moves for each in (target, *self._folders(target))}
        for path in (*lost, *(end for move in self._moves for end in move)):
            self._want([path, _fixed(path), *self._folders(_fixed(path))])

    def of_sight(self, sight: Sight) -> None:
        self._there = sight.there
        for path in (*sight.changed, *sight.untracked, *sight.listed, *sight.there):
            for each in (path, *self._folders(path)):
                self._see(each, "old")

    def loses_only_its_own(self, kind: EffectKind, attributes: Mapping[str, str], found: Found) -> bool:
        what, path = attributes.get("what"), attributes.get("path")
        if kind not in ("discard", "destroy") or path is None:
            return False
        if kind == "destroy":
            return path != f"{self._workdir}/.git" and self._is_made(_fixed(path), found, ("made",))
        if attributes.get("whose") == "own" or self._is_made(_fixed(path), found):
            return True
        # What is only `changed` is a file, even if its name looked like a folder's.
        return what in ("changes", "folder") and self._origin(path, found) == "changed"

    def own_changes(self, sight: Sight, found: Found) -> OwnChanges | None:
        """None if the sight does not say."""
        changed, untracked = (
            all(self._is_own(path, found) for path in one) for one in (sight.changed, sight.untracked)
        )
        if not sight.complete:
            return None if changed and untracked else ""
        return "" if not changed else "all" if untracked else "tracked"

    def noted(self, found: Found) -> Noted:
        first = [self._mark(path, origin) for path, origin in self._seen.items() if self._digests[path] not in found]
        # Somebody's files that are moved into the run's folder would be lost with it.
        taken_in = [_fixed(target) for source, target in self._moves if not self._is_own(_fixed(source), found)]
        around = [folder for path in taken_in for folder in self._folders(path)]
        return Noted(first, [self._mark(path, "old") for path in dict.fromkeys((*taken_in, *around, *self._there))])

    def _is_own(self, path: str, found: Found) -> bool:
        return self._origin(path, found) == "changed" or self._is_made(path, found)

    def _is_made(self, path: str, found: Found, origins: tuple[Origin, ...] = ("new", "made")) -> bool:
        around = (path, *self._folders(path))
        return path not in self._taken_in and any(self._origin(each, found) in origins for each in around)

    def _origin(self, path: str, found: Found) -> str | None:
        """A call may make a folder and remove it again, but a file that it edits and puts back may hold older work."""
        return found.get(self._digests.get(path, ""), self._made_first.get(path))

    def _see(self, path: str, origin: Origin) -> None:
        self._want([path])
        if self._seen.setdefault(path, origin) == origin in ("new", "made") and not self._deleted:
            self._made_first[path] = origin

    def _want(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path not in self._digests:
                self._digests[path] = self._digest(self._scope, "origin", path)

    def _folders(self, path: str) -> Iterator[str]:
        """Those between the workdir and the path."""
        if path.startswith(f"{self._workdir}/"):
            parts = path[len(self._workdir) + 1 :].split("/", _DEEPEST)
            yield from ("/".join([self._workdir, *parts[:depth]]) for depth in range(1, len(parts)))

    def _mark(self, path: str, origin: Origin) -> Mark:
        return Mark(self._scope, self._digests[path], origin)


def _fixed(path: str) -> str:
    """For a glob, the folder that holds all of its matches."""
    wild = _WILDCARD.search(path)
    return path[: wild.start()].rpartition("/")[0] if wild else path
