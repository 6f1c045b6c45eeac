"""Stand-ins for what is known only when a script is run: its folder, its own path, arguments and settings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tiergate_classifiers.calls.paths import normalise
from tiergate_classifiers.calls.shell import marks

_CWD, _OWN, _OPEN, _CLOSE = "\ue000", "\ue001", "\ue002", "\ue003"
# Each is deep, so that a path which climbs out of it still shows how far.
_DEPTH = 8
CWD = f"/{_CWD}" * _DEPTH
OWN_PATH = f"/{_OWN}" * _DEPTH
FOLDERS = frozenset(path[:end] for path in (CWD, OWN_PATH) for end in range(2, len(path) + 1, 2))

_NAMED_ARGUMENTS = 4
_FOLDER = re.compile(f"(?:/{_CWD})++|(?:/{_OWN})++")
_VALUE = re.compile(rf"{_OPEN}([\w@]++){_CLOSE}")
_STARTS_WITH_VALUE = re.compile(f"(?:/{_CWD}){{{_DEPTH}}}/(?={_OPEN})")


def value(name: str) -> str:
    return f"{_OPEN}{name}{_CLOSE}"


ARGUMENTS = [*(value(str(number)) for number in range(_NAMED_ARGUMENTS)), value("@")]
ANY_ARGUMENTS = [value("00"), *ARGUMENTS[1:]]  # the same, but the first selects no branch


def has_value(text: str) -> bool:
    return _OPEN in text


def guessed(text: str, defaults: Mapping[str, str]) -> str:
    """The text with each value as its default, or else unknown."""
    return _VALUE.sub(lambda match: defaults.get(match[1], marks.UNKNOWN), text)


@dataclass(frozen=True, slots=True)
class Filling:
    """What the stand-ins are in one run of a script."""

    cwd: str
    own_path: str
    home: str
    arguments: Sequence[str]
    settings: Mapping[str, str]

    def text(self, text: str) -> str:
        return text if text.isascii() else _VALUE.sub(self._value, _FOLDER.sub(self._folder, text))

    def words(self, words: Sequence[str]) -> list[str]:
        return [part for word in words for part in self.text(word).split(marks.SPLIT) if part or not has_value(word)]

    def path(self, path: str) -> str:
        # The value may be an absolute path, which the script's folder then does not lead.
        start = _STARTS_WITH_VALUE.match(path)
        return normalise(self.text(path[start.end() :] if start else path), self.cwd, self.home)

    def _folder(self, match: re.Match[str]) -> str:
        base = self.cwd if match[0][1] == _CWD else self.own_path
        return normalise(base + "/.." * (_DEPTH - len(match[0]) // 2), None, self.home)

    def _value(self, match: re.Match[str]) -> str:
        name = match[1]
        if name == "@":
            return marks.SPLIT.join(self.arguments[_NAMED_ARGUMENTS:])
        if len(name) <= 2 and name.isdecimal():
            return "".join(self.arguments[int(name) : int(name) + 1])
        return self.settings.get(name, marks.UNKNOWN)
