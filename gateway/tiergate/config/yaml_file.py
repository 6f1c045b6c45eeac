"""Reads a YAML file that a person wrote into a model, and reports each fault with its line."""

import codecs
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from tiergate.core.validation import Location, M, problems
from tiergate.errors import SetupError

_VARIABLE = re.compile(r"\$(\$?)\{([^{}]*)\}")
# The library quotes aliases and tags, and an unquoted password that starts with * or ! is one.
_QUOTED = re.compile(r"""(alias|anchor|tag|handle) ['"].*""")
_CURLY_QUOTES = re.compile("[\u2018\u201c\u201e].*[\u2019\u201c\u201d]")
_NO_BREAK_SPACE = re.compile(r"(:|^[ -]*)\xa0", re.MULTILINE)
_MERGE = "tag:yaml.org,2002:merge"
_MAX_NODES = 200_000


class _Loader(yaml.SafeLoader):
    """YAML 1.2's plain values, so that `no`, `12:30` and `010` stay what they look like."""


_Loader.yaml_implicit_resolvers = {}
for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]{0,99})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None)


class _Document:
    def __init__(self, path: Path, text: str, environment: Mapping[str, str] | None) -> None:
        self.path = path
        self.environment = environment
        self.lines: dict[Location, int] = {(): 1}
        self.nodes = 0
        self.loader = _Loader(text)

    def fault(self, node: yaml.Node, message: str) -> SetupError:
        return SetupError(f"{self.path}, line {node.start_mark.line + 1}: {message}")

    def value(self, node: yaml.Node, at: Location) -> Any:
        self.lines.setdefault(at, node.start_mark.line + 1)
        self.nodes += 1
        if self.nodes > _MAX_NODES or len(at) > 64:
            raise self.fault(node, "this is nested too deeply, or its aliases repeat without end.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, at)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*at, index)) for index, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        try:
            scalar = self.loader.construct_object(node)
        except (ValueError, KeyError):
            raise self.fault(node, "the value does not fit its tag.") from None
        if isinstance(scalar, float) and not math.isfinite(scalar):
            raise self.fault(node, "the number is too large.")
        if not isinstance(scalar, str | int | float | None):
            raise self.fault(node, "the value should be text, a number, true, false or null. Leave out its tag.")
        return self._text(node, scalar) if isinstance(scalar, str) else scalar

    def _text(self, node: yaml.ScalarNode, text: str) -> str:
        if not node.style and _CURLY_QUOTES.fullmatch(text):
            raise self.fault(node, "these curly quotes would be part of the value. Use straight ones.")
        if self.environment is not None and not node.style and re.fullmatch(r"\$[A-Z_][A-Z0-9_]*", text):
            raise self.fault(node, "write ${NAME}, with braces, to take it from the environment, or put it in quotes.")
        text = _VARIABLE.sub(lambda match: self._variable(node, match), text)
        try:
            # JSON spells an emoji as two \u escapes, which this library leaves apart.
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise self.fault(node, "the text holds half a character.") from None

    def _mapping(self, node: yaml.MappingNode, at: Location) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        members: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.fault(key, "a key should be plain text. Put quotes around a value that holds { or [.")
            if key.tag == _MERGE:
                for source in item.value if isinstance(item, yaml.SequenceNode) else [item]:
                    if not isinstance(source, yaml.MappingNode):
                        raise self.fault(key, "<< should name a mapping.")
                    merged = self.value(source, at) | merged
            elif node.flow_style and not key.style and item.start_mark.index == item.end_mark.index:
                # `{token:abc}` is one key with no value. Naming it as unknown would show the value.
                raise self.fault(key, "a key has no value. Put a space after each colon, and quote text with a comma.")
            elif (name := self._text(key, key.value)) in members:
                raise self.fault(key, f"the key {name} is given twice.")
            else:
                self.lines[(*at, name)] = key.start_mark.line + 1
                members[name] = self.value(item, (*at, name))
        return merged | members

    def _variable(self, node: yaml.Node, match: re.Match[str]) -> str:
        if self.environment is None:
            return match[0]
        if match[1]:
            return match[0][1:]
        if not match[2].isidentifier():
            raise self.fault(node, "only ${NAME} is taken from the environment. For the text itself, write $${...}.")
        if not self.environment.get(match[2]):
            raise self.fault(node, f"the environment variable {match[2]} is not set.")
        return self.environment[match[2]]

    def line_of(self, location: Location) -> int:
        while location not in self.lines:
            location = location[:-1]
        return self.lines[location]


def read(path: Path, model: type[M], environment: Mapping[str, str] | None = None) -> M:
    """With an environment, `${NAME}` is replaced from it, and `$${NAME}` stands for that text itself."""
    return parse(path, content(path), model, environment)


def content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None


def is_blank(path: Path, raw: bytes) -> bool:
    """Whether it holds only comments and markers."""
    return all(line.partition("#")[0].strip() in ("", "---", "...") for line in _decoded(path, raw).splitlines())


def variables_of(path: Path, raw: bytes, key: str) -> set[str]:
    """Those that a top-level setting uses, in a file that is known to parse."""
    document = _Document(path, _decoded(path, raw), None)
    root = document.loader.get_single_node()
    value = ((root and document.value(root, ())) or {}).get(key)
    return {name for escaped, name in _VARIABLE.findall(str(value)) if not escaped}


def parse(path: Path, raw: bytes, model: type[M], environment: Mapping[str, str] | None = None) -> M:
    """For a file that was read elsewhere. `path` only names it in errors."""
    text = _decoded(path, raw)
    try:
        return _parse(path, text, model, environment)
    except SetupError as error:
        # Text copied from a web page looks right, and fails somewhere else.
        if not (space := _NO_BREAK_SPACE.search(text)):
            raise
        line = text.count("\n", 0, space.start()) + 1
        raise SetupError(f"{error}\n{path}, line {line}: a no-break space stands where a plain one should.") from None


def _parse(path: Path, text: str, model: type[M], environment: Mapping[str, str] | None) -> M:
    try:
        document = _Document(path, text, environment)
        root = document.loader.get_single_node()
        value = None if root is None else document.value(root, ())
    except yaml.MarkedYAMLError as error:
        raise _syntax_fault(path, text, error) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise SetupError(f"{path}, line {line}: this holds a control character.", "Save it as plain UTF-8.") from None
    except RecursionError:
        raise SetupError(f"{path} is nested too deeply.") from None
    try:
        return model.model_validate({} if value is None else value)
    except ValidationError as error:
        faults = sorted((document.line_of(location), message) for location, message in problems(model, error))
        raise SetupError("\n".join(f"{path}, line {line}: {message}" for line, message in faults)) from None


def _syntax_fault(path: Path, text: str, error: yaml.MarkedYAMLError) -> SetupError:
    """The library's own message quotes the line, which may hold a secret."""
    # A missing colon or closing quote is noticed only on a later line than the one that lacks it.
    unfinished = (error.context or "").endswith(("simple key", "quoted scalar"))
    mark = error.context_mark if unfinished else error.problem_mark
    index, line = (mark.index, mark.line + 1) if mark else (0, 1)
    cause = _QUOTED.sub(r"\1", ", ".join(part for part in (error.context, error.problem) if part))
    remedy = ""
    if text.startswith("\t", index):
        cause, remedy = "it holds a tab", "Use spaces."
    elif "alias" in cause or "tag" in cause or text.endswith("${", 0, index + 1):
        remedy = "Put quotes around a value that starts with * or !, or that holds ${NAME}."
    return SetupError(f"{path}, line {line}: this is not valid YAML ({cause}).", remedy)


def _decoded(path: Path, raw: bytes) -> str:
    try:
        text = raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{path}, line {line}: this is not UTF-8.", "Save the file as UTF-8.") from None
    # JSON is YAML, but for the tabs that it may be indented with. It allows none inside a string.
    return text.replace("\t", " ") if text.lstrip().startswith("{") else text
