"""The table of programs in `programs/*.toml`. docs/shell.md describes its format."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import translate
from typing import Any, Literal, get_args

from tiergate_classifiers.calls.facts import EffectKind, LocalData

_EFFECTS = frozenset([*get_args(EffectKind), "none"])
_VERBS = ("remote", "local", "project")
_SWITCHES = ("recursive", "search", "everyday", "clusters", "saves", "edits", "mirrors", "wraps", "forwards", "idle")
_TEXTS = ("default", "language")


class TableError(ValueError):
    """An entry of the table is malformed. The message names it."""


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The names that entries may use."""

    roles: Collection[str]
    outputs: Collection[str]
    find_reader: Callable[[str], object]


@dataclass(slots=True)
class Program:
    """What a program or one of its subcommands does."""

    args: tuple[str, ...] = ("path...",)
    options: Mapping[str, str] = field(default_factory=dict)  # the role of each option's value
    leading: Mapping[str, str] = field(default_factory=dict)  # options that subcommands do not inherit
    when: tuple[tuple[frozenset[str], Mapping[str, Any]], ...] = ()  # fields that flags change
    flags: frozenset[str] = frozenset()  # every flag that `when` names
    effect: str = "none"
    verbs: str = ""  # whose verbs decide the effect: see `services.py`
    holds: LocalData | Literal[""] = ""  # what its store holds
    input: str = "text"
    output: str = "unknown"
    reader: str = ""
    language: str = ""
    default: str = ""
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    widens: tuple[str, ...] = ()
    idle: bool = False
    recursive: bool = False
    edits: bool = False
    mirrors: bool = False
    saves: bool = False
    wraps: bool = False
    forwards: bool = False
    search: bool = False
    everyday: bool = False
    clusters: bool = True
    children: dict[str, Program] = field(default_factory=dict)
    patterns: list[tuple[re.Pattern[str], Program]] = field(default_factory=list)

    @property
    def scans(self) -> bool:
        return self.reader == "scanners.scanner"

    def child(self, word: str) -> Program | None:
        word = word.lower()
        return self.children.get(word) or next((each for name, each in self.patterns if name.match(word)), None)

    def given(self, flags: Collection[str]) -> Program:
        changes: dict[str, Any] = {}
        for names, fields in self.when:
            if any(name in flags for name in names):
                changes.update(fields)
        return replace(self, **changes) if changes else self


def load(sources: Iterable[str], vocabulary: Vocabulary) -> Program:
    """Return the entry whose children are the programs."""
    root = Program()
    entries = [(key.split(), entry) for source in sources for key, entry in tomllib.loads(source).items()]
    families = {levels[0].partition("|")[0] + "+": levels[0] for levels, _ in entries if len(levels) == 1}
    for levels, entry in sorted(entries, key=lambda item: len(item[0])):
        try:
            fields = _fields(entry, vocabulary)
            if levels[0].endswith("+") and len(levels) > 1:
                levels[0] = families[_one_of(levels[0], families)]
            parents = [root]
            for level in levels[:-1]:
                parents = [_step(parent, name) for parent in parents for name in level.split("|")]
            for parent in {id(parent): parent for parent in parents}.values():
                program = _inherit(parent, fields)
                for name in levels[-1].split("|"):
                    _attach(parent, name, program)
        except (TableError, AttributeError, ImportError, TypeError) as error:
            raise TableError(f"{' '.join(levels)}: {error}") from error
    return root


def _step(parent: Program, name: str) -> Program:
    """Return a child to hang subcommands on: its own copy, as other names may share the entry."""
    shared = parent.children.get(name) or _inherit(parent, {})
    own = parent.children[name] = replace(shared, children=dict(shared.children), patterns=list(shared.patterns))
    return own


def _attach(parent: Program, name: str, program: Program) -> None:
    if "*" in name:
        parent.patterns.append((re.compile(translate(name)), program))
    elif name in parent.children:
        raise TableError(f"{name} is described twice")
    else:
        parent.children[name] = program


def _inherit(parent: Program, fields: Mapping[str, Any]) -> Program:
    when = parent.when + fields.get("when", ())
    inherited = {name: role for name, role in parent.options.items() if name not in parent.leading}
    options = {**inherited, **fields.get("leading", {}), **fields.get("options", {})}
    merged = {
        "options": {name: role for name, role in options.items() if role != "flag"},
        "leading": fields.get("leading", {}),
        "when": when,
        "flags": frozenset(name for names, _ in when for name in names),
    }
    return replace(parent, children={}, patterns=[], **{**fields, **merged})


def _fields(entry: Mapping[str, Any], vocabulary: Vocabulary) -> dict[str, Any]:
    choices = {
        "effect": _EFFECTS,
        "verbs": _VERBS,
        "holds": get_args(LocalData),
        "input": vocabulary.roles,
        "output": vocabulary.outputs,
    }
    fields: dict[str, Any] = {"verbs": ""} if "effect" in entry else {}  # a stated effect is not left to the verb
    for key, value in entry.items():
        if key in choices:
            fields[key] = _one_of(value, choices[key])
        elif key == "reader":
            vocabulary.find_reader(value)
            fields[key] = value
        elif key == "args":
            fields[key] = tuple(value.split())
            for role in fields[key]:
                _one_of(role.removesuffix("..."), vocabulary.roles)
            if value.count("...") > 1:
                raise TableError("only one role can repeat")
        elif key in ("options", "leading"):
            fields[key] = {name: _one_of(role, vocabulary.roles) for role in value for name in value[role].split()}
        elif key == "when":
            fields[key] = tuple((frozenset(names.split()), _fields(value[names], vocabulary)) for names in value)
        elif key in ("reads", "writes", "widens"):
            fields[key] = tuple(value.split())
        elif (key in _SWITCHES and isinstance(value, bool)) or (key in _TEXTS and isinstance(value, str)):
            fields[key] = value
        else:
            raise TableError(f"{key} = {value!r} is not a known field with a value of its type")
    return fields


def _one_of(value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise TableError(f"{value!r} is not one of {', '.join(sorted(choices))}")
    return value
