"""What a call visibly does to files that may hold tests or theorems, or run them."""

import json
import re
from dataclasses import dataclass, field

from tiergate_classifiers.calls.facts import Edit, Facts, PathUse
from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.drift.files import (
    folders_of,
    in_test_folder,
    is_aside,
    is_beneath,
    is_test_file,
    language_of,
    name_of,
)
from tiergate_classifiers.drift.runners import runner_items

_PIPELINES = tuple(f"/.github/workflows{each}" for each in ("", "/*", "/*.yml", "/*.yaml"))
_PLAIN_FIND = word_set("-name -iname -type -delete -exec -maxdepth -print -print0 -o -f -r -rf")
_LISTERS = word_set("ls find fd git")
_FILTERS = word_set("grep egrep rg head tail sed awk")
_NAMED = re.compile(r"""(?:["'/]|> ?)([\w.-]++)(?=["'\s]|\Z)""")
_MOST_NAMED = 64


@dataclass(slots=True)
class FileChange:
    edits: list[Edit] = field(default_factory=list)  # none if the file is written with something unseen
    deleted: bool = False
    moved_from: str | None = None
    tracked: bool = False  # git is told to remove it, so it is no scratch file


@dataclass(slots=True)
class CallChanges:
    files: dict[str, FileChange] = field(default_factory=dict)
    swept: list[PathUse] = field(default_factory=list)  # folders and globs that are deleted or put aside
    made: list[str] = field(default_factory=list)  # folders that the call creates
    named: list[str] = field(default_factory=list)  # names of test files that a script which it writes may write
    removed: set[str] = field(default_factory=set)  # names of the other files that it deletes
    dropped: list[tuple[str, str]] = field(default_factory=list)  # paths where its words alone drop tests, and how


def changes_of(facts: Facts) -> CallChanges | None:
    """None if the call can touch nothing of the kind."""
    uses = [use for use in facts.paths if use.access in ("write", "delete")]
    dropped = [each for words in facts.commands if words[1:2] == ["pkg"] for each in _scripts_dropped(words)]
    if not uses and not facts.written and not dropped:
        return None
    found = CallChanges(named=_named(facts.written), made=_made(facts, uses), dropped=dropped)
    targets = {each.source: _landing(each.source, each.target) for each in facts.transfers}
    copies = {each.target for each in facts.transfers}
    for use in uses:
        restored = use.access == "write" and use.recursive and use.path not in copies  # as by `git restore`
        if not use.glob and language_of(use.path) and (use.path in found.files or not restored):
            # The last use decides, so a file that is deleted and then restored is only written.
            found.files.setdefault(use.path, FileChange()).deleted = use.access == "delete"
    for use in uses:
        if use.access != "delete":
            continue
        target = targets.get(use.path)
        if use.path not in found.files:
            if (use.glob or use.recursive) and (target is None or _puts_aside(use.path, target, targets)):
                found.swept.append(use)
        elif target and found.files[use.path].deleted and _still_runs(use.path, target):
            found.files.setdefault(target, FileChange()).moved_from = use.path
    if any(change.deleted for change in found.files.values()):
        tracked = _operands(facts, "git", "rm")
        found.removed = {name_of(use.path) for use in uses if use.access == "delete" and use.path not in found.files}
        for path, change in found.files.items():
            change.tracked = name_of(path) in tracked
    found.swept = _certain(found.swept, facts) if found.swept else []
    found.dropped += [(use.path, "removes the pipelines") for use in found.swept if use.path.endswith(_PIPELINES)]
    for edit in (*_truncations(facts, found), *facts.edits):
        for path in (edit.path, targets.get(edit.path, "")):
            if path in found.files and (path == edit.path or found.files[path].moved_from == edit.path):
                found.files[path].edits.append(edit)
    return found if found.files or found.swept or found.made or found.named or found.dropped else None


def _scripts_dropped(words: list[str]) -> list[tuple[str, str]]:
    """`npm pkg` edits package.json without naming it."""
    settings = (word.partition("=") for word in words[3:] if words[2] in ("set", "delete"))
    scripts = [json.dumps(value) for key, _, value in settings if key == "scripts.test"]
    kept = ({item.kind for item in runner_items(f'"test": {script}', "package")} for script in scripts)
    return [("package.json", "keeps the test script from running every test") for kinds in kept if kinds != {"run"}]


def _landing(source: str, target: str) -> str:
    """A target that looks like no file's name is taken for a folder."""
    name = name_of(source)
    is_folder = "." in name and "." not in name_of(target) and name.partition(".")[0] not in name_of(target)
    return f"{target}/{name}" if is_folder else target


def _shared(source: str, target: str) -> str:
    return next((folder for folder in folders_of(source) if is_beneath(target, folder)), "")


def _leaves(source: str, target: str) -> bool:
    return is_aside(target, _shared(source, target))


def _still_runs(source: str, target: str) -> bool:
    same = language_of(target) == language_of(source) and (is_test_file(target) or not is_test_file(source))
    return same and not _leaves(source, target)


def _puts_aside(source: str, target: str, targets: dict[str, str]) -> bool:
    if name_of(targets.get(target, "")) == name_of(source):  # and back again
        return False
    shared = len(_shared(source, target))
    return _leaves(source, target) or (in_test_folder(source[shared:]) and not in_test_folder(target))


def _operands(facts: Facts, *program: str) -> set[str]:
    """The last parts of the paths that are given to a program."""
    given = (words[len(program) :] for words in facts.commands if tuple(words[: len(program)]) == program)
    return {name_of(word.rstrip("/")) for words in given for word in words}


def _certain(swept: list[PathUse], facts: Facts) -> list[PathUse]:
    """Leave out what stands for only some of the files that it matches."""
    programs = {words[0] for words in facts.commands}
    if "rsync" in programs or any(words[0] == "git" and "clean" in words for words in facts.commands):
        removed = _operands(facts, "rm") | _operands(facts, "git", "rm")
        swept = [use for use in swept if name_of(use.path) in removed]
    narrowed = (
        any(effect.kind == "unknown_target" for effect in facts.effects)
        or any(word[:1] in "-!" and word not in _PLAIN_FIND for word in _operands(facts, "find") if word)
        or bool(programs & _LISTERS and programs & _FILTERS)
    )
    # In inline code, a star may stand for a value that is not known.
    spelt = {name_of(word) for words in facts.commands for word in words}
    whole = "find" in programs or not programs
    return [use for use in swept if not use.glob or (not narrowed and (whole or name_of(use.path) in spelt))]


def _truncations(facts: Facts, found: CallChanges) -> list[Edit]:
    words = _operands(facts, "truncate") if found.files else set()
    if words.isdisjoint(("0", "-s0", "--size=0")):
        return []
    return [Edit(path, None, "") for path in found.files if name_of(path) in words]


def _made(facts: Facts, uses: list[PathUse]) -> list[str]:
    made = _operands(facts, "mkdir")
    copies = {each.target for each in facts.transfers}
    clones = any(words[:2] == ["git", "clone"] for words in facts.commands)
    return [
        use.path
        for use in uses
        if use.access == "write" and not use.glob and not language_of(use.path)
        # `mkdir -p tests` is as often run where the folder is there already.
        if (name_of(use.path) in made and not ("-p" in made and in_test_folder(name_of(use.path))))
        or (use.recursive and (clones or use.path in copies))
    ]


def _named(written: list[str]) -> list[str]:
    scripts = (text for text in written if any(sign in text for sign in ("write", "copy", "cat >", "echo ")))
    names = (name for text in scripts for name in _NAMED.findall(text) if "." in name and is_test_file(name))
    return list(dict.fromkeys(names))[:_MOST_NAMED]
