"""A team's own rules, and its exceptions to the shipped ones."""

from datetime import UTC, datetime
from typing import Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from tiergate.core.brief import LABELS
from tiergate.core.catalogue import catalogue
from tiergate.core.conditions import Condition
from tiergate.core.validation import Identifier, Model, OneOrMore, Positive, Text, suggestion
from tiergate_classifiers.calls.facts import Access, EffectKind

ARGUMENT_PREFIX = "arguments."
_ATTRIBUTE_VALUES: dict[str, tuple[str, ...]] = {"access": get_args(Access), "label": LABELS}

RuleEffect = Literal[EffectKind, "read", "write", "delete", "fetch", "install"]


class Rule(Model):
    id: Identifier = Field(description="Reported as custom.ID.")
    tool: OneOrMore | None = Field(None, description="Tools that it applies to, by name or glob.")
    effect: RuleEffect | None = Field(None, description="An effect that the call must have.")
    agents: OneOrMore | None = Field(None, description="Agents that it applies to, by key name or glob.")
    when: dict[Text, Condition] = Field({}, description="Conditions on arguments; a dot reaches into an object.")
    verdict: Literal["hold", "deny", "stop"] = Field(description="What a matching call gets.")
    quorum: Positive | None = Field(None, description="People who must approve a hold, if more than usual.")
    reason: Text | None = Field(None, description="What the agent and the reviewer are told.")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not (self.tool or self.effect or self.when):
            raise ValueError('should name a tool, an effect or a condition; for every call, write tool: "*"')
        if self.quorum and self.verdict != "hold":
            raise ValueError("should have a quorum only with verdict: hold")
        return self


class RuleException(Model):
    rule: str = Field(description="The id of one shipped rule.")
    agents: OneOrMore | None = Field(None, description="Agents that it applies to, by key name or glob.")
    tool: OneOrMore | None = Field(None, description="Tools that it applies to, by name or glob.")
    when: dict[Text, Condition] = Field({}, description="Conditions on the rule's attributes, or on arguments.NAME.")
    verdict: Literal["allow", "observe"] = Field(description="With observe, decisions still list the rule.")
    reason: Text = Field(description="Why, for the audit log.")
    expires: datetime | None = Field(None, description="A date or time, in UTC unless it names a zone.")

    @field_validator("rule")
    @classmethod
    def _can_be_softened(cls, rule: str) -> str:
        if rule not in catalogue():
            known = [name for name, entry in catalogue().items() if entry.attributes is not None]
            raise ValueError(f"{rule} is not a shipped rule ({suggestion(rule, known)})")
        if catalogue()[rule].attributes is None:
            raise ValueError(f"{rule} takes no exception")
        return rule

    @field_validator("expires", mode="before")
    @classmethod
    def _a_moment(cls, value: object) -> object:
        # A duration would start again at every restart, and so never end.
        try:
            moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
        except ValueError:
            raise ValueError("should be a date or a time, such as 2030-06-30 or 2030-06-30T12:00Z") from None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        known = [*(catalogue()[self.rule].attributes or []), f"{ARGUMENT_PREFIX}NAME"]
        for name, condition in self.when.items():
            if name not in known and not name.startswith(ARGUMENT_PREFIX):
                raise ValueError(f"{self.rule} has no attribute {name} ({suggestion(name, known)})")
            if condition.sum_gt is not None:
                raise ValueError("sum_gt belongs in rules, not in exceptions")
            values = _ATTRIBUTE_VALUES.get(name)
            if values and not any(condition.test(value, ignore_case=False) for value in values):
                raise ValueError(f"{name} is always one of {', '.join(values)}, so this can never match")
        return self

    def in_force(self, now: int) -> bool:
        return self.expires is None or now < self.expires.timestamp() * 1000
