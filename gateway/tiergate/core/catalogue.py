"""The shipped rules, as people read about them. The Rego decides; `rules.yaml` explains."""

from functools import cache
from importlib.resources import files
from typing import Any, Literal

import msgspec
import yaml


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    summary: str
    standard: str
    strict: str
    remedy: str
    # What an exception's `when` can test. None: the rule takes no exception.
    attributes: list[str] | None = None
    # What can lift its hold under `standard`.
    cleared_by: list[Literal["request", "copy"]] = []
    config: dict[str, Any] = {}
    allowed: dict[str, Any] | None = None
    refused: dict[str, Any] | None = None
    # For a rule that one call cannot show: the examples in words, and the test that plays them.
    allowed_when: str | None = None
    refused_when: str | None = None
    test: str | None = None


@cache
def catalogue() -> dict[str, Entry]:
    text = files(__package__).joinpath("rules.yaml").read_text(encoding="utf-8")
    return msgspec.convert(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), dict[str, Entry])


def remedy(rule: str, verdict: str, *, askable: bool = False) -> str:
    advice = catalogue()[rule].remedy if rule in catalogue() else "This is your team's own rule."
    if verdict == "hold" and rule != "tier.review":
        asked = "the user has asked for it in so many words, or " if askable else ""
        return f"{advice} To go ahead as it is, repeat the same call once {asked}a reviewer has approved it."
    return advice
