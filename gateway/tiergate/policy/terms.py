"""Everything that binds one run: its agent's settings and its nested briefs, compiled once."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal, TypeVar
from unicodedata import normalize

from tiergate.config.settings import Agent, Config, Labelled, Tool
from tiergate.core.brief import LABELS, Bounds, Label
from tiergate.core.grant import ANY_GRANT
from tiergate.core.names import matches, tool_is, tool_may_be
from tiergate.policy.document import Listing
from tiergate_classifiers.calls.facts import Context, PathUse
from tiergate_classifiers.calls.hosts import HostSet
from tiergate_classifiers.calls.paths import zone
from tiergate_classifiers.calls.patterns import PathSet

T = TypeVar("T")


class Terms:
    def __init__(self, config: Config, agent: str, brief: Bounds) -> None:
        entries = _entries_for(config, agent)
        self.profile = _first(entry.profile for entry in entries) or config.profile
        self.mode = _first(entry.mode for entry in entries) or config.mode
        self.unattended = bool(_first(entry.unattended for entry in entries))
        self.approvals = config.approvals
        for entry in reversed(entries):
            if entry.approvals:
                self.approvals = self.approvals.model_copy(update=entry.approvals.model_dump(exclude_unset=True))
        self.rules = [rule for rule in config.rules if matches(agent, rule.agents or ["*"])]
        self.exceptions = [one for one in config.exceptions if matches(agent, one.agents or ["*"])]

        briefs = [brief, *(entry.brief for entry in entries if entry.brief), config.brief]
        self.workdir = _first(one.workdir for one in briefs)
        self.grant = _narrowest({one.grant for one in briefs if one.grant})
        self.checks = [check for one in briefs for check in one.checks]
        self.constraints = [constraint for one in reversed(briefs) for constraint in one.constraints]
        self.step_limit = min((one.budget.steps for one in briefs if one.budget.steps is not None), default=None)
        scopes = [(one.scope, _workdir_of(briefs, index)) for index, one in enumerate(briefs)]
        clearances = [scope.clearance for scope, _ in scopes if scope.clearance]
        self.clearance: Label = min(clearances, key=LABELS.index) if clearances else "public"
        self.refused_licences = [licence for scope, _ in scopes for licence in scope.refuse_licences]
        self.listed_hosts = [host for scope, _ in scopes for host in scope.hosts or []]
        self._outer_workdirs = {workdir for _, workdir in scopes} - {self.workdir}
        self._write = [(PathSet(scope.write, at), at) for scope, at in scopes if scope.write is not None]
        self._forbid = [_DenyList(scope.forbid, at) for scope, at in scopes if scope.forbid]
        self._hosts = [HostSet(scope.hosts) for scope, _ in scopes if scope.hosts is not None]
        self._tools = [scope.tools for scope, _ in scopes if scope.tools is not None]
        self._packages = [list(map(_package, scope.packages)) for scope, _ in scopes if scope.packages is not None]

        # Labelled paths are the configuration's, so a run's choice of workdir does not move them.
        label_dir = scopes[-1][1]
        self._labels = [
            _Label(label, config.labels[label], label_dir) for label in reversed(LABELS) if label in config.labels
        ]
        self._tiered = {name: tool for name, tool in config.tools.items() if tool.tier}
        self._outputs = {name: tool.output for name, tool in config.tools.items() if tool.output}
        self.context = Context(self.workdir, {name: tool.effect for name, tool in config.tools.items() if tool.effect})

    @classmethod
    def without_brief(cls, config: Config, agent: str) -> "Terms":
        return cls(config, agent, Bounds())

    def bars_owner(self, rules: Iterable[str]) -> bool:
        """Whether someone other than the agent's owner has to decide."""
        return self.profile == "strict" or any(rule.startswith("tier.") for rule in rules)

    def tiered(self, tool: str) -> list[Tool]:
        return [settings for name, settings in self._tiered.items() if tool_may_be(tool, [name])]

    def zone(self, use: PathUse) -> Literal["workdir", "temp", "outside"]:
        if any(zone(use, workdir) == "outside" for workdir in self._outer_workdirs):
            return "outside"
        return zone(use, self.workdir)

    def may_write(self, use: PathUse) -> bool:
        return all(paths.covers(use) or zone(use, workdir) == "temp" for paths, workdir in self._write)

    def forbids(self, use: PathUse) -> bool:
        return any(paths.touches(use) for paths in self._forbid)

    def may_use(self, tool: str) -> bool:
        return all(tool_is(tool, tools) for tools in self._tools)

    def host_listing(self, host: str) -> Listing:
        return _listing([hosts.covers(host) for hosts in self._hosts])

    def package_listing(self, name: str) -> Listing:
        return _listing([matches(_package(name), packages) for packages in self._packages])

    def output_trust(self, tool: str) -> Literal["trusted", "untrusted"] | None:
        if tool_may_be(tool, (name for name, trust in self._outputs.items() if trust == "untrusted")):
            return "untrusted"
        return "trusted" if tool_is(tool, self._outputs) else None

    def path_label(self, use: PathUse) -> Label:
        return self._label(lambda one: use.access != "list" and one.paths.touches(use))

    def host_label(self, host: str) -> Label:
        return self._label(lambda one: one.hosts.covers(host))

    def tool_label(self, tool: str) -> Label:
        return self._label(lambda one: tool_may_be(tool, one.tools))

    def receiver_label(self, tool: str) -> Label:
        """The highest label that the tool may be sent. That permits, so another server's namesake has none."""
        return self._label(lambda one: tool_is(tool, one.tools))

    def _label(self, applies: Callable[["_Label"], bool]) -> Label:
        return next((one.label for one in self._labels if applies(one)), "public")


class _DenyList:
    """An accent can be written as one character or as two, and macOS opens the same file under both."""

    def __init__(self, patterns: list[str], workdir: str | None) -> None:
        self._paths = PathSet([normalize("NFC", one) for one in patterns], workdir and normalize("NFC", workdir))

    def touches(self, use: PathUse) -> bool:
        return self._paths.touches(use if use.path.isascii() else replace(use, path=normalize("NFC", use.path)))


class _Label:
    def __init__(self, label: Label, labelled: Labelled, workdir: str | None) -> None:
        self.label: Label = label
        self.paths = _DenyList(labelled.paths, workdir)
        self.hosts = HostSet(labelled.hosts)
        self.tools = labelled.tools


def _entries_for(config: Config, agent: str) -> list[Agent]:
    """The agent's own entry first, then the globs that match it, in the file's order."""
    names = sorted((name for name in config.agents if matches(agent, [name])), key=lambda name: name != agent)
    return [config.agents[name] for name in names]


def _workdir_of(briefs: list[Bounds], index: int) -> str | None:
    """Its own, or else the nearest outer brief's, or else the nearest inner one's: a run moves patterns last."""
    return _first(one.workdir for one in [*briefs[index:], *reversed(briefs[:index])])


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


def _narrowest(grants: set[str]) -> str | None:
    """`any` gives way to a named grant, and briefs that name different ones leave none."""
    named = grants - {ANY_GRANT} or grants
    return named.pop() if len(named) == 1 else None


def _listing(verdicts: list[bool]) -> Listing:
    return "unset" if not verdicts else "listed" if all(verdicts) else "omitted"


def _package(name: str) -> str:
    """Registries ignore case, and PyPI the difference between `-`, `_` and `.`."""
    return re.sub(r"[-_.]+", "-", name).lower()
