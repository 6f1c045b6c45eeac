"""Which parts of the configuration have never matched anything. A misspelt name shows up here."""

from collections.abc import Iterable

from tiergate.config.settings import Config
from tiergate.core.decision import Ruling
from tiergate.core.names import matches, tool_may_be


class Coverage:
    def __init__(self, config: Config) -> None:
        tools = [
            *((name, "tools") for name in config.tools),
            *((name, f"labels.{label}") for label, labelled in config.labels.items() for name in labelled.tools),
            *((name, f"rule {rule.id}") for rule in config.rules for name in rule.tool or []),
            *((name, f"an exception to {one.rule}") for one in config.exceptions for name in one.tool or []),
        ]
        agents = [
            *((name, "agents") for name in config.agents),
            *((name, f"rule {rule.id}") for rule in config.rules for name in rule.agents or []),
            *((name, f"an exception to {one.rule}") for one in config.exceptions for name in one.agents or []),
        ]
        self._unseen = {
            **{f"tool:{name}": f"No call has used the tool {name}, named in {place}." for name, place in tools},
            **{f"agent:{name}": f"No call has come from the agent {name}, named in {place}." for name, place in agents},
            **{f"rule:custom.{rule.id}": f"The rule {rule.id} has never matched." for rule in config.rules},
            **{f"excepted:{one.rule}": f"No exception to {one.rule} has been used." for one in config.exceptions},
        }

    def first_seen(self, agent: str, tool: str | None, ruling: Ruling) -> list[str]:
        return [name for name in self._unseen if _seen(name, agent, tool, ruling)]

    def mark(self, names: Iterable[str]) -> None:
        for name in names:
            self._unseen.pop(name, None)

    def warnings(self) -> list[str]:
        return list(self._unseen.values())


def _seen(name: str, agent: str, tool: str | None, ruling: Ruling) -> bool:
    kind, _, value = name.partition(":")
    if kind == "tool":
        return tool is not None and tool_may_be(tool, [value])
    if kind == "agent":
        return matches(agent, [value])
    statuses = {found.status for found in ruling.violations if found.rule == value}
    return bool(statuses if kind == "rule" else statuses & {"excepted", "observed"})
