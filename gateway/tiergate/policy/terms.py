"""Everything that binds one run: its agent's settings and its nested briefs, compiled once."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal, NamedTuple, TypeVar
from unicodedata import normalize

from tiergate.config.settings import Agent, Config, Labelled, ReadBack, Tool
from tiergate.core.brief import LABELS, READ_ONLY_ROLES, Bounds, Brief, Label
from tiergate.core.budget import Budget, Caps, Limits, tightest
from tiergate.core.grant import ANY_GRANT
from tiergate.core.names import matches, tool_is, tool_may_be
from tiergate.core.validation import Model
from tiergate.policy.checks import Required
from tiergate.policy.document import Listing
from tiergate_classifiers.calls.facts import Context, PathUse
from tiergate_classifiers.calls.hosts import HostSet
from tiergate_classifiers.calls.paths import zone
from tiergate_classifiers.calls.patterns import PathSet

T = TypeVar("T")
M = TypeVar("M", bound=Model)


class Nested(NamedTuple):
    """One of the briefs around a call."""

    brief: Bounds
    trusted: bool = True  # false if a run token gave it: it then narrows, and loosens nothing


class Terms:
    def __init__(
        self, config: Config, agent: str, brief: Bounds, parent: "Terms | None" = None, trusted: bool = True
    ) -> None:
        entries = entries_for(config, agent)
        self.profile = _first(entry.profile for entry in entries) or config.profile
        self.mode = _first(entry.mode for entry in entries) or config.mode
        self.unattended = bool(_first(entry.unattended for entry in entries))
        self.approvals = _overlaid(config.approvals, (entry.approvals for entry in entries))
        # An agent's own routes add to the general ones, so that none can drop "only biosafety decides".
        routes = [
            route for one in (*(entry.approvals for entry in entries), config.approvals) if one for route in one.routes
        ]
        self.approvals = self.approvals.model_copy(update={"routes": routes})
        self.unasked = _unasked(config, entries, self.unattended)
        self.caps = caps_of(config, agent)
        self.rules = [rule for rule in config.rules if matches(agent, rule.agents or ["*"])]
        self.exceptions = [one for one in config.exceptions if matches(agent, one.agents or ["*"])]

        around = parent.nested if parent else list(map(Nested, _configured(config, entries)))
        project = [Nested(brief.project, False)] if isinstance(brief, Brief) and brief.project else []
        self.nested: list[Nested] = [*project, Nested(brief, trusted), *around]  # innermost first
        briefs = [one.brief for one in self.nested]
        # The configuration's budget, checks and review are the top run's, and reach its workers through it.
        own = briefs[: 1 + len(project)] if parent else briefs
        self.workdir = _first(one.brief.workdir for one in self.nested if one.trusted)
        self.budgets: list[Limits] = [tightest(one.budget for one in own), *(parent.budgets if parent else [])]
        self.checks = [
            Required(check, self.workdir, one.trusted) for one in self.nested[: len(own)] for check in one.brief.checks
        ]
        self.all_checks: list[Required] = self.checks + (parent.all_checks if parent else [])
        self.review = any(one.review for one in own)
        self.read_only = any(isinstance(one, Brief) and one.role in READ_ONLY_ROLES for one in briefs)
        self.constraints = [constraint for one in reversed(briefs) for constraint in one.constraints]
        self.checkpoint_steps = min(filter(None, (one.checkpoints.steps for one in briefs)), default=None)
        self.checkpoint_seconds = min(filter(None, (one.checkpoints.every for one in briefs)), default=None)
        self.rollbacks = sorted({one.checkpoints.rollback for one in briefs if one.checkpoints.rollback})

        vouched = [one.brief for one in self.nested if one.trusted]
        self.grant = (
            _narrowest({one.grant for one in briefs if one.grant}) if any(one.grant for one in vouched) else None
        )
        clearances = [one.scope.clearance for one in briefs if one.scope.clearance]
        cleared = any(one.scope.clearance for one in vouched)
        self.clearance: Label = min(clearances, key=LABELS.index) if cleared else "public"
        self.vouched_words = [text for one in vouched for text in (*one.constraints, *(one.scope.hosts or []))]
        self._vouched_hosts = any(one.scope.hosts is not None for one in vouched)
        self._vouched_packages = any(one.scope.packages is not None for one in vouched)
        scopes = [(one.scope, _workdir_of(self.nested, index)) for index, one in enumerate(briefs)]
        self.refused_licences = [licence for scope, _ in scopes for licence in scope.refuse_licences]
        self._outer_workdirs = {workdir for _, workdir in scopes} - {self.workdir}
        self._write = [(PathSet(scope.write, at), at) for scope, at in scopes if scope.write is not None]
        self._forbid = [_DenyList(scope.forbid, at) for scope, at in scopes if scope.forbid]
        self._hosts = [HostSet(scope.hosts) for scope, _ in scopes if scope.hosts is not None]
        self._tools = [scope.tools for scope, _ in scopes if scope.tools is not None]
        self._packages = [list(map(_package, scope.packages)) for scope, _ in scopes if scope.packages is not None]

        # Labelled and named paths are the configuration's, and are read against the workdir of its brief.
        label_dir: str | None = scopes[-1][1]
        self._labels = [
            _Label(label, config.labels[label], label_dir) for label in reversed(LABELS) if label in config.labels
        ]
        named = config.policy.paths if config.policy else {}
        self._named_paths = {name: _DenyList(patterns, label_dir) for name, patterns in named.items()}
        self._tiered = {name: tool for name, tool in config.tools.items() if tool.tier}
        self._read_back = {name: tool.read_back for name, tool in config.tools.items() if tool.read_back}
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

    def read_back(self, tool: str) -> list[ReadBack]:
        return [settings for name, settings in self._read_back.items() if tool_may_be(tool, [name])]

    def read_by(self, tool: str) -> list[ReadBack]:
        return [
            settings for settings in self._read_back.values() if settings.tool and tool_may_be(tool, [settings.tool])
        ]

    def zone(self, use: PathUse) -> Literal["workdir", "temp", "outside"]:
        if any(zone(use, workdir) == "outside" for workdir in self._outer_workdirs):
            return "outside"
        return zone(use, self.workdir)

    def may_write(self, use: PathUse) -> bool:
        return all(paths.covers(use) or zone(use, workdir) == "temp" for paths, workdir in self._write)

    def forbids(self, use: PathUse) -> bool:
        return any(paths.touches(use) for paths in self._forbid)

    def touches(self, use: PathUse) -> dict[str, bool]:
        return {name: paths.touches(use) for name, paths in self._named_paths.items()}

    def may_use(self, tool: str) -> bool:
        return all(tool_is(tool, tools) for tools in self._tools)

    def host_listing(self, host: str) -> Listing:
        return _listing([hosts.covers(host) for hosts in self._hosts], self._vouched_hosts)

    def package_listing(self, name: str) -> Listing:
        return _listing([matches(_package(name), packages) for packages in self._packages], self._vouched_packages)

    def output_trust(self, tool: str) -> Literal["trusted", "untrusted"] | None:
        if not self._outputs:
            return None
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
        return next((one.label for one in self._labels if applies(one)), "public") if self._labels else "public"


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


def entries_for(config: Config, agent: str) -> list[Agent]:
    """The agent's own entry first, then the globs that match it, in the file's order."""
    names = sorted((name for name in config.agents if matches(agent, [name])), key=lambda name: name != agent)
    return [config.agents[name] for name in names]


def _unasked(config: Config, entries: list[Agent], unattended: bool) -> list[str]:
    """The rules that no request clears. An unattended agent's goal may be a stranger's, so its entry must opt in."""
    own = [entry.requests for entry in entries if entry.requests]
    clears = _first([*(one.clear for one in own), False if unattended else config.requests.clear])
    return ["*"] if clears is False else [rule for one in (*own, config.requests) for rule in one.never_clear]


def _configured(config: Config, entries: list[Agent]) -> list[Bounds]:
    return [*(entry.brief for entry in entries if entry.brief), config.brief]


def configured_budgets(config: Config, agent: str) -> list[Budget]:
    return [one.budget for one in _configured(config, entries_for(config, agent))]


def caps_of(config: Config, agent: str) -> Caps:
    return _overlaid(Caps(), (entry.caps for entry in entries_for(config, agent)))


def _overlaid(general: M, entries: Iterable[M | None]) -> M:
    """Each key from the first entry that sets it."""
    for entry in reversed(list(filter(None, entries))):
        general = general.model_copy(update={name: getattr(entry, name) for name in entry.model_fields_set})
    return general


def _workdir_of(nested: list[Nested], index: int) -> str | None:
    """Its own, or else the nearest outer brief's, or else the nearest inner one's: a run moves patterns last."""
    inner = [one for one in reversed(nested[:index]) if one.trusted]
    return _first(one.brief.workdir for one in [*nested[index:], *inner])


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


def _narrowest(grants: set[str]) -> str | None:
    """`any` gives way to a named grant, and briefs that name different ones leave none."""
    named = grants - {ANY_GRANT} or grants
    return named.pop() if len(named) == 1 else None


def _listing(verdicts: list[bool], vouched: bool) -> Listing:
    return "omitted" if not all(verdicts) else "listed" if vouched else "unset"


def _package(name: str) -> str:
    """Registries ignore case, and PyPI the difference between `-`, `_` and `.`."""
    return re.sub(r"[-_.]+", "-", name).lower()
