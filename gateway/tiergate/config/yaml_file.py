"""Reads a YAML file that a person wrote into a model, and reports each fault with its line."""

import codecs
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from tiergate.core.validation import Location, M, problems
from tiergate.errors import SetupError

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)\}")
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
    def __init__(self, path: Path, environment: Mapping[str, str] | None) -> None:
        self.path = path
        self.environment = environment
        self.lines: dict[Location, int] = {(): 1}
        self.loader = _Loader(_text(path))

    def fault(self, node: yaml.Node, message: str) -> SetupError:
        return SetupError(f"{self.path}, line {node.start_mark.line + 1}: {message}")

    def value(self, node: yaml.Node, at: Location) -> Any:
        self.lines.setdefault(at, node.start_mark.line + 1)
        if len(self.lines) > _MAX_NODES or len(at) > 64:
            raise self.fault(node, "this is nested too deeply, or its aliases repeat without end.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, at)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*at, index)) for index, item in enumerate(node.value)]
        try:
            scalar = self.loader.construct_object(node)
        except (ValueError, KeyError):
            raise self.fault(node, "the value does not fit its tag.") from None
        return _VARIABLE.sub(lambda match: self._variable(node, match), scalar) if isinstance(scalar, str) else scalar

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
                    merged = self._mapping(source, at) | merged
            elif key.value in members:
                raise self.fault(key, f"the key {key.value} is given twice.")
            else:
                self.lines[(*at, key.value)] = key.start_mark.line + 1
                members[key.value] = self.value(item, (*at, key.value))
        return merged | members

    def _variable(self, node: yaml.Node, match: re.Match[str]) -> str:
        if self.environment is None:
            return match[0]
        if match[1]:
            return match[0][1:]
        if not self.environment.get(match[2]):
            raise self.fault(node, f"the environment variable {match[2]} is not set.")
        return self.environment[match[2]]

    def line_of(self, location: Location) -> int:
        while location not in self.lines:
            location = location[:-1]
        return self.lines[location]


def read(path: Path, model: type[M], environment: Mapping[str, str] | None = None) -> M:
    """With an environment, `${NAME}` is replaced from it, and `$${NAME}` stands for that text itself."""
    try:
        document = _Document(path, environment)
        root = document.loader.get_single_node()
        value = None if root is None else document.value(root, ())
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        raise SetupError(f"{path}, line {line}: this is not valid YAML ({cause}).") from None
    except yaml.YAMLError:
        raise SetupError(f"{path} holds a control character, which YAML does not allow.") from None
    except RecursionError:
        raise SetupError(f"{path} is nested too deeply.") from None
    try:
        return model.model_validate({} if value is None else value)
    except ValidationError as error:
        faults = sorted((document.line_of(location), message) for location, message in problems(model, error))
        raise SetupError("\n".join(f"{path}, line {line}: {message}" for line, message in faults)) from None


def _text(path: Path) -> str:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        return raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{path}, line {line}: this is not UTF-8.", "Save the file as UTF-8.") from None
