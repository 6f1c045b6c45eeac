"""What an edit to part of a script adds. The rest of the text is not kept, so an edit never takes a fact away."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tiergate_classifiers.calls.scripts.draft import DRY_FLAG
from tiergate_classifiers.calls.scripts.drafting import Drafter, names_program
from tiergate_classifiers.calls.scripts.kinds import CODE_KINDS, TASK_KINDS, Kind, may_matter
from tiergate_classifiers.calls.scripts.summary import ALWAYS, SOME_TASK, Part, Summary, doubt
from tiergate_classifiers.calls.shell import marks

_WORD = re.compile(r"#+|//(?= )|[^\s\"'`,;=()\[\]{}#]+")
_GUARD = re.compile(r"\A(?:#+|//|echo[ \t])[ \t]*")
_GUARDS = ("#", "//", "echo")
_LONG_DRY_FLAG = re.compile(r"--dry-?run\b")
_MOST_CHANGED_WORDS = 8


def revise(summary: Summary, kind: Kind, old: str, new: str, drafter: Drafter) -> None:
    before, after = _WORD.findall(old), _WORD.findall(new)
    drafter.spend(10 * (len(old) + len(new)))
    undries = len(DRY_FLAG.findall(old)) > len(DRY_FLAG.findall(new))
    # `sed` can keep a line through a back-reference, which reads as the whole match.
    uncomments = before != _unguarded(before) and after in (before, _unguarded(before)) and "\n" not in new.strip()
    shown = any(map(names_program, after[:64]))
    woken = False
    for part in list(summary.parts.values()):
        drafter.spend(100 + 20 * (len(part.guarded) + len(part.paths) + len(part.later) + len(part.effects)))
        lines = list(_changed_commands(part, before, after, drafter))
        freed = _freed(part, _unguarded(before), undries, uncomments)
        part.paths += [replace(use, path=path) for use in part.paths if (path := _moved(use.path, before, after))]
        for line in lines + [line for line, commented in freed if not commented]:
            _add(part, drafter.fragment("shell", line))
        for line in (line for line, commented in freed if commented):
            _add(part, drafter.fragment(kind, line))
        woken |= bool(freed or lines)
    if may_matter(kind, new):
        _add_fragment(summary, kind, old, new, drafter)
    blind = (undries and _LONG_DRY_FLAG.search(old)) or (uncomments and len(after) < 2 and "echo" not in before)
    if blind and not (woken or shown or kind in CODE_KINDS or kind == "sql"):
        summary.add(doubt("a script in which an edit has enabled a command that it does not show"))


def _add(part: Part, fragment: Part) -> None:
    fragment.whole = fragment.is_idle and part.whole
    part.add(fragment)


def _add_fragment(summary: Summary, kind: Kind, old: str, new: str, drafter: Drafter) -> None:
    if kind not in TASK_KINDS:
        summary.add(Summary({ALWAYS: drafter.fragment(kind, new)}))
        summary.parts[ALWAYS].whole = False
        return
    file = drafter.task_file(kind, new, {})
    added = drafter.tasks(kind, file, loose=kind != "npm")
    added.first_task = ""
    summary.add(added)
    if not file.loose_lines:
        return
    # The edit starts within a task that it does not name.
    part = drafter.fragment("shell", "\n".join(file.loose_lines))
    earlier = drafter.fragment("shell", "\n".join(drafter.task_file(kind, old, {}).loose_lines))
    known = set(earlier.commands)
    owners = [each for each in summary.parts.values() if known.intersection(each.commands)]
    for owner in owners:
        owner.add(part)
    if not owners:
        as_before = bool(_acts(part)) and _acts(part) <= _acts(earlier)
        summary.add(Summary({SOME_TASK if as_before else ALWAYS: part}))


def _acts(part: Part) -> set[str]:
    return {effect.kind for effect in part.effects} | {" ".join(later.words[:2]) for later in part.later}


def _unguarded(words: list[str]) -> list[str]:
    return [word for word in words if word.rstrip("#") and word not in _GUARDS]


def _freed(part: Part, words: list[str], undries: bool, uncomments: bool) -> list[tuple[str, bool]]:
    """The guarded commands that the edit may have let loose, each with whether it was a comment."""
    comments = [line for line in part.guarded if _GUARD.match(line)]
    found = []
    if uncomments:
        found += [(_GUARD.sub("", line), True) for line in comments if all(word in line for word in words[:16])]
    if undries:
        dry = [line for line in (*part.guarded, *part.commands) if line not in comments and DRY_FLAG.search(line)]
        named = [line for line in dry if all(word in line for word in words[:16])]
        # If the edit shows a whole command, it is that one that runs. Otherwise the flag may be in a variable.
        others = [] if any(map(names_program, words[:64])) else dry
        found += [(DRY_FLAG.sub("", line), False) for line in named or others]
    return found


def _change(before: list[str], after: list[str]) -> tuple[list[str], list[str]]:
    """The words that differ. An insertion keeps the word beside it, to show its place."""
    shortest = min(len(before), len(after))
    start = next((at for at in range(shortest) if before[at] != after[at]), shortest)
    end = next((at for at in range(shortest - start) if before[-1 - at] != after[-1 - at]), shortest - start)
    if start + end == len(before):
        start, end = (start - 1, end) if start else (start, end - 1)
    if min(start, end) < 0 or max(len(before), len(after)) - start - end > _MOST_CHANGED_WORDS:
        return [], []
    return before[start : len(before) - end], after[start : len(after) - end]


def _changed_commands(part: Part, before: list[str], after: list[str], drafter: Drafter) -> Iterator[str]:
    """The commands behind the part's effects, as they read if the edit is within one of them."""
    commands = [*part.commands, *(line for line in part.guarded if not _GUARD.match(line))]
    old, new = (f" {' '.join(words)} " for words in _change(before, after)) if commands else ("", "")
    for detail in commands if old.strip() else ():
        drafter.spend(len(detail) + detail.count(old.strip()) * len(new))
        if old in (line := f" {detail} "):
            yield marks.shown(line.replace(old, new)).strip()


def _moved(path: str, before: list[str], after: list[str]) -> str | None:
    """Where a path leads once the edit has replaced its end, as when `DIR=build` becomes `DIR=src`."""
    match _change(before, after) if len(before) == len(after) <= _MOST_CHANGED_WORDS else None:
        case ([old], [new]) if path.endswith("/" + (end := old.removeprefix("./").strip("/"))) and "$" not in new:
            return new if new.startswith(("/", "~")) else path[: -len(end)] + new
    return None
