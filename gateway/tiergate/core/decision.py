"""What the policy rules, and how that is put to the caller."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType, convert

from tiergate.core.catalogue import remedy
from tiergate.core.events import Verdict
from tiergate.errors import UnavailableError

Kind = Literal["entry", "message", "step", "model"]

_STRICTNESS = {"stop": 0, "deny": 1, "hold": 2}
_REASONS_SHOWN = 3
_REASON_LENGTH = 400


class Clearance(Struct, frozen=True, omit_defaults=True):
    """What lifted a hold: a saved copy, or these words in the user's message of that number. The goal is 1."""

    saved: str | None = None
    message: int | None = None
    quote: str = ""

    def __str__(self) -> str:
        if self.saved is not None:
            return f"the saved copy {self.saved}"
        return f'{"the goal" if self.message == 1 else f"message {self.message}"}: "{self.quote}"'


class Violation(Struct, frozen=True):
    rule: str
    verdict: Literal["hold", "deny", "stop"]
    reason: str
    status: Literal["enforced", "observed", "excepted", "approved", "cleared"] = "enforced"
    run: str | UnsetType = UNSET  # the run above this one that a stop is meant for
    cleared_by: Clearance | UnsetType = UNSET
    askable: bool | UnsetType = UNSET  # the user's request would clear it


class Caution(Struct, frozen=True):
    """A rule that is about to apply."""

    rule: str
    reason: str


class Flagged(Struct, frozen=True):
    """A text at tier 2 or 3."""

    text: str
    digest: str
    tier: int
    domain: str
    score: float


class Risk(Struct, frozen=True):
    tier: int = 0
    domain: str = "other"
    score: float | None = None  # None if no text was classified
    flagged: Flagged | None = None
    relabelled: tuple[int, str] | None = None  # the classifier's tier, and the case that lowered it
    grants: tuple[tuple[str, int], ...] = ()  # id and version of each grant that the ruling rests on


class Ruling(Struct, frozen=True):
    verdict: Verdict
    violations: list[Violation]
    risk: Risk = Risk()
    warnings: list[Caution] = []
    refusal: bool = False  # it counts towards progress.denied

    @classmethod
    def failure(cls, error: UnavailableError) -> "Ruling":
        """The one verdict that does not come from the policy: doubt is a no."""
        return cls("deny", [Violation(error.rule, "deny", error.public)])

    @property
    def failed(self) -> bool:
        return is_failure(found.rule for found in self.violations)

    @property
    def rules(self) -> tuple[str, ...]:
        """The rules that apply or, where only observed, would apply; the strictest first."""
        return tuple(dict.fromkeys(found.rule for found in self._with_status("enforced", "observed")))

    @property
    def cleared(self) -> tuple[str, ...]:
        """The rules that the user's request or a saved copy lifted for the whole call."""
        rules = self.rules
        return tuple(dict.fromkeys(found.rule for found in self._with_status("cleared") if found.rule not in rules))

    @property
    def holds(self) -> tuple[str, ...]:
        """What an approval of this call has to cover."""
        found = self._with_status("enforced", "approved")
        return tuple(dict.fromkeys(violation.rule for violation in found if violation.verdict == "hold"))

    @property
    def uses_approval(self) -> bool:
        return self.verdict == "allow" and any(found.status == "approved" for found in self.violations)

    @property
    def concerns_tiers(self) -> bool:
        return any(found.rule.startswith("tier.") for found in self._with_status("enforced"))

    def stops(self, run: str) -> bool:
        return any(found.run == run and found.verdict == "stop" for found in self._with_status("enforced"))

    def enforces(self, rule: str) -> bool:
        return any(found.rule == rule and found.status == "enforced" for found in self.violations)

    def explain(self, redact: Callable[[str], str]) -> str:
        """Which rule, what in the call, and what to do instead."""
        if self.verdict != "allow":
            return f"{self.causes(redact)} {self.remedy}"
        if observed := self._with_status("observed"):
            return f"Allowed, because these rules are only observed. {_summary(observed, redact)}"
        if self.uses_approval:
            return "Allowed once, by approval."
        if cleared := self._with_status("cleared"):
            return f"Allowed. {redact(describe_cleared((found.rule, found.cleared_by) for found in cleared))}"
        if excepted := self._with_status("excepted"):
            return f"Allowed by an exception to {', '.join(dict.fromkeys(found.rule for found in excepted))}."
        if self.risk.grants:
            return f"Allowed under {', '.join(grant for grant, _ in self.risk.grants)}."
        if self.risk.relabelled:
            return f"Allowed, because reviewers relabelled this text in {self.risk.relabelled[1]}."
        return "Allowed: no rule applies."

    @property
    def remedy(self) -> str:
        askable = all(found.askable for found in self._with_status("enforced"))
        return remedy(self.rules[0], self.verdict, askable=askable)

    def causes(self, redact: Callable[[str], str]) -> str:
        """The rules that are enforced, without the advice to the agent."""
        return _summary(self._with_status("enforced"), redact)

    def _with_status(self, *statuses: str) -> list[Violation]:
        if not self.violations:
            return []
        found = [violation for violation in self.violations if violation.status in statuses]
        return sorted(found, key=lambda one: (one.status != "enforced", _STRICTNESS[one.verdict], one.rule, one.reason))


def describe_cleared(cleared: Iterable[tuple[str, Clearance | UnsetType]]) -> str:
    return " ".join(dict.fromkeys(f"{rule} is cleared by {by}." for rule, by in cleared))


def cleared_in(payload: Mapping[str, Any]) -> list[tuple[str, Clearance]]:
    """What a decision's record says was cleared, and by what."""
    found = (one for one in payload.get("violations", ()) if one.get("status") == "cleared")
    return list(dict.fromkeys((one["rule"], convert(one["cleared_by"], Clearance)) for one in found))


def is_failure(rules: Iterable[str]) -> bool:
    return any(rule.startswith("system.") for rule in rules)


def _summary(violations: list[Violation], redact: Callable[[str], str]) -> str:
    # Redacted before it is shortened: half a secret matches no pattern.
    shown = [f"{found.rule}: {_sentence(redact(found.reason))}" for found in violations[:_REASONS_SHOWN]]
    hidden = len(violations) - len(shown)
    return " ".join(shown) + (f" And {hidden} more." if hidden else "")


def _sentence(text: str) -> str:
    if len(text) > _REASON_LENGTH:
        text = f"{text[: _REASON_LENGTH // 2]} … {text[-_REASON_LENGTH // 2 :]}"
    return text if text.endswith((".", "!", "?")) else f"{text}."
