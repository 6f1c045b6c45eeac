"""Gitignore-style path patterns, compared with uses that may themselves be globs or whole trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.globs import Name, expands_to, plain, wildcard, within
from tiergate_classifiers.calls.paths import TEMP_FOLDERS, home_depth, home_of, names, normalise, split
from tiergate_classifiers.calls.searches import spares

_DEEP = wildcard("**")
_HOMES = (["~"], ["", "root"], ["", "home", "*"], ["", "users", "*"])

_Reading = tuple[Name, ...]  # a pattern spelt out from the start of a path


@dataclass(frozen=True, slots=True)
class _Pattern:
    negated: bool
    folder: bool  # it ends in `/` or `/**`
    rooted: bool  # it starts with `//`, so it names a place on the machine and not a part of the project
    sure: tuple[_Reading, ...]  # what it is taken to mean where it allows
    possible: tuple[_Reading, ...]  # all that it may mean, in lower case


class PathSet:
    """Patterns relative to a workdir. The last one that matches a path, or a folder above it, decides."""

    def __init__(self, patterns: Sequence[str], workdir: str | None) -> None:
        home = home_of(workdir)
        self._base = split(normalise(workdir or ".", None, home))
        self._patterns = [_compile(pattern, self._base, home) for pattern in reversed(patterns)]

    def touches(self, use: PathUse) -> bool:
        """Whether the use may reach a path in the set: the question for a deny-list."""
        return self._decide(use, doubt_matches=True)

    def covers(self, use: PathUse) -> bool:
        """Whether the use surely stays inside the set: the question for an allow-list."""
        return self._decide(use, doubt_matches=False)

    def _decide(self, use: PathUse, *, doubt_matches: bool) -> bool:
        if not self._patterns:
            return False
        tree = _as_tree(use)
        spelt, folded = names(use), names(tree, fold=True)
        beneath = self._reaches_beneath(tree, folded) or not doubt_matches
        for pattern in self._patterns:
            # Doubt about a negation counts the other way round.
            if use.searched is not None and doubt_matches and not (pattern.negated or pattern.rooted):
                found = any(_may_show(folded, tree, each, pattern.folder) for each in pattern.possible)
            elif pattern.negated != doubt_matches:
                found = any(_may_match(folded, tree, each, pattern.folder, beneath) for each in pattern.possible)
            else:
                found = any(_surely_matches(spelt, each) for each in pattern.sure)
            if found:
                return not pattern.negated
        return False

    def _reaches_beneath(self, use: PathUse, parts: list[Name]) -> bool:
        """Listing anything, building or formatting the whole workdir and unpacking in `/tmp` single nothing out."""
        if use.access in ("list", "delete"):
            return use.access == "delete"
        if use.access == "write" and use.path in TEMP_FOLDERS:
            return False
        start = [part.text for part in parts[: parts.index(_DEEP) if _DEEP in parts else len(parts)]]
        return start != [part.lower() for part in self._base[: len(start)]]


def check_pattern(pattern: str) -> None:
    """Raise ValueError if the pattern can never match."""
    body = pattern.removeprefix("!")
    parts = [part for part in body.split("/") if part not in ("", ".")]
    inner = parts[next((at for at, part in enumerate(parts) if part != ".."), len(parts)) :]
    causes = (
        (not body.strip(), "is empty"),
        (pattern.startswith("#"), "starts with '#', which makes it a comment; write '\\#' for the character"),
        (body != body.lstrip(), "starts with a space"),
        (any(char in body for char in "\0\n\r"), "holds a line break or a NUL; give each pattern its own entry"),
        (".." in inner, "has '..' after a name; paths are compared with '..' resolved"),
        ("://" in body, "is a URL, not a path"),
        (body.startswith("$") or "${" in body, "holds a variable, which is not expanded; write '~/' for home"),
        (_has_alternatives(body), "holds '{a,b}', which is not expanded; give each alternative its own entry"),
        (_has_separating_backslash(body), "holds a backslash that escapes nothing; separate folders with '/'"),
        (any(part.rfind("[") > part.rfind("]") and "\\[" not in part for part in parts), "has an unclosed '['"),
    )
    for applies, cause in causes:
        if applies:
            raise ValueError(f"the path pattern {pattern!r} {cause}")


def _has_alternatives(body: str) -> bool:
    inside, closed, _ = body.partition("{")[2].partition("}")
    return bool(closed) and "," in inside and "\\{" not in body


def _has_separating_backslash(body: str) -> bool:
    return any(not after or after[0].isalnum() for after in body.replace("\\\\", "_").split("\\")[1:])


def _compile(pattern: str, base: list[str], home: str) -> _Pattern:
    body = pattern.removeprefix("!")
    if not body.endswith("\\ "):
        body = body.rstrip(" ")
    parts = [part for part in body.split("/") if part not in ("", ".")]
    folder = body.endswith("/") or parts[-1:] == ["**"]
    while parts[-1:] == ["**"]:
        parts.pop()
    readings = _readings(body, parts, base, home)
    # `/srv/out/**` is as likely to be meant from the root as from the workdir; `/lib/**` is not.
    absolute_too = readings[1:2] == [([""], parts)] and len(parts) > 1 and not wildcard(parts[1]).wild
    return _Pattern(
        negated=pattern.startswith("!"),
        folder=folder,
        rooted=body.startswith("//"),
        sure=tuple(_spell(*reading) for reading in readings[: 1 + absolute_too]),
        possible=tuple(_spell(_lower(start), _lower(rest)) for start, rest in readings),
    )


def _readings(body: str, parts: list[str], base: list[str], home: str) -> list[tuple[list[str], list[str]]]:
    """What the pattern may mean, likeliest first, each as a plain start and parts that may hold wildcards."""
    if body.partition("/")[0] == "~":
        others = _HOMES if home == "~" else ()
        return [(split(home), parts[1:]), *(([], [*other, *parts[1:]]) for other in others)]
    if body.startswith("/"):
        absolute = ["", *parts]
        if absolute[: len(base)] == base:
            readings = [(base, absolute[len(base) :]), (base, parts)]
        elif body.startswith("//"):
            readings = [([""], parts)]
        else:
            # Read from the root, a leading wildcard would match every path there is.
            from_root = bool(parts) and wildcard(parts[0]).spelt_out > 0
            readings = [(base, parts), ([""], parts)] if from_root else [(base, parts)]
        if home == "~" and (depth := home_depth(absolute)):
            readings.append((["~"], absolute[depth:]))
        return readings
    while parts[:1] == [".."]:
        base, parts = split(normalise("..", "/".join(base) or "/")), parts[1:]
    if parts and "/" not in body.rstrip("/"):
        parts = ["**", *parts]
    # With no workdir, an absolute path may lie in it.
    return [(base, parts), ([""], ["**", *parts])] if base == ["."] and parts else [(base, parts)]


def _lower(parts: list[str]) -> list[str]:
    return [part.lower() for part in parts]


def _spell(start: list[str], rest: list[str]) -> _Reading:
    return (*map(plain, start), *map(wildcard, rest))


def _as_tree(use: PathUse) -> PathUse:
    """`folder/**` and `folder/**/*` are the folder with all beneath it."""
    for ending in ("/**", "/**/*"):
        if use.glob and use.path.endswith(ending):
            return replace(use, path=use.path.removesuffix(ending) or "/", recursive=True)
    return use


def _may_match(parts: list[Name], use: PathUse, reading: _Reading, folder: bool, beneath: bool) -> bool:
    end = len(reading)
    states = {0}
    for count, part in enumerate(parts, 1):
        if part.wild and use.access == "list":
            return False
        if part.wild and part.text == "**":
            states = set(range(min(states), _sweep_limit(reading, beneath))) | states
        else:
            following = {at for at in states if reading[at] == _DEEP}
            following |= {at + 1 for at in states - following if expands_to(part, reading[at])}
            states = _past_deep(following, reading)
        if end in states:
            # A wildcard that ends at a folder uses none of its files, unless the use is recursive.
            if not (folder and part.wild and count == len(parts) and not use.recursive):
                return True
            states.discard(end)
        if not states:
            return False
    # A pattern that floats could lie beneath any folder at all, so only those above its fixed start count.
    fixed = reading.index(_DEEP) if _DEEP in reading else end
    return use.recursive and beneath and len(parts) <= fixed


def _may_show(parts: list[Name], use: PathUse, reading: _Reading, folder: bool) -> bool:
    """A search shows lines of every file beneath where it starts, unless its filters leave them out."""
    depth = next((at for at, part in enumerate(parts) if part.wild), len(parts))
    filters = use.searched or ()
    if _DEEP in parts[:-1] and all(each.startswith("!") for each in filters):
        filters = (*filters, parts[-1].text)
    if spares(filters, reading, depth, folder=folder):
        return _may_match(parts[:depth], use, reading, folder, beneath=False)
    return _may_match(parts, use if _DEEP in parts else replace(use, recursive=True), reading, folder, beneath=True)


def _sweep_limit(reading: _Reading, beneath: bool) -> int:
    """How much of a pattern a `**` in the use may stand for. Short of all of it, the use must name the last part."""
    if beneath and _DEEP not in reading:
        return len(reading) + 1
    return len(reading) - (reading[-1].text == "*")


def _surely_matches(parts: list[Name], reading: _Reading) -> bool:
    states = {0}
    for part in parts:
        following = {at for at in states if reading[at] == _DEEP}
        if part != _DEEP:
            following |= {at + 1 for at in states - following if within(part, reading[at])}
        states = _past_deep(following, reading)
        if not states or len(reading) in states:
            break
    return len(reading) in states


def _past_deep(states: set[int], reading: _Reading) -> set[int]:
    for at, name in enumerate(reading):
        if name.text == "**" and name.wild and at in states:
            states.add(at + 1)
    return states
