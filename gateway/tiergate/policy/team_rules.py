"""Matches a call against the `rules` and `exceptions` of the configuration."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tiergate.config.rules import ARGUMENT_PREFIX, Rule, RuleException
from tiergate.core.action import Call
from tiergate.core.conditions import Answer, Condition, all_of, any_of, as_number, values_at
from tiergate.core.names import tool_is, tool_may_be
from tiergate.policy.document import Custom, Exceptions
from tiergate_classifiers.calls.facts import Facts

_LARGEST_AMOUNT = 1e100


@dataclass
class Matches:
    violations: list[Custom] = field(default_factory=list)
    amounts: list[tuple[str, float]] = field(default_factory=list)


def match(rules: list[Rule], call: Call, facts: Facts, totals: Mapping[str, float]) -> Matches:
    found = Matches()
    for rule in rules:
        if (rule.tool and not tool_may_be(call.tool, rule.tool)) or (rule.effect and rule.effect not in _does(facts)):
            continue
        values = {name: list(values_at(call.arguments, name)) for name in rule.when}
        answers = {name: _test(rule, condition, values[name]) for name, condition in rule.when.items()}
        if False in answers.values():
            continue
        for name, condition in rule.when.items():
            if condition.sum_gt is not None:
                # A negative amount must not buy room under the limit.
                amount = sum(min(max(float(as_number(value) or 0), 0), _LARGEST_AMOUNT) for value in values[name])
                found.amounts.append((total := f"{rule.id}/{name}", amount))
                if answers[name]:
                    answers[name] = round(totals.get(total, 0) + amount, 6) > condition.sum_gt
        if all_of(list(answers.values())) is not False:
            found.violations.append(Custom(f"custom.{rule.id}", rule.verdict, _reason(rule, call, answers)))
    return found


class Excuses:
    """The exceptions that are in force for one call."""

    def __init__(self, exceptions: list[RuleException], call: Call | None, now: int) -> None:
        self._arguments = call.arguments if call else {}
        self._exceptions = [
            one for one in exceptions if one.in_force(now) and (not one.tool or (call and tool_is(call.tool, one.tool)))
        ]

    def __call__(self, **attributes: object) -> Exceptions:
        """Those that cover one part of the call. Each part needs its own, so one excused push excuses no other."""
        covering = (
            one
            for one in self._exceptions
            if all(self._surely(name, condition, attributes) for name, condition in one.when.items())
        )
        return {one.rule: one.verdict for one in sorted(covering, key=lambda one: one.verdict == "allow")}

    def _surely(self, name: str, condition: Condition, attributes: Mapping[str, object]) -> bool:
        if name.startswith(ARGUMENT_PREFIX):
            # A backend may ignore another spelling of the key, or prefer it, so it counts only against the call.
            path = name.removeprefix(ARGUMENT_PREFIX)
            values = [*values_at(self._arguments, path, fold=str), *values_at(self._arguments, path)]
        else:
            values = [attributes.get(name)]
            # `*` stands for what could not be worked out. It may be the very value that a test excludes,
            # and in a refspec it may hold a colon and another branch.
            if "*" in str(values[0]) and (condition.not_ or condition.matches or name == "branch"):
                return False
        return all(value is not None and condition.test(value, ignore_case=False) for value in values)


def _test(rule: Rule, condition: Condition, values: list[object]) -> Answer:
    # A refund with no amount may be a refund of everything, and a misspelt argument should not go unseen.
    missing = None if condition.numeric and rule.tool and not condition.optional else False
    answers = [missing if value is None else condition.test(value, ignore_case=True) for value in values]
    return None if None in answers and condition.sum_gt is not None else any_of(answers)


def _does(facts: Facts) -> set[str]:
    return {
        *(effect.kind for effect in facts.effects),
        *("read" if use.access == "list" else use.access for use in facts.paths),
        *(use.access for use in facts.hosts),
        *(["install"] if facts.packages else []),
    }


def _reason(rule: Rule, call: Call, answers: Mapping[str, Answer]) -> str:
    effect = [f"the effect is {rule.effect}"] if rule.effect else []
    met = [f"{name} {rule.when[name]}" for name, answer in answers.items() if answer]
    doubts = [f"{name} is missing or cannot be compared" for name, answer in answers.items() if answer is None]
    if rule.reason:
        return f"{rule.reason} ({', '.join(doubts)})" if doubts else rule.reason
    found = ", and ".join([*effect, *met, *doubts])
    return f"In the call to {call.tool}, {found}" if found else f"The call uses {call.tool}"
