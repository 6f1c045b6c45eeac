"""A call as a reviewer reads it: every argument whole, an edit as a diff, and its effects in plain words."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, NamedTuple

from tiergate.core import model_line
from tiergate.core.visible import visible
from tiergate_classifiers.calls import shell_text
from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.edits import replacements
from tiergate_classifiers.calls.facts import Context, EffectKind, Facts

EFFECTS: dict[EffectKind, str] = {
    "push": "Sends commits to a remote repository",
    "publish": "Publishes a package or an image, or changes something on a code host",
    "deploy": "Changes infrastructure or a remote machine",
    "upload": "Sends files or data to another host",
    "sudo": "Gains privileges",
    "drop": "Drops or empties a table or a database",
    "discard": "Discards uncommitted or unpushed work, or a folder of the project",
    "destroy": "Destroys local data, or ends processes broadly",
    "bypass": "Gets round a commit hook or a check",
    "run_download": "Runs code that it downloads",
    "wipe": "Destroys the root, a home folder or a disk",
    "admin": "Runs one of Tiergate's administrative commands",
    "unknown_program": "Runs a program that cannot be worked out",
    "unknown_target": "Deletes something that cannot be worked out",
    "unreadable": "Cannot be read, so it may do anything",
    "opaque": "Runs code that the gateway cannot see into",
    "send": "Sends something to someone, such as mail or money",
    "change": "Changes something that is not a file, such as rows or a booking",
}
_ACCESS = {"delete": "Deletes", "write": "Writes", "read": "Reads", "list": "Lists"}
_PATCH = re.compile(r"^(@@|\*\*\* Begin Patch)", re.MULTILINE)
# Matching lines up is worse than quadratic. Past this many, an edit is all of the old and then all of the new.
_LINES_MATCHED = 400
_LINES_DRAWN = 2000  # one by one, with their numbers
_AROUND = 160

Line = tuple[str, str]  # added, removed or kept; and its text


class Block(NamedTuple):
    name: str
    lines: list[Line]
    length: int  # in lines
    signs: bool = False  # the page adds + and -, which are not part of the text


def blocks(tool: str, arguments: dict[str, Any]) -> list[Block]:
    """Every argument is in one of these. Only an old and a new text that a diff shows in full are not repeated."""
    # All of a command runs, so no part of one may be drawn as if it were being removed.
    runs = shell_text(tool, arguments, Context()) is not None
    edits = [] if runs else [(old, new) for old, new in replacements(Call(tool, arguments, None)) if old]
    in_diff = _only_keys(arguments, edits[0]) if len(edits) == 1 else []
    shown = [
        _block(name if isinstance(value, str) and value else f"{name} (JSON)", _lines(value, patches=not runs))
        for name, value in arguments.items()
        if name not in in_diff
    ]
    small = sum(old.count("\n") + new.count("\n") + 2 for old, new in edits) <= _LINES_MATCHED
    for number, (old, new) in enumerate(edits, 1):
        shown.append(_block(" → ".join(in_diff) or f"edit {number}, as a diff", list(_diff(old, new, small)), True))
    return shown


def redefinition(old: str, new: str) -> Block:
    small = old.count("\n") + new.count("\n") + 2 <= _LINES_MATCHED
    return _block("its definition, before and now", list(_diff(old, new, small)), True)


def hides_values(held: dict[str, Any]) -> bool:
    return "[secret:" in text_of(held)


def effects(kinds: list[EffectKind], facts: Facts | None) -> Iterator[tuple[str, list[str]]]:
    """Each thing that the call does, with what it does it to."""
    facts = facts or Facts()
    for kind in kinds:
        found = (one.attributes.items() for one in facts.effects if one.kind == kind)
        yield (
            EFFECTS[kind],
            list(dict.fromkeys(f"{name}: {value}" for named in found for name, value in named if value)),
        )
    for access, verb in _ACCESS.items():
        if uses := [use for use in facts.paths if use.access == access]:
            yield verb, [use.path + " and all beneath it" * use.recursive for use in uses]
    for access, verb in (("send", "Sends data to"), ("fetch", "Fetches from")):
        if hosts := [use.host for use in facts.hosts if use.access == access]:
            yield verb, ["a host that cannot be worked out" if host == "*" else host for host in hosts]
    if facts.packages:
        yield "Installs", facts.packages
    for work in facts.restricted:
        yield f"Does restricted {work.domain} work on", list(work.assets)


def headline(held: dict[str, Any]) -> str:
    """One line for a list. Nothing is approved from it."""
    if "tool" in held:
        arguments = held.get("arguments") or {}
        if held["tool"] == "bash" and list(arguments) == ["command"]:
            return shortened(f"$ {arguments['command']}")
        return shortened(" ".join([held["tool"], *(f"{name}={text_of(value)}" for name, value in arguments.items())]))
    if "model" in held:
        return shortened(model_line.asked(held))
    if "application" in held:
        return shortened(f"A {held['application']['domain']} grant: {held['application']['purpose']}")
    return shortened(held["brief"].get("goal", "") if "brief" in held else held.get("text", ""))


def sighting(reason: str, output: object) -> tuple[str, str, str]:
    """The part of an output that holds the value which a reason begins with: before it, it, and after it."""
    text, value = text_of(output), reason.rpartition(" (in ")[0]
    if not value or (at := text.find(value)) < 0:
        return text[: 2 * _AROUND] + "…" * (len(text) > 2 * _AROUND), "", ""
    start, end = max(at - _AROUND, 0), at + len(value) + _AROUND
    return "…" * (start > 0) + text[start:at], value, text[at + len(value) : end] + "…" * (end < len(text))


def shortened(text: str, length: int = 140) -> str:
    return visible(text[:length].replace("\n", " ↵ ")) + "…" * (len(text) > length)


def text_of(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _block(name: str, lines: list[Line], signs: bool = False) -> Block:
    if len(lines) <= _LINES_DRAWN:
        return Block(name, lines, len(lines), signs)
    if not signs:
        return Block(name, [("kept", "\n".join(text for _, text in lines))], len(lines))
    stretches = [(kind, "\n".join(text for _, text in same)) for kind, same in groupby(lines, lambda line: line[0])]
    return Block(name, stretches, len(lines), signs)


def _only_keys(arguments: dict[str, Any], edit: tuple[str, str]) -> list[str]:
    """The two arguments that are the edit, if there is no doubt which they are."""
    keys = [
        [name for name, value in arguments.items() if value == text and name.lower().startswith(starts)]
        for text, starts in zip(edit, (("old", "search"), ("new", "replace")), strict=True)
    ]
    return [names[0] for names in keys] if all(len(names) == 1 for names in keys) and keys[0] != keys[1] else []


def _lines(value: object, *, patches: bool) -> list[Line]:
    text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False, indent=2)
    marks = {"+": "added", "-": "removed"} if patches and _PATCH.search(text) else {}
    return [(marks.get(line[:1], "kept"), line) for line in text.split("\n")]


def _diff(old: str, new: str, match: bool) -> Iterator[Line]:
    before, after = old.split("\n"), new.split("\n") if new else []
    whole = [("replace", 0, len(before), 0, len(after))]
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes() if match else whole:
        yield from (("kept" if tag == "equal" else "removed", line) for line in before[start:end])
        if tag != "equal":
            yield from (("added", line) for line in after[new_start:new_end])
