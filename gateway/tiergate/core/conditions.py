"""The `when` of a team's rules and exceptions."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal, InvalidOperation
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, Self
from unicodedata import normalize

import re2
from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, field_validator, model_validator

from tiergate.core.validation import Model, Number
from tiergate_classifiers.calls.names import fold_key

Scalar = StrictBool | StrictInt | StrictFloat | StrictStr
# None is doubt. A rule applies in doubt, and an exception does not.
Answer = bool | None

_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_WORDS = {
    "is": "is",
    "not": "is not",
    "matches": "matches",
    "gt": "is over",
    "gte": "is at least",
    "lt": "is under",
    "lte": "is at most",
    "sum_gt": "brings the run's total over",
}


class Condition(Model):
    """Tests on one value; all must hold. A bare value, glob or list of them is short for `is`."""

    is_: list[Scalar] | None = Field(None, alias="is", min_length=1, description="One of these values or globs.")
    not_: list[Scalar] | None = Field(None, alias="not", min_length=1, description="None of these values or globs.")
    matches: str | None = Field(None, description="Holds a match of this regular expression (RE2).")
    gt: Number | None = Field(None, description="Greater than.")
    gte: Number | None = Field(None, description="At least.")
    lt: Number | None = Field(None, description="Less than.")
    lte: Number | None = Field(None, description="At most.")
    sum_gt: Number | None = Field(None, description="The run's total, this call included, is greater than.")
    optional: bool = Field(False, description="A call without this number is a miss, and not doubt.")

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, value: object) -> object:
        return value if isinstance(value, dict | Condition) else {"is": value}

    @field_validator("is_", "not_", mode="before")
    @classmethod
    def _scalars(cls, value: object) -> object:
        values = value if isinstance(value, list) else [value]
        if not all(isinstance(one, bool | int | float | str) for one in values):
            raise ValueError("should be text, a number, true or false, or a list of those")
        return values

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if not (self.numeric or self.is_ or self.not_ or self.matches):
            raise ValueError("should hold a test, such as gt, is or matches")
        low = max((bound for bound in (self.gt, self.gte) if bound is not None), default=-math.inf)
        high = min((bound for bound in (self.lt, self.lte) if bound is not None), default=math.inf)
        if low > high or (low == high and low in (self.gt, self.lt)):
            raise ValueError("no number lies between its bounds")
        if self.not_ and ("*" in self.not_ or (self.is_ and set(self.is_) <= set(self.not_))):
            raise ValueError("`not` leaves no value that could match")
        if self.matches is not None:
            _compile(self.matches)
        return self

    @property
    def numeric(self) -> bool:
        return self.sum_gt is not None or any(getattr(self, name) is not None for name in _ORDERINGS)

    def test(self, value: object, ignore_case: bool) -> Answer:
        """Every test but `sum_gt`, which needs the run."""
        answers: list[Answer] = []
        if self.numeric:
            number = as_number(value)
            bounds = [(compare, getattr(self, name)) for name, compare in _ORDERINGS.items()]
            if number is None:
                answers.append(None)
            else:
                answers += [compare(number, Decimal(str(bound))) for compare, bound in bounds if bound is not None]
        if self.is_:
            answers.append(any_of([_equals(value, option, ignore_case) for option in self.is_]))
        if self.not_:
            # The other way round, so that a respelling never makes a verdict milder.
            listed = any_of([_equals(value, option, not ignore_case) for option in self.not_])
            answers.append(None if listed is None else not listed)
        if self.matches is not None:
            is_text = type(value) in (str, int)
            answers.append(bool(_compile(self.matches).search(str(value))) if is_text else None)
        return all_of(answers)

    def __str__(self) -> str:
        tests = self.model_dump(by_alias=True, exclude_none=True, exclude={"optional"})
        return " and ".join(f"{_WORDS[test]} {_spelt(operand)}" for test, operand in tests.items())


def any_of(answers: list[Answer]) -> Answer:
    return True if True in answers else None if None in answers else False


def all_of(answers: list[Answer]) -> Answer:
    return False if False in answers else None if None in answers else True


def as_number(value: object) -> Decimal | None:
    """Numbers typed as text count: many tools accept them."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = Decimal(str(value).strip())
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def values_at(arguments: object, path: str, fold: Callable[[str], str] = fold_key) -> Iterator[object]:
    """Every value at a dotted path, through lists and under every spelling of each key. None where it leads nowhere."""
    if isinstance(arguments, list):
        for item in arguments or [None]:
            yield from values_at(item, path, fold)
    elif not path:
        yield arguments
    else:
        wanted = fold(path)
        members = ((fold(key), value) for key, value in arguments.items()) if isinstance(arguments, Mapping) else ()
        reached = [(value, wanted[len(key) + 1 :]) for key, value in members if f"{wanted}.".startswith(f"{key}.")]
        for value, rest in reached or [(None, "")]:
            yield from values_at(value, rest, fold)


def _spelt(operand: object) -> str:
    if isinstance(operand, list):
        return " or ".join(map(_spelt, operand))
    return operand if isinstance(operand, str) else str(operand).lower().removesuffix(".0")


def _equals(value: object, option: bool | float | str, ignore_case: bool) -> Answer:
    if isinstance(value, Mapping):
        return None
    if isinstance(option, bool):
        return {"true": option, "false": not option}.get(str(value).lower())
    if not isinstance(option, str):
        return None if (number := as_number(value)) is None else number == Decimal(str(option))
    if ignore_case:
        return fnmatchcase(_folded(str(value).strip()), _folded(option))
    return fnmatchcase(str(value), option)


def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold()


@cache
def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0]
        raise ValueError(f"bad pattern: {cause.decode() if isinstance(cause, bytes) else cause}") from None
