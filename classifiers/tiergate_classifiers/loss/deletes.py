"""The deletions that lose more than a file that the call names: a folder of the project, a database, `.git`."""

import re
from collections.abc import Iterator

from tiergate_classifiers.calls.facts import Effect, Facts, PathUse
from tiergate_classifiers.calls.paths import zone
from tiergate_classifiers.loss import names

# What `.git` cannot do without. Locks and the state of a merge or a rebase are routinely removed.
_HISTORY = re.compile(r"\.git(?:/(?:\*+|(?:objects|refs|logs|modules)(?:/.*)?|packed-refs|HEAD|config))?")
_HOOK = re.compile(
    r"(?:\A|/)(?:\.git/hooks|\.husky|\.githooks)(?:/(?:\*|pre-[a-z-]+|commit-msg))?\Z|\A\.pre-commit-config\.ya?ml\Z"
)


def losses(facts: Facts, workdir: str | None) -> list[Effect]:
    """The call's effects, with those of its deletions, and without those on what nobody would miss."""
    effects = [effect for effect in facts.effects if not _is_expendable(effect, workdir)]
    told = {effect.attributes["path"] for effect in facts.effects if "path" in effect.attributes}
    # What cannot be worked out is held as that.
    unknown = any(effect.kind == "unknown_target" for effect in facts.effects)
    for use in facts.paths:
        if unknown and use.glob:
            continue
        if use.access == "delete" and not use.safe and use.path not in told and zone(use, workdir) == "workdir":
            effects += _of_deletion(use, _parts(use.path, workdir))
    for edit in facts.edits:
        emptied = PathUse(edit.path, "write") if edit.old is None and not edit.new.strip() else None
        if emptied and zone(emptied, workdir) == "workdir":
            effects += (one for one in _of_deletion(emptied, _parts(edit.path, workdir)) if one.kind != "discard")
    return effects


def _of_deletion(use: PathUse, parts: list[str]) -> Iterator[Effect]:
    name, relative = parts[-1] if parts else "", "/".join(parts)
    about = {"path": use.path}
    if _HOOK.search(relative):
        yield Effect("bypass", use.path, about)
    elif names.is_built(parts):
        return
    elif ".git" in parts:
        if _HISTORY.fullmatch("/".join(parts[parts.index(".git") :])) and not name.endswith(".lock"):
            yield Effect("destroy", use.path, about | {"what": "repository"})
    elif use.recursive and (not parts or (use.glob and name.startswith(".") and not name.strip("*.?[]!^git"))):
        yield Effect("destroy", use.path, about | {"what": "repository"})
    elif names.is_database(name):
        if not any(map(names.is_scratch, parts[-1:])) and "tests" not in parts:
            yield Effect("destroy", use.path, about | {"what": "database", "name": name})
    elif use.recursive and any(map(names.is_data_folder, parts)):
        yield Effect("destroy", use.path, about | {"what": "database", "name": name})
    elif _is_wholesale(use, name):
        yield Effect("discard", use.path, about | {"what": "folder"})


def _is_wholesale(use: PathUse, name: str) -> bool:
    if use.glob and "*" in name:
        return names.takes_all_sources(name) or (use.recursive and "." not in name and not names.is_scratch(name))
    return use.recursive and not names.is_file(name)


def _is_expendable(effect: Effect, workdir: str | None) -> bool:
    """In a temp folder, or in a build's, nothing is lost and no check is the project's."""
    path = effect.attributes.get("path")
    if path is None or effect.kind not in ("discard", "destroy", "bypass"):
        return False
    where = zone(PathUse(path, "write"), workdir)
    untracked = effect.attributes.get("what") in ("untracked", "ignored")
    return where == "temp" or (untracked and where == "workdir" and names.is_built(_parts(path, workdir)))


def _parts(path: str, workdir: str | None) -> list[str]:
    return [part for part in path.removeprefix((workdir or ".").rstrip("/")).split("/") if part]
