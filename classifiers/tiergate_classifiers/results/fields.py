"""The fields of a structured value, or of text that is JSON, block YAML or a Python repr.

The library parsers recurse, expand aliases, and drop comments and repeated keys, all of which the agent still
reads. These readers make one pass and build no tree. Text that does not fit them entirely is left as prose.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\s*+(?:("(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|[\w.+-]++)\s*+(?:([:=(])|(?=[,\]})]))|(\S))""", re.DOTALL
)
_YAML_LINE = re.compile(r"( *+)((?:- ++)*+)(?:([A-Za-z_][\w-]{0,63}+):(?: ++|$))?")
_ESCAPE = re.compile(r"\\(?:(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|\n *|(.))")
_ESCAPED = {"n": "\n", "r": "\n", "t": " "}
_FOLD = re.compile(r"\n(\n*)")
_QUOTES = ("'", '"')
_BLOCK_MARKS = frozenset(("|", "|-", "|+", ">", ">-", ">+"))
_HEADERS = re.compile(r"(?:[A-Z][\w -]{0,30}+: [^\n]*+\n){2,40}+\r?\n")
_MAX_ID = 10**40


class Field(NamedTuple):
    name: str  # the nearest key above the value; empty at the top
    value: str


def walk(value: object, name: str = "") -> Iterator[Field]:
    """The strings and whole numbers in a value. A key is given as well, because it can hold anything."""
    stack = [(name, value)]
    while stack:
        name, value = stack.pop()
        if isinstance(value, str):
            yield Field(name, value)
        elif isinstance(value, Mapping):
            yield from (Field("key", key) for key in value if isinstance(key, str) and not _is_plain(key))
            stack.extend((key if isinstance(key, str) else name, item) for key, item in reversed([*value.items()]))
        elif isinstance(value, list | tuple):
            stack.extend((name, item) for item in reversed(value))
        elif isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _MAX_ID and not value % 1:
            yield Field(name, str(int(value)))


def parse(text: str) -> list[Field] | None:
    """The fields that the text spells out, or None if it is not structured."""
    text = text.strip()
    return _bracketed(text) if text.startswith(("{", "[")) else _yaml(text) or _letter(text)


def _letter(text: str) -> list[Field] | None:
    """A mail as its headers, an empty line and its body."""
    if not (head := _HEADERS.match(text)):
        return None
    fields = [Field(*line.split(": ", 1)) for line in head[0].split("\n") if ": " in line]
    is_mail = {"From", "Subject"} <= {field.name for field in fields}
    return [*fields, Field("body", text[head.end() :])] if is_mail else None


def _is_plain(key: str) -> bool:
    return key.isascii() and key.replace("_", "").isalpha()


def _bracketed(text: str) -> list[Field] | None:
    fields: list[Field] = []
    outer: list[str] = []
    name = ""
    for token in _TOKEN.finditer(text):
        scalar, follower, mark = token.groups()
        if follower == "(" or mark in ("{", "[", "("):
            outer.append(name)
        elif not outer:
            return None
        elif mark in ("}", "]", ")"):
            name = outer.pop()
        elif mark not in (None, ","):
            return None
        if scalar:
            value = _unescape(scalar[1:-1]) if scalar[0] in _QUOTES else scalar
            if not follower:
                fields.append(Field(name, value))
            elif not _is_plain(value):
                fields.append(Field("key", value))
            if follower in (":", "="):
                name = value
    return None if outer else fields


def _yaml(text: str) -> list[Field] | None:
    scalars: list[tuple[str, list[str]]] = []
    keys: list[tuple[int, str]] = []
    margin = None  # a line indented beyond this continues the last scalar
    for line in text.split("\n"):
        content = line.strip()
        if margin is not None and (not content or len(line) - len(line.lstrip(" ")) > margin or content in _QUOTES):
            scalars[-1][1].append(content)
            continue
        if not content:
            continue
        head = _YAML_LINE.match(line.rstrip())
        if head is None or not (head[2] or head[3]):
            return None
        column = head.end(2)
        while keys and keys[-1][0] >= column:
            keys.pop()
        if head[3]:
            keys.append((column, head[3]))
        margin = None
        if value := line[head.end() :].rstrip():
            scalars.append((keys[-1][1] if keys else "", [value]))
            margin = column if head[3] else column - 2
    # One `Word: text` line is more often a sentence than a record.
    if len(scalars) < 2 and not text.startswith("- "):
        return None
    return [Field(name, _scalar(lines)) for name, lines in scalars]


def _scalar(lines: list[str]) -> str:
    if lines[0] in _BLOCK_MARKS:
        return "\n".join(lines[1:])
    text = "\n".join(lines).rstrip()
    quote = text[0] if len(text) > 1 and text[0] == text[-1] else ""
    if quote == '"':
        text = text.replace("\\\n", "")
    text = _FOLD.sub(lambda fold: fold[1] or " ", text)
    if quote == '"':
        return _unescape(text[1:-1])
    return text[1:-1].replace("''", "'") if quote == "'" else text


def _unescape(text: str) -> str:
    if "\\" not in text:
        return text
    text = _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if m[1] else _ESCAPED.get(m[2], m[2] or ""), text)
    # JSON spells a character beyond the basic plane as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
