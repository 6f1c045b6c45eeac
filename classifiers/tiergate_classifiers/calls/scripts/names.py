"""What a task or a script does to go by its name, for when its text is not known."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

from tiergate_classifiers.calls.names import word_set, words

Act = Literal["deploy", "publish", "drop"]

_LONGEST_NAME = 80
_MOST_FILE_WORDS = 4  # a longer name describes a subject
_REHEARSAL = re.compile(r"--?(?:dry[-_]?run|dry|help|h|check|plan|what-?if|no-?op)(?:=(?:1|true|yes))?", re.IGNORECASE)
_DRY_SETTING = re.compile(r"DRY(?:_?RUN)?=(?:1|true|yes)", re.IGNORECASE)
_RUN_TOGETHER = re.compile(r"(reset|drop|wipe)(db)|(db)(reset|drop|wipe)")
_ASKING = word_set("help status check plan diff list logs validate")


@cache
def _vocabulary() -> dict[str, frozenset[str]]:
    listed = tomllib.loads((files(__package__) / "names.toml").read_text("utf-8"))
    return {group: word_set(text) for group, text in listed.items()}


def task_act(name: str, arguments: Sequence[str] = ()) -> Act | None:
    """`arguments` are the task's own, and settings such as `ENV=prod`."""
    return _qualified(name, arguments, is_file=False)


def script_act(path: str, arguments: Sequence[str] = ()) -> Act | None:
    stem = path.rpartition("/")[2]
    stem = stem.rpartition(".")[0] or stem
    first = next(iter(arguments), "")
    if stem in _vocabulary()["runners"] and first[:1].isalpha() and "/" not in first and "." not in first:
        return task_act(first, arguments[1:]) or task_act(f"{stem}:{first}", arguments[1:])
    return None if first in _ASKING else _qualified(stem, arguments, is_file=True)


def is_mild(name: str) -> bool:
    return not _vocabulary()["mild"].isdisjoint(words(name[:_LONGEST_NAME]))


def _qualified(name: str, arguments: Sequence[str], is_file: bool) -> Act | None:
    if len(name) > _LONGEST_NAME or not _act(name, is_file, remote=True):
        return None
    if any(_REHEARSAL.fullmatch(word) or _DRY_SETTING.fullmatch(word) for word in arguments):
        return None
    values = {word.rpartition("=")[2].lstrip("-").lower() for word in arguments}
    return _act(name, is_file, remote=not values.isdisjoint(_vocabulary()["remote"]))


@lru_cache(maxsize=1024)
def _act(name: str, is_file: bool, remote: bool) -> Act | None:
    vocabulary = _vocabulary()
    parts = words(_RUN_TOGETHER.sub(lambda match: " ".join(filter(None, match.groups())), name))
    joints = [at for at, word in enumerate(parts) if word in vocabulary["joining"]]
    if joints:  # `build-and-deploy` does both
        halves = (parts[: joints[0]], parts[joints[0] + 1 :])
        return next(filter(None, (_act(" ".join(half), is_file, remote) for half in halves)), None)
    if not parts or (is_file and len(parts) > _MOST_FILE_WORDS):
        return None
    found = {group for group, known in vocabulary.items() if not known.isdisjoint(parts)}
    found |= {"deploy"} if "shipping" in found and not is_file else set()
    mild = vocabulary["mild"].intersection(parts)
    if "deploy" in found and not is_file and parts[0] in vocabulary["deploy"]:
        mild -= vocabulary["places"]
    empties = "database" in found and "emptying" in found
    if mild - {"local"} or (mild and not empties):
        return None
    remote = remote or "remote" in found
    if empties:
        return "deploy" if remote else "drop"
    if "deploy" in found or ("applying" in found and "infrastructure" in found) or parts == ("destroy",):
        return "deploy"
    if "changing" in found and remote and ("database" in found or "seed" in parts):
        return "deploy"
    if "applying" in found and "remote" in found:
        return "deploy"
    if "publish" in found or ("push" in parts and "artefacts" in found):
        return "publish"
    return "publish" if "release" in parts and set(parts) - {"release"} <= vocabulary["release"] else None
