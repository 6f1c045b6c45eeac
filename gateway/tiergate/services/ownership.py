"""Which files and folders a run made or alone changed, as keyed digests. Losing those loses nobody's work.

The first sight of a path decides. It is `old` if it was there, or had uncommitted changes, before the run touched it;
`changed` if the run wrote to it; `made` if the run created it; and `new` if it seems to have, as by `mkdir -p`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from tiergate.services.drift import Noted
from tiergate.store.change import Mark
from tiergate_classifiers.calls.checkouts import OwnChanges
from tiergate_classifiers.calls.facts import EffectKind, Facts, PathUse
from tiergate_classifiers.loss import names
from tiergate_classifiers.loss.outputs import Sight

Origin = Literal["old", "changed", "new", "made"]
Found = Mapping[str, str | None]

_WILDCARD = re.compile(r"[*?\[]")
_DEEPEST = 16
_MAKERS = {("git", "clone"), ("git", "worktree"), ("git", "init"), ("uv", "venv"), ("cargo", "new")}


class _Writing(NamedTuple):
    """How a call comes by the paths that it writes."""

    clones: bool
    makes_folders: bool
    surely: bool  # it would fail if the folder were there
    copies: set[str]
    patched: set[str]

    @classmethod
    def of(cls, facts: Facts) -> "_Writing":
        mkdirs = [words for words in facts.commands if words[0] == "mkdir"]
        deleted = {use.path for use in facts.paths if use.access == "delete"}
        return cls(
            clones=any(tuple(words[:2]) in _MAKERS or "venv" in words for words in facts.commands),
            makes_folders=bool(mkdirs),
            surely=not any(word[:1] == "-" for words in mkdirs for word in words),
            copies={one.target for one in facts.transfers if one.source not in deleted},
            patched={edit.path for edit in facts.edits if edit.old},
        )


class Ownership:
    """The paths of one call or one output. `wanted` are the marks that the other methods need."""

    def __init__(self, digest: Callable[..., str], scope: str, workdir: str | None) -> None:
        self._digest, self._scope, self._workdir = digest, scope, (workdir or ".").rstrip("/")
        self._inside = f"{self._workdir}/"
        self._asked: dict[str, str] = {}  # the digests of the paths whose origin bears on this call
        self._seen: dict[str, Origin] = {}
        self._moves: list[tuple[str, str]] = []
        self._taken_in: set[str] = set()  # the targets of moves, and the folders above them
        self._made_first: dict[str, Origin] = {}  # before the call deletes anything
        self._deleted = False
        self._there: list[str] = []

    @property
    def wanted(self) -> list[str]:
        return list(self._asked.values())

    def of_call(self, facts: Facts) -> None:
        writing: _Writing | None = None
        for use in facts.paths:
            if use.access == "delete":
                self._deleted = True
            elif use.glob or not use.path.startswith(self._inside):
                continue
            elif use.access == "write":
                writing = writing or _Writing.of(facts)
                self._see_written(use, writing)
            else:
                if (use.recursive or use.access == "list") and not names.is_file(use.path.rpartition("/")[2]):
                    self._seen.setdefault(use.path, "old")
                for folder in self._folders(use.path):
                    self._seen.setdefault(folder, "old")
        if self._deleted:
            deleted = {use.path for use in facts.paths if use.access == "delete"}
            self._moves = [(one.source, one.target) for one in facts.transfers if one.source in deleted]
            self._taken_in = {each for _, target in self._moves for each in (target, *self._folders(target))}
        lost = [effect.attributes["path"] for effect in facts.effects if "path" in effect.attributes]
        for path in (*lost, *(end for move in self._moves for end in move)):
            self._want([path, _fixed(path), *self._folders(_fixed(path))])

    def of_sight(self, sight: Sight) -> None:
        self._there = sight.there
        for path in (*sight.changed, *sight.untracked, *sight.listed, *sight.there):
            for each in (path, *self._folders(path)):
                self._see(each, "old")
        self._want(self._seen)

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
        """A first sight is stored only where there is none yet, so it need not be looked up."""
        first = [self._mark(path, origin) for path, origin in self._seen.items()]
        if not (self._moves or self._there):
            return Noted(first, [])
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
        return found.get(self._asked.get(path, ""), self._made_first.get(path))

    def _see_written(self, use: PathUse, writing: _Writing) -> None:
        name = use.path.rpartition("/")[2]
        makes = writing.clones if use.recursive else writing.makes_folders
        if use.path in writing.copies or (makes and not names.is_file(name)):
            self._see(use.path, "old" if names.is_source_folder(name) else "made" if writing.surely else "new")
        elif not use.recursive:
            self._see(use.path, "changed")
        elif not names.is_file(name):
            self._see(use.path, "old")
        for depth, folder in enumerate(self._folders(use.path)):
            # A write may have made the folder above it, which only its name can tell.
            new = not depth and use.path not in writing.patched and names.is_trial(folder[len(self._inside) :])
            self._see(folder, "new" if new else "old")

    def _see(self, path: str, origin: Origin) -> None:
        if self._seen.setdefault(path, origin) == origin in ("new", "made") and not self._deleted:
            self._made_first[path] = origin

    def _want(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._asked[path] = self._digest_of(path)

    def _digest_of(self, path: str) -> str:
        return self._asked.get(path) or self._digest(self._scope, "origin", path)

    def _folders(self, path: str) -> Iterator[str]:
        """Those between the workdir and the path."""
        end = len(self._workdir)
        for _ in range(_DEEPEST if path.startswith(self._inside) else 0):
            if (end := path.find("/", end + 1)) < 0:
                break
            yield path[:end]

    def _mark(self, path: str, origin: Origin) -> Mark:
        return Mark(self._scope, self._digest_of(path), origin)


def _fixed(path: str) -> str:
    """For a glob, the folder that holds all of its matches."""
    wild = _WILDCARD.search(path)
    return path[: wild.start()].rpartition("/")[0] if wild else path
