"""Finds Rego that compiles and silently never applies: it is misnamed, or reads what the input never has."""

import asyncio
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import msgspec

from tiergate.core.validation import suggestion
from tiergate.errors import SetupError
from tiergate.policy.document import Input
from tiergate.policy.opa_client import COPY, Location
from tiergate.policy.opa_process import START_SECONDS, environment
from tiergate.policy.rego_folder import Rules

_PACKAGE, _RULE = "data.tiergate.custom", "violations"
# Other tools ask for a rule that is named after its verdict.
_VERDICTS = tuple(f"{_PACKAGE}.{verdict}" for verdict in ("hold", "deny", "stop"))
_MODULES = "{file: rego.parse_module(file, text) | some file, text in input}"

_Opa = Callable[..., bytes]


class _Complaint(msgspec.Struct):
    message: str
    location: Location | None = None
    details: dict[str, Any] = {}


class _Report(msgspec.Struct):
    errors: list[_Complaint]


class _Term(msgspec.Struct):
    type: str
    value: Any


class _Head(msgspec.Struct):
    ref: list[_Term]
    args: list[Any] = []
    key: Any = None
    value: Any = None


class _Rule(msgspec.Struct):
    head: _Head
    body: Any = None
    otherwise: Any = msgspec.field(default=None, name="else")


class _Package(msgspec.Struct):
    path: list[_Term]


class _Module(msgspec.Struct):
    package: _Package
    rules: list[_Rule] = []


class _Dependencies(msgspec.Struct):
    virtual: list[list[_Term]] = []


async def check_spelling(program: str, rules: Rules, path_names: list[str]) -> None:
    """For rules that compile. `path_names` are those of `policy.paths`."""
    try:
        await asyncio.to_thread(_check, program, rules, path_names)
    except (OSError, subprocess.TimeoutExpired, msgspec.DecodeError) as error:
        raise SetupError(f"OPA could not check {rules.folder} ({type(error).__name__}).") from None


def _check(program: str, rules: Rules, path_names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        rules.write(Path(name, COPY))
        Path(name, "schema.json").write_bytes(msgspec.json.encode(_schema(path_names)))
        opa = partial(_run, program, name)
        if faults := list(_unknown_members(opa, rules)):
            raise SetupError("\n".join([f"The rules in {rules.folder} read what the input never holds:", *faults]))
        if faults := list(_never_asked(opa, rules)):
            cause = f"Only {_PACKAGE}.{_RULE} is asked for, and it does not use these. Rename, use or delete them:"
            raise SetupError("\n".join([cause, *faults]))


def _run(program: str, folder: str, *words: str, given: bytes = b"") -> bytes:
    done = subprocess.run(
        [program, *words], input=given, cwd=folder, env=environment(), capture_output=True, timeout=START_SECONDS
    )
    return done.stderr + done.stdout if done.returncode else done.stdout


def _unknown_members(opa: _Opa, rules: Rules) -> Iterator[str]:
    """No other complaint counts: `input.call == null` is sound, though not by this schema."""
    report = opa("check", "--format=json", "--max-errors=-1", "--schema=schema.json", COPY)
    for one in msgspec.json.decode(report, type=_Report).errors if report else []:
        if one.location and (known := one.details.get("oneOf")):
            file = rules.folder / one.location.file.removeprefix(f"{COPY}/")
            hint = suggestion(str(one.details["ref"][one.details["pos"]]["value"]), known)
            yield f"{file}:{one.location.row}: {one.message} ({hint})"


def _never_asked(opa: _Opa, rules: Rules) -> Iterator[str]:
    """A name like ours is sound if our rule uses it, as it may a function `violation` or a library's `violations`."""
    texts = {str(path): text.decode(errors="replace") for path, text in rules.files.items() if path.suffix == ".rego"}
    parsed = opa(
        "eval", "--stdin-input", "--strict-builtin-errors", "-f", "raw", _MODULES, given=msgspec.json.encode(texts)
    )
    modules = msgspec.json.decode(parsed, type=dict[str, _Module])
    needed = msgspec.json.decode(opa("deps", "-f", "json", "-d", COPY, f"{_PACKAGE}.{_RULE}"), type=_Dependencies)
    used = set(map(_dotted, needed.virtual))
    every = [rule for module in modules.values() for rule in module.rules]
    # OPA's list lacks what an else branch leads to. Where there is one, any mention of a name has to count.
    parts = [[rule.head.key, rule.head.value, rule.body, rule.otherwise] for rule in every]
    mentioned = set(_mentions(parts)) if any(rule.otherwise for rule in every) else set()
    for file, module in modules.items():
        package = _dotted(module.package.path)
        names = {f"{package}.{_dotted(rule.head.ref)}": rule.head.args for rule in module.rules}
        used |= {name for name in names if name.rpartition(".")[2] in mentioned}
        is_ours = f"{package}.".startswith(f"{_PACKAGE}.")
        if not is_ours and _is_like(package.removeprefix("data."), "tiergate.custom") and used.isdisjoint(names):
            yield f"{file}: package {package.removeprefix('data.')} (did you mean tiergate.custom?)"
            continue
        for name in sorted(names.keys() - used):
            if not names[name] and (name in _VERDICTS or _is_like(name.rpartition(".")[2], _RULE)):
                yield f"{file}: {name}"


def _mentions(node: Any) -> Iterator[str]:
    """The variables in a part of a module, and the parts of its references."""
    match node:
        case {"type": "var", "value": str(name)}:
            yield name
        case {"type": "ref", "value": list(terms)}:
            yield from (term["value"] for term in terms if term["type"] == "string")
            yield from _mentions(terms)
        case dict() | list():
            for inner in node.values() if isinstance(node, dict) else node:
                yield from _mentions(inner)


def _dotted(reference: list[_Term]) -> str:
    """Up to its first variable, which is where OPA ends a rule's name."""
    first, *rest = reference
    return ".".join([first.value, *(term.value for term in takewhile(lambda term: term.type == "string", rest))])


def _is_like(name: str, meant: str) -> bool:
    return SequenceMatcher(None, name.lower(), meant).ratio() >= 0.85


def _schema(path_names: list[str]) -> Any:
    schema = _never_null(msgspec.json.schema(Input))
    members = schema["$defs"]["Path"]["properties"]
    members["touches"] = {"type": "object", "properties": {name: {"type": "boolean"} for name in path_names}}
    if not path_names:
        # To OPA, an object with no members listed may have any.
        del members["touches"]
    return schema


def _never_null(schema: Any) -> Any:
    """OPA does not look inside an object that may be null, as `input.call` may."""
    if not isinstance(schema, dict):
        return schema
    objects = [one for one in schema.get("anyOf", ()) if "$ref" in one]
    return objects[0] if len(objects) == 1 else {name: _never_null(inner) for name, inner in schema.items()}
