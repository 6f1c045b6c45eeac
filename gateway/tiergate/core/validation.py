"""The base of everything that users write, and errors that name the field but never repeat its value."""

import difflib
import re
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from tiergate.errors import InvalidError

Location = tuple[int | str, ...]
M = TypeVar("M", bound=BaseModel)

IDENTIFIER = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|[smhdw])?")
_TEN_YEARS = 3650 * 86400


class Model(BaseModel):
    # A misspelt field would otherwise be a limit that silently does not apply.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return _not_a_boolean(value)
    if match := _DURATION.fullmatch(value.strip()):
        return float(match[1]) * _UNITS[match[2] or "s"]
    raise ValueError("should be a number of seconds, or a duration such as 90s, 1h or 7d")


def _not_blank(value: str) -> str:
    if not value.strip():
        raise ValueError("should not be empty")
    return value


def _one_name(value: str) -> str:
    if "," in value:
        raise ValueError("should be one name or glob; give each its own entry")
    return value


def _identifier(value: str) -> str:
    if not IDENTIFIER.fullmatch(value):
        raise ValueError("should be up to 64 letters, digits, '.', '_' or '-', and start with a letter or a digit")
    return value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Count = Annotated[int, Field(ge=0, lt=2**53), BeforeValidator(_not_a_boolean)]
Positive = Annotated[int, Field(ge=1, lt=2**53), BeforeValidator(_not_a_boolean)]
Number = Annotated[float, BeforeValidator(_not_a_boolean)]
Seconds = Annotated[float, Field(gt=0, le=_TEN_YEARS), BeforeValidator(_seconds)]
Text = Annotated[str, AfterValidator(_not_blank)]
Identifier = Annotated[str, AfterValidator(_identifier)]
Glob = Annotated[Text, AfterValidator(_one_name)]
OneOrMore = Annotated[list[Glob], Field(min_length=1), BeforeValidator(_listed)]


def validate(model: type[M], value: object, what: str) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        found = [message for _, message in problems(model, error)]
        more = f" (and {len(found) - 5} more)" if len(found) > 5 else ""
        raise InvalidError(f"{what} is not valid: {'; '.join(found[:5])}{more}.") from None


def problems(model: type[BaseModel], error: ValidationError) -> list[tuple[Location, str]]:
    return [(found["loc"], _explain(model, found)) for found in error.errors(include_input=False)]


def suggestion(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name[:100], known, n=1)
    return f"did you mean {close[0]}?" if close else f"known: {', '.join(known)}"


def _explain(model: type[BaseModel], found: ErrorDetails) -> str:
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in found["loc"]).removeprefix(".")
    if where.endswith(".[key]"):
        where = f"the key {where.removesuffix('.[key]')}"
    match found["type"]:
        case "extra_forbidden":
            return f"unknown key {where} ({suggestion(str(found['loc'][-1]), _fields_at(model, found['loc'][:-1]))})"
        case "int_parsing" | "float_parsing":
            return f"{where} should be a plain number, such as 2000000"
        case "missing":
            return f"{where} is missing"
        case "model_type" if where:
            known = ", ".join(_fields_at(model, found["loc"]))
            return f"{where} should be an object of keys and values (known: {known})"
        case "model_type" | "dict_type":
            return f"{where or 'it'} should be an object of keys and values"
    message = found["msg"].removeprefix("Value error, ").rstrip(".")
    message = re.sub(r"^(Input|String|List|Dictionary) should", "should", message)
    return f"{where}{' ' if message.startswith('should') else ': '}{message}" if where else message


def _fields_at(model: type[BaseModel], location: Location) -> list[str]:
    parts = iter(location)
    for part in parts:
        annotation = model.model_fields[str(part)].annotation
        model, containers = next(_models_in(annotation, 0))
        for _ in range(containers):
            next(parts, None)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any, containers: int) -> Iterator[tuple[type[BaseModel], int]]:
    """Each model in a type, with the number of lists and mappings around it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation, containers
    inner = containers + (getattr(annotation, "__origin__", None) in (list, dict))
    for argument in get_args(annotation):
        yield from _models_in(argument, inner)
