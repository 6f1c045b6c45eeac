"""Reads one word: its quotes, escapes, parameters and substitutions."""

import re
from abc import ABC, abstractmethod
from typing import Self

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.syntax import (
    MAX_DEPTH,
    Node,
    Parameter,
    Part,
    Substitution,
    TooDeepError,
    UnclosedError,
    Word,
)

_BARE = re.compile(r"""[^ \t\n;&|<>()'"\\$`]+""")
_OPERAND = re.compile(r"""[^}'"\\$`]+""")
_QUOTED = re.compile(r'[^"\\$`]+')
_DOCUMENT = re.compile(r"[^\\$`]+")
_ACTIVE = str.maketrans("*?[{,}", marks.STAR + marks.QUESTION + marks.BRACKET + marks.OPEN + marks.COMMA + marks.CLOSE)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
_BRACED = re.compile(r"([#!](?=[\w@*]))?(\w+|[@*#?$!-])(?:\[([\w@*$-]*)\])?(:?[-=+?]|##?|%%?|//?|\^\^?|,,?|:)?")
_ANSI = re.compile(r"((?:[^'\\]|\\.)*+)('?)", re.DOTALL)
_BACKTICKS = re.compile(r"((?:[^`\\]|\\.)*+)(`?)", re.DOTALL)
_EXTENDED_GLOB = re.compile(r"\([^\s()$`'\";&<>\\]+\)")
_PARENTHESIS = re.compile(r"[()]")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U000[0-9a-fA-F]{5}|[0-7]{1,3}|.)", re.DOTALL)
_ESCAPED = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def unescape(text: str) -> str:
    """Resolve C-style escapes, as `$'..'` and `printf` do."""
    return _ESCAPE.sub(_character, text)


def _character(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8) & 0xFF)
    if len(code) > 1:
        return marks.unmarked(chr(int(code[1:], 16)))
    return _ESCAPED.get(code, match[0])


class WordScanner(ABC):
    def __init__(self, source: str, depth: int = 0) -> None:
        self.source = source
        self.at = 0
        self.depth = depth
        self.broken = False

    @abstractmethod
    def script(self, nested: bool) -> Node:
        """Read commands up to the end, or if nested, up to the closing parenthesis."""

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooDeepError

    def within(self, source: str) -> Self:
        inner = type(self)(source, self.depth)
        inner.descend()
        return inner

    def word(self, plain: re.Pattern[str] = _BARE, quoted: bool = False) -> Word:
        """Read a word, which has no parts if none starts here."""
        parts: list[Part] = []
        source = self.source
        while self.at < len(source):
            if match := plain.match(source, self.at):
                parts.append(match[0].translate(_ACTIVE))
                self.at = match.end()
                continue
            char = source[self.at]
            if char == "'" and quoted:
                parts.append(char)
                self.at += 1
            elif char == "'":
                parts.append(self._single_quoted())
            elif char == '"':
                parts += self._double_quoted()
            elif char == "\\":
                escaped = source[self.at + 1 : self.at + 2]
                self.at += 2
                if escaped != "\n":
                    parts.append(escaped or "\\")
            elif char in "$`":
                parts.append(self._expansion(quoted))
            elif char in "<>" and source.startswith("(", self.at + 1):
                self.at += 2
                parts.append(Substitution(self.script(nested=True), True, char + "("))
            elif not (char == "(" and self._extended_glob(parts)):
                break
        return tuple(parts)

    def document(self, text: str) -> Word:
        """Read text in which only expansions count: a here-document, or arithmetic."""
        inner = self.within(text)
        parts = inner._interpolated(_DOCUMENT, "$`\\")
        self.broken |= inner.broken
        return tuple(parts)

    def arithmetic(self) -> Parameter | None:
        """Read `((..))` if that starts here, as opposed to two subshells."""
        if not self.source.startswith("((", self.at):
            return None
        level = 0
        for match in _PARENTHESIS.finditer(self.source, self.at + 1):
            level += 1 if match[0] == "(" else -1
            if level > MAX_DEPTH:
                raise TooDeepError
            if level == 0:
                if not self.source.startswith(")", match.end()):
                    return None
                expression = self.source[self.at + 2 : match.start()]
                self.at = match.end() + 1
                return Parameter("", True, operand=self.document(expression))
        raise UnclosedError

    def _extended_glob(self, parts: list[Part]) -> bool:
        last = parts[-1] if parts else None
        if not isinstance(last, str) or self.source[self.at - 1] not in "?*+@!":
            return False
        if not (match := _EXTENDED_GLOB.match(self.source, self.at)):
            return False
        choices = f"{{{match[0][1:-1].replace('|', ',')},*}}"
        parts[-1] = last[:-1] + (marks.STAR if last.endswith("!") else choices.translate(_ACTIVE))
        self.at = match.end()
        return True

    def _single_quoted(self) -> str:
        start = self.at + 1
        end = self.source.find("'", start)
        if end < 0:
            self.broken, end = True, len(self.source)
        self.at = end + 1
        return self.source[start:end]

    def _double_quoted(self) -> list[Part]:
        self.at += 1
        parts = self._interpolated(_QUOTED, '$`\\"')
        self.broken |= self.at >= len(self.source)
        self.at += 1
        return parts or [""]

    def _interpolated(self, plain: re.Pattern[str], escapable: str) -> list[Part]:
        parts: list[Part] = []
        source = self.source
        while self.at < len(source):
            if match := plain.match(source, self.at):
                parts.append(match[0])
                self.at = match.end()
            elif source[self.at] == "\\":
                escaped = source[self.at + 1 : self.at + 2]
                self.at += 2
                if escaped != "\n":
                    parts.append(escaped if escaped in escapable else "\\" + escaped)
            elif source[self.at] == '"':
                break
            else:
                parts.append(self._expansion(True))
        return parts

    def _expansion(self, quoted: bool) -> Part:
        source = self.source
        self.at += 1
        if source[self.at - 1] == "`":
            escapable = r'\\([$`\\"])' if quoted else r"\\([$`\\])"
            inner = self.within(re.sub(escapable, r"\1", self._closed(_BACKTICKS)))
            return Substitution(inner.script(nested=False), quoted)
        if match := _NAME.match(source, self.at):
            self.at = match.end()
            return Parameter(match[0], quoted)
        char = source[self.at : self.at + 1]
        if char == "(":
            if number := self.arithmetic():
                return number
            self.at += 1
            return Substitution(self.script(nested=True), quoted)
        if char == "{":
            return self._braced(quoted)
        if char == "'" and not quoted:
            self.at += 1
            return unescape(self._closed(_ANSI)).partition("\0")[0]
        return "" if char == '"' and not quoted else "$"

    def _closed(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.source, self.at)
        assert match  # both patterns match the empty string
        self.at = match.end()
        self.broken |= not match[2]
        return match[1]

    def _braced(self, quoted: bool) -> Parameter:
        self.descend()
        self.at += 1
        parameter = Parameter("_", quoted)
        if match := _BRACED.match(self.source, self.at):
            self.at = match.end()
            prefix, name, index, operator = match.groups("")
            parameter = Parameter(name, quoted, index, f"prefix{prefix}" if prefix else operator)
        else:
            self.broken |= self.source[self.at : self.at + 1] in " \t\n|"  # a command, in newer shells
        parameter.operand = self.word(_OPERAND, quoted)
        self.broken |= self.at >= len(self.source)
        self.at += 1
        self.depth -= 1
        return parameter
