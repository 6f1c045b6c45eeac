"""What the shell may hold at one point of a command line. Where branches meet, every possibility is kept."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from tiergate_classifiers.calls.shell import marks


class State(NamedTuple):
    cwds: tuple[str, ...]  # the first is where the shell is if every `cd` worked
    variables: Mapping[str, tuple[str, ...]]

    def setting(self, name: str, values: Iterable[str]) -> State:
        return State(self.cwds, {**self.variables, name: distinct(values)})


class Outcome(NamedTuple):
    """The states after a command has passed and failed, each None if that cannot happen, and what it printed."""

    passed: State | None
    failed: State | None
    output: str = ""

    @property
    def either(self) -> State | None:
        return merge(self.passed, self.failed)


def distinct(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values))


def merge(first: State | None, second: State | None) -> State | None:
    if first is None or second is None or first is second:
        return first or second
    variables = first.variables
    if variables is not second.variables:
        variables = {name: _either(name, first, second) for name in (*variables, *second.variables)}
    return State(distinct(first.cwds + second.cwds), variables)


def restore(state: State | None, names: Collection[str], earlier: State) -> State | None:
    """Return the state with these variables as they were earlier."""
    if state is None:
        return None
    kept = {name: values for name, values in state.variables.items() if name not in names}
    return State(state.cwds, kept | {name: earlier.variables[name] for name in names if name in earlier.variables})


def _either(name: str, first: State, second: State) -> tuple[str, ...]:
    one, other = first.variables.get(name, (marks.INHERITED,)), second.variables.get(name, (marks.INHERITED,))
    return one if one is other else distinct(one + other)
