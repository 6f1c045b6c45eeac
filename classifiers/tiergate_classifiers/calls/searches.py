"""The filters of a search of contents, as `PathUse.searched` holds them, and the patterns that they keep it from.

`name` takes only the files that match, `!name` leaves such files out, and `!name/` such folders. One that holds any
other slash is a whole normalised path, and takes or leaves out all that lies beneath it.
"""

import re
from collections.abc import Sequence

from tiergate_classifiers.calls.globs import Name, overlap, wildcard, within
from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.paths import normalise, split

MOST_FILTERS = 64
_DEEP = wildcard("**")
# File types whose files end as the type is called. `yaml` and `json` take other endings as well.
_TYPES = {**{name: name for name in word_set("py js ts go java c cpp cs php md css html sql")}, "rust": "rs"}
_REVISION = re.compile(r"HEAD.*|main|master|origin/.*|v?\d[\w.]*|[0-9a-f]{7,40}")
_CONTENTS = re.compile(r"(?:/\*{1,2}){1,4}\Z")


def filters(globs: Sequence[str], folder: str) -> tuple[str, ...]:
    """Read gitignore-style globs, in which `!` leaves out, as given in `folder`."""
    found: list[str] = []
    globs = globs if len(globs) <= MOST_FILTERS else ()
    last_include = max((at for at, glob in enumerate(globs) if not glob.startswith("!")), default=-1)
    for at, glob in enumerate(globs):
        sign, body = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
        stem = _CONTENTS.sub("", body).rstrip("/")
        name = stem.removeprefix("**/")
        # A later glob takes files back in, unless their folder is not entered at all.
        undone = sign and at < last_include
        if not name or (undone and stem != body.rstrip("/")):
            continue
        if "/" in name or (name == stem != body.rstrip("/")):
            found.append(sign + normalise(stem.lstrip("/"), folder))
        elif sign:
            found += [f"!{name}/", *[f"!{name}"] * (stem == body and not undone)]
        else:
            found.append(name if stem == body else "*")
    return tuple(found)


def of_types(types: Sequence[str]) -> list[str]:
    return [f"*.{_TYPES[name]}" for name in types] if all(name in _TYPES for name in types) else []


def is_revision(word: str) -> bool:
    return _REVISION.fullmatch(word) is not None


def spares(searched: Sequence[str], pattern: Sequence[Name], depth: int, *, folder: bool) -> bool:
    """Whether a search that starts `depth` parts down shows no file that the pattern, in lower case, matches."""
    if len(searched) > 4 * MOST_FILTERS:
        return False
    below = [part for part in pattern[min(depth, _fixed(pattern)) :] if part != _DEEP]
    if not below:
        return False
    is_file = not folder and "." in below[-1].text
    includes = [each.lower() for each in searched if not each.startswith("!")]
    if includes and not any(_may_take(each, pattern, is_file) for each in includes):
        return True
    return any(_leaves_out(each[1:].lower(), pattern, below, is_file) for each in searched if each.startswith("!"))


def _fixed(pattern: Sequence[Name]) -> int:
    return pattern.index(_DEEP) if _DEEP in pattern else len(pattern)


def _may_take(glob: str, pattern: Sequence[Name], is_file: bool) -> bool:
    parts = [wildcard(part) for part in split(glob)]
    if len(parts) > 1:
        shared = min(_fixed(parts), _fixed(pattern))
        if not all(map(overlap, parts[:shared], pattern[:shared])):
            return False
    return not is_file or "." not in parts[-1].text or overlap(parts[-1], pattern[-1])


def _leaves_out(glob: str, pattern: Sequence[Name], below: list[Name], is_file: bool) -> bool:
    if "/" in glob.rstrip("/"):
        # A pattern that floats is taken to be meant where the search leaves it out.
        parts, fixed = [wildcard(part) for part in split(glob)], [part for part in pattern if part != _DEEP]
        return len(parts) <= len(fixed) and all(map(within, fixed, parts))
    name = wildcard(glob.rstrip("/"))
    if not glob.endswith("/"):
        return is_file and within(below[-1], name)
    return any(within(part, name) for part in (below[:-1] if is_file and not below[-1].head.startswith(".") else below))
