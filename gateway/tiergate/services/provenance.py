"""Where values came from, as keyed digests. A run and its workers share them, under the top run's id."""

from collections.abc import Callable, Iterable, Mapping

from tiergate.core.action import Call
from tiergate.core.brief import Brief
from tiergate.policy.terms import Terms
from tiergate.store.change import Mark
from tiergate_classifiers.results import Target, read_output, suspect, user_values
from tiergate_classifiers.secrets import Redactor

Suspect = tuple[str, str, str]  # an argument, its value, and the step whose output held that value

_ORIGINS = ("untrusted", "trusted", "vouched")


class Provenance:
    def __init__(self, digest: Callable[..., str], redactor: Redactor) -> None:
        self._digest = digest
        self._redactor = redactor

    def of_words(self, run: str, text: str) -> list[Mark]:
        return self._marks(run, "vouched", user_values(text), None)

    def of_brief(self, run: str, brief: Brief, terms: Terms) -> list[Mark]:
        return self.of_words(run, "\n".join([brief.goal, *terms.vouched_words]))

    def of_output(self, run: str, step: str | None, call: Call, output: object, terms: Terms) -> list[Mark]:
        excusable = terms.profile != "strict" and "*" not in terms.unasked
        seen = read_output(call.tool, call.arguments, output, terms.output_trust(call.tool), excusable=excusable)
        return self._marks(run, "untrusted", seen.untrusted, step) + self._marks(run, "trusted", seen.trusted, step)

    def wanted(self, run: str, targets: list[Target]) -> dict[str, tuple[str, str]]:
        """The digests to look up, each with the origin and the key that it stands for."""
        lookups = {lookup for target in targets for lookup in target.lookups()}
        return {self._digest(run, *lookup): lookup for lookup in lookups}

    def suspects(
        self, targets: list[Target], wanted: Mapping[str, tuple[str, str]], found: Mapping[str, str | None]
    ) -> list[Suspect]:
        steps: dict[str, dict[str, str | None]] = {origin: {} for origin in _ORIGINS}
        for digest, (origin, key) in wanted.items():
            if digest in found:
                steps[origin][key] = found[digest]
        return [
            (target.argument, self._shown(target), steps["untrusted"].get(offending) or "an earlier step")
            for target in targets
            if (offending := suspect(target, *steps.values()))
        ]

    def _shown(self, target: Target) -> str:
        # A new password is known for one only by its argument's name, which a sentence would lose.
        (value,) = self._redactor.value({target.argument: target.value}).values()
        return str(value)

    def _marks(self, run: str, origin: str, keys: Iterable[str], step: str | None) -> list[Mark]:
        return [Mark(run, self._digest(run, origin, key), step) for key in keys]
