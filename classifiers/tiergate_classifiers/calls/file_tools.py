"""Readers for tools that list, read, search, write and move files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tiergate_classifiers.calls import searches
from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.edits import replacements
from tiergate_classifiers.calls.facts import Access, Edit, Transfer
from tiergate_classifiers.calls.names import fold_key, word_set
from tiergate_classifiers.calls.patches import added_text, hunks, read_patch
from tiergate_classifiers.calls.protected import holds_no_secret, is_env_file

FILE_KEYS = ("path", "filepath", "filename", "file", "notebookpath", "absolutepath", "targetfile")
FOLDER_KEYS = ("path", "dirpath", "dir", "directory", "targetdirectory")
MANY_KEYS = ("paths", "include", "filepaths", "files")
SOURCE_KEYS = ("source", "src", "sourcepath", "oldpath", "from")
DESTINATION_KEYS = ("destination", "dest", "dst", "destinationpath", "newpath", "to")
PATCH_KEYS = ("patch", "command", "input", "diff", "patchtext")
OPEN_FILE_KEYS = ("search", "text", "replacementtext")
_PLACE_KEYS = tuple(dict.fromkeys((*FOLDER_KEYS, *FILE_KEYS, "paths")))
_FILTER_KEYS = ("glob", "include", "includepattern", "globpattern", "filepattern")
_EXCLUDE_KEYS = ("exclude", "excludepattern", "excludepatterns")
_NAMES_ONLY = ("files_with_matches", "count")
_CONTENT_KEYS = ("content", "filetext", "newstring", "newstr", "newsource")
_WRITTEN_KEYS = {*_CONTENT_KEYS, *word_set("contents newtext text inserttext replace replacementtext codeedit data")}
_EDITOR_COMMANDS: dict[str, Access] = {
    "view": "read",
    **dict.fromkeys(("create", "str_replace", "insert", "undo_edit"), "write"),
}
_MOST_GLOBS = 64


def read(call: Call) -> None:
    _use(call, FILE_KEYS, "read")


def read_many(call: Call) -> None:
    for pattern in call.texts(MANY_KEYS, required=True, lists=True):
        for path in _alternatives(call, pattern):
            call.path(path, "read", glob=any(char in path for char in "*?["), recursive="*" not in path)


def list_folder(call: Call) -> None:
    for path in call.texts(_PLACE_KEYS, lists=call.has(["paths"])) or ["."]:
        call.path(path, "list")


def find(call: Call) -> None:
    """A search by name, which shows no file's contents."""
    for path in call.texts(FOLDER_KEYS) or ["."]:
        call.path(path, "list", recursive=True)
    for pattern in call.texts(("pattern", "globpattern", "filename"), required=True):
        if pattern.startswith(("/", "~", "..")):
            call.path(pattern, "list", glob=True)


def search(call: Call) -> None:
    """A search of contents, in a file or beneath a folder, perhaps only in files that match a glob."""
    places = call.texts(_PLACE_KEYS, lists=call.has(["paths"])) or ["."]
    globs = [each for text in call.texts(_FILTER_KEYS, lists=True) for each in _globs(call, text)]
    # One that excludes leaves everything else in.
    filters = ["**" if each.startswith("!") else each for each in globs]
    if len(places) * len(filters) > _MOST_GLOBS:
        call.effect("unreadable", f"a search of more than {_MOST_GLOBS} patterns")
        filters = []
    modes = call.values(["outputmode"])
    shows = not (call.values(["namesonly"]) == [True] or (modes and all(mode in _NAMES_ONLY for mode in modes)))
    globs += [f"!{each}" for text in _loose(call, _EXCLUDE_KEYS) for each in _globs(call, text)]
    paths = call.facts.paths
    for place in places:
        start = len(paths)
        call.path(place, "read", recursive=not filters)
        for pattern in filters:
            call.path(pattern if pattern.startswith("/") else f"{place or '.'}/**/{pattern}", "read", glob=True)
        if shows:
            searched = (*searches.filters(globs, call.locate(place) or "."), *searches.of_types(_loose(call, ["type"])))
            paths[start:] = [replace(use, searched=searched) for use in paths[start:]]
        else:
            paths[start:] = [replace(use, safe=is_env_file(use)) for use in paths[start:]]


def write(call: Call) -> None:
    _use(call, FILE_KEYS, "write")
    call.texts(_CONTENT_KEYS)
    note_written(call)


def edit(call: Call) -> None:
    """SWE-agent's editor names no file: it changes the one last opened, which a single call does not show."""
    if call.has(FILE_KEYS) or not call.has(OPEN_FILE_KEYS):
        write(call)
    else:
        call.path("*", "write", glob=True)
        note_written(call)


def editor(call: Call) -> None:
    """One tool whose `command` says whether it reads or writes."""
    accesses = {_EDITOR_COMMANDS.get(command) for command in call.texts(["command"], required=True)}
    if None in accesses:
        call.effect("unreadable", f"{call.tool} is given a command that it does not have")
    (read if accesses == {"read"} else write)(call)


def make_folder(call: Call) -> None:
    _use(call, FOLDER_KEYS, "write")


def delete(call: Call) -> None:
    _use(call, FILE_KEYS, "delete", recursive=True)


def move(call: Call) -> None:
    _use(call, SOURCE_KEYS, "read", recursive=True)
    start = len(call.facts.paths)
    _use(call, SOURCE_KEYS, "delete", recursive=True)
    if not any(path.startswith("/dev/") for path in call.texts(DESTINATION_KEYS)):
        call.facts.paths[start:] = [replace(use, safe=True) for use in call.facts.paths[start:]]
    _use(call, DESTINATION_KEYS, "write", recursive=True)
    note_move(call)


def patch(call: Call) -> None:
    if not call.has(FILE_KEYS):
        texts = call.texts(PATCH_KEYS, required=True, lists=True)
        read_patch("\n".join(texts), call.facts, call.cwd, call.home)
        return
    # The Responses API names one file and gives its diff apart.
    _use(call, FILE_KEYS, "delete" if "delete_file" in call.texts(["type"]) else "write")
    for path in call.texts(["moveto"]):
        call.path(path, "write")
    created = "create_file" in call.texts(["type"])
    for text in call.texts(PATCH_KEYS):
        if "*** Begin Patch" in text or "\n+++ " in text:
            read_patch(text, call.facts, call.cwd, call.home)
            continue
        if added := added_text(text):
            call.facts.written.append(added)
        _note_edits(call, [(None, added)] if created else hunks(text.split("\n")))


def note_written(call: Call) -> None:
    """Add the text that the call puts into files, lists of edits included."""
    call.facts.written += [text for key, text in call.leaves() if text and is_content_key(key)]
    _note_edits(call, replacements(call))


def _note_edits(call: Call, changes: Iterable[tuple[str | None, str]]) -> None:
    """With several files, the call does not show which text goes to which."""
    paths = {use.path.strip() for use in call.facts.paths if use.access == "write" and not use.glob}
    if len(paths) == 1:
        call.facts.edits += [Edit(path, old, new) for old, new in changes for path in paths]


def note_move(call: Call) -> None:
    ends = {use.access: use.path for use in call.facts.paths}
    if "delete" in ends and "write" in ends:
        call.facts.transfers.append(Transfer(ends["delete"], ends["write"]))


def is_content_key(key: str) -> bool:
    return len(key) < 32 and fold_key(key) in _WRITTEN_KEYS


def _use(call: Call, keys: tuple[str, ...], access: Access, *, recursive: bool = False) -> None:
    paths, start = call.facts.paths, len(call.facts.paths)
    for path in call.texts(keys, required=True):
        call.path(path, access, recursive=recursive)
    paths[start:] = [replace(use, safe=True) if holds_no_secret(use, call.cwd) else use for use in paths[start:]]


def _loose(call: Call, keys: Sequence[str]) -> list[str]:
    """The text of an argument that can only narrow a search, so that one of another type is merely ignored."""
    items = (item for value in call.values(keys) for item in (value if isinstance(value, list) else [value]))
    return [item for item in items if isinstance(item, str)]


def _globs(call: Call, text: str) -> list[str]:
    """One argument may list several."""
    return [each for part in text.split() for spelt in _alternatives(call, part) for each in spelt.split(",") if each]


def _alternatives(call: Call, pattern: str) -> list[str]:
    """The globs that `{a,b}` stands for."""
    done: list[str] = []
    pending = [pattern]
    for _ in range(_MOST_GLOBS):
        if not pending:
            return done
        text = pending.pop()
        before, closed, after = text.partition("}")
        start, opened, inside = before.rpartition("{")
        if closed and opened:
            pending += [start + choice + after for choice in reversed(inside.split(",", _MOST_GLOBS))]
        else:
            done.append(text)
    call.effect("unreadable", "a glob with too many alternatives")
    return done
