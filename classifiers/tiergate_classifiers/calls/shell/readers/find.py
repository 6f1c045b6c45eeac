"""`find` and `fd`: which names they match, and what they do with them."""

import re
from dataclasses import replace
from itertools import pairwise

from tiergate_classifiers.calls import searches
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.readers.batch import filled
from tiergate_classifiers.calls.shell.syntax import MAX_DEPTH, TooDeepError

_RUNS = frozenset(["-exec", "-execdir", "-ok", "-okdir"])
_WRITES = frozenset(["-fprint", "-fprint0", "-fprintf", "-fls"])
_NAMES = frozenset(["-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename"])
_TAKES_TEXT = frozenset(["-regex", "-iregex", "-lname", "-ilname", "-printf"])
_NOT_A_TEST = frozenset(["!", "-not", *_NAMES, *_TAKES_TEXT])  # what follows these is negated, or only a value
_MOST_TESTS = 64
_ENDINGS = re.compile(r"\.[*+]\\\.(\w+|\\?\((?:\w++\\?\|)*+\w++\\?\))\$?")

Names = list[str] | None  # patterns for the names that pass a test; None if any name may


class _Expression:
    def __init__(self, words: list[str]) -> None:
        self._words = words
        self._at = 0
        self.actions: list[tuple[list[str], Names]] = []  # each with the names that reach it
        self.skipped: list[str] = []  # the names and paths that are pruned, or that a negated test turns away

    def read(self) -> Names:
        names = self._alternatives(None, 0)
        while self._at < len(self._words):  # after a stray `)`
            names = self._alternatives(None, 0)
        return names

    def _alternatives(self, outer: Names, depth: int) -> Names:
        if depth > MAX_DEPTH:
            raise TooDeepError
        branches: list[Names] = []
        names, negated = outer, False
        while self._at < len(self._words):
            word = self._words[self._at].strip()
            self._at += 1
            if word == ")":
                break
            if word in ("!", "-not"):
                negated = not negated
                continue
            if word in ("-o", "-or", ","):
                # What a branch prunes is skipped, not matched.
                prunes = self._words[self._at - 2] == "-prune"
                self.skipped += (names or []) if prunes else []
                branches.append([] if prunes else names)
                names = outer
            elif (passing := self._primary(word, names, depth)) is not None:
                if not negated:
                    names = passing if names is None or not depth else names
                elif word not in ("-name", "-iname") or "." in passing[0]:  # a folder of that name is still entered
                    self.skipped += passing
            negated = False
        branches.append(names)
        return None if None in branches else [name for branch in branches for name in branch or ()]

    def _primary(self, word: str, names: Names, depth: int) -> Names:
        words, start = self._words, self._at
        if word == "(":
            return self._alternatives(None, depth + 1)
        if word in _RUNS:
            while (
                self._at < len(words) and words[self._at] != ";" and words[self._at - 1 : self._at + 1] != ["{}", "+"]
            ):
                self._at += 1
            self.actions.append(([word, *words[start : self._at]], names))
        elif word == "-delete" or word in _WRITES:
            self.actions.append(([word, *words[start : start + 1]], names))
        elif word in _NAMES or word in _TAKES_TEXT:
            self._at += 1
            if word in _NAMES and start < len(words):
                return [marks.as_pattern(words[start]).removeprefix("./").lstrip("/")]
            if word.endswith("regex") and start < len(words) and (ending := _ENDINGS.fullmatch(words[start])):
                return [f"{marks.STAR}.{each}" for each in re.findall(r"\w+", ending[1])]
        return None


def find(call: Call, args: Arguments) -> str:
    words = call.words[1:]
    start = next((index for index, word in enumerate(words) if not re.fullmatch(r"-[HLPEXdsx]|-O\d", word)), len(words))
    end = next((at for at in range(start, len(words)) if words[at].lstrip().startswith(("-", "(", "!"))), len(words))
    roots = words[start:end] or ["."]
    shallow = any(words[index : index + 2] == ["-maxdepth", "1"] for index in range(len(words)))
    for root in roots:
        call.use(root, "list", recursive=not shallow)
    expression = _Expression(words[end:])
    names = expression.read()
    if expression.skipped:
        globs = ["!" + re.sub(r"\A\*/", "**/", marks.shown(name)) for name in expression.skipped]
        filters = searches.filters(globs, marks.shown(call.state.cwds[0]))
        for some in (names, *(some for _, some in expression.actions)):
            call.report.pruned.update(dict.fromkeys(_matches(call, roots, some, shallow), filters))
    outputs = []
    for action, some in expression.actions:
        with call.report.noting(safe=_removes_only_empty(words[end : end + _MOST_TESTS], action)):
            outputs.append(_act(call, action, _matches(call, roots, some, shallow)))
    if "-printf" in words or "-ls" in words:
        return marks.UNKNOWN + "\n"
    if outputs and not {"-print", "-print0"}.intersection(words):
        return "".join(outputs)
    return "".join(f"{path}\n" for path in _matches(call, roots, names, shallow))


def _removes_only_empty(words: list[str], action: list[str]) -> bool:
    if action[0] != "-delete" and (
        action[1:2] != ["rm"] or any(each[:1] != "-" and each != "{}" for each in action[2:])
    ):
        return False
    tests = words[: words.index(action[0])] if action[0] in words else []
    plain = {"-o", "-or", ",", "("}.isdisjoint(tests)
    return plain and any(word == "-empty" and before not in _NOT_A_TEST for before, word in pairwise(["", *tests]))


def _matches(call: Call, roots: list[str], names: Names, shallow: bool) -> list[str]:
    names = names or [marks.STAR]
    call.report.spend(len(roots) * sum(len(name) + 20 for name in names) + len(names) * sum(map(len, roots)))
    between = "/" if shallow else f"/{marks.ANY_DEPTH}/"
    paths = [root.rstrip("/") + between + name for root in roots for name in names]
    # A starting point may be a file itself.
    return paths + [root for root in roots if names == [marks.STAR] and call.is_protected(root)]


def _act(call: Call, action: list[str], paths: list[str]) -> str:
    kind, *words = action
    if kind == "-delete":
        for path in paths:
            call.delete(path)
    elif kind in _WRITES:
        call.use("".join(words), "write")
    else:
        inner = replace(call, stdin=None)
        return "".join(inner.run(filled(words, "{}", path, call)) for path in paths)
    return ""


def fd(call: Call, args: Arguments) -> str:
    pattern, *roots = args.operands or [""]
    if args.has("-g", "--glob"):
        name = marks.as_pattern(pattern)
    elif re.fullmatch(r"\^?(\\\.|[\w.-])+\$?", pattern):
        name = pattern.strip("^$").replace("\\", "")
        name = marks.STAR * (pattern[0] not in "^.\\") + name + marks.STAR * (pattern[-1] != "$")
    else:
        name = marks.STAR
    for root in roots or ["."]:
        call.use(root, "list", recursive=True)
    paths = _matches(call, roots or ["."], [f"{name}.{ending}" for ending in args.of("setting")] or [name], False)
    if not (command := args.of("command")):
        return "".join(f"{path}\n" for path in paths)
    words = [*command, *args.rest]
    return _act(call, ["-exec", *words, *([] if any("{}" in word for word in words) else ["{}"])], paths)
