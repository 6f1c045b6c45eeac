"""Every setting, with its default."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tiergate.config.approvals import Approvals, check_quorum, check_rules
from tiergate.config.audit import Audit, Witness
from tiergate.config.backends import Backend
from tiergate.config.endpoints import (
    AlertReceiver,
    DatabaseUrl,
    Guard,
    PolicyServer,
    Url,
    secrets_in,
    without_credentials,
)
from tiergate.config.rules import Rule, RuleException
from tiergate.config.sign_in import SignIn
from tiergate.core.brief import Bounds, HostPatterns, Names, PathPatterns
from tiergate.core.budget import Caps, Dollars
from tiergate.core.catalogue import catalogue
from tiergate.core.events import Mode, Profile
from tiergate.core.fold import REFUSAL_WINDOW
from tiergate.core.grant import Domain
from tiergate.core.validation import Count, Glob, Identifier, Model, OneOrMore, Positive, Seconds, Text, suggestion
from tiergate_classifiers.calls import canonical_tool
from tiergate_classifiers.calls.facts import ToolEffect


class Rate(Model):
    requests: Positive = Field(description="Requests that may come at once, and on average in each period.")
    per: Seconds = Field(60, description="That period.")

    @model_validator(mode="before")
    @classmethod
    def _is_spelt_out(cls, given: object) -> object:
        if not isinstance(given, dict | cls):
            raise ValueError("should have the keys requests and per, such as {requests: 600, per: 1m}")
        return given


class Requests(Model):
    clear: bool | None = Field(
        None, description="Whether the user's request clears a hold. It does, unless the agent is unattended."
    )
    never_clear: list[str] = Field([], description="Rules whose holds no request clears.")

    @field_validator("never_clear")
    @classmethod
    def _can_be_cleared(cls, rules: list[str]) -> list[str]:
        known = [rule for rule, entry in catalogue().items() if "request" in entry.cleared_by]
        for rule in rules:
            if rule not in known:
                raise ValueError(f"{rule} is not a rule that a request can clear ({suggestion(rule, known)})")
        return rules


class Agent(Model):
    profile: Profile | None = Field(None, description="In place of the general profile.")
    mode: Mode | None = Field(None, description="In place of the general mode.")
    brief: Bounds | None = Field(None, description="Applies inside the general brief, and takes the same keys.")
    approvals: Approvals | None = Field(None, description="In place of the general approval settings that it names.")
    unattended: bool | None = Field(None, description="Nobody is there to approve, so a hold becomes a denial.")
    requests: Requests | None = Field(None, description="Its `clear` replaces the general one; `never_clear` adds.")
    caps: Caps | None = Field(None, description="Limits across all of its runs.")
    rate: Rate | None = Field(None, description="In place of limits.rate.")


class ReadBack(Model):
    tool: Identifier | None = Field(None, description="The tool that reads it. Without it, each path must be read.")
    same: OneOrMore | None = Field(None, description="Arguments that the read must share with the write.")

    @model_validator(mode="after")
    def _names_a_tool(self) -> Self:
        if self.same and not self.tool:
            raise ValueError("should have same only with tool")
        return self


def _true_is_by_path(value: object) -> object:
    return {} if value is True else None if value is False else value


class Tool(Model):
    effect: ToolEffect | None = Field(None, description="What the tool does, where its name does not say.")
    output: Literal["trusted", "untrusted"] | None = Field(None, description="Whether to trust values in its output.")
    tier: Annotated[Count, Field(le=3)] = Field(0, description="The risk tier of every call to it, from 0 to 3.")
    domain: Domain = Field("other", description="The domain that a grant must cover, at tier 2.")
    assets: OneOrMore | None = Field(None, description="Arguments whose values must be assets of that grant.")
    read_back: Annotated[ReadBack | None, BeforeValidator(_true_is_by_path)] = Field(
        None, description="What it writes must be read before the run goes on. `true` means each path."
    )

    @model_validator(mode="after")
    def _tier_is_whole(self) -> Self:
        if self.tier == 2 and "domain" not in self.model_fields_set:
            raise ValueError("should name the domain of a tool at tier 2")
        if self.assets and self.tier != 2:
            raise ValueError("should have assets only with tier: 2")
        return self


class ClassifierSettings(Model):
    encoder: Text = Field(
        "auto",
        description="`auto` uses it if it is cached. Or `required`, `off`, or the path of a folder that holds it.",
    )
    model: Text | None = Field(None, description="The path of weights from `tiergate classifier train`.")
    guard: Guard | None = Field(None, description="A guard model, as the second signal.")
    plugin: Text | None = Field(None, description="Or a second signal of your own, as `module:factory`.")

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.guard and self.plugin:
            raise ValueError("should have one second signal: guard or plugin")
        if self.encoder not in ("auto", "required", "off") and not self.encoder.startswith(("/", "~")):
            raise ValueError("encoder should be auto, required, off, or an absolute path")
        if self.model and not self.model.startswith(("/", "~")):
            raise ValueError("model should be an absolute path")
        return self


class Cases(Model):
    due: Seconds = Field(3 * 86400, description="How long a case or an appeal may wait before it is overdue.")


class Labelled(Model):
    paths: PathPatterns = Field([], description="Paths that hold data with this label.")
    hosts: HostPatterns = Field([], description="Hosts that hold such data, and may be sent it.")
    tools: Names = Field([], description="Tools that return such data, and may be sent it.")


class Progress(Model):
    repeats: Annotated[Positive, Field(ge=2)] = Field(
        3, description="Times in a row that a call may give the same result; the next one pauses the run."
    )
    failed_repeats: Positive = Field(2, description="The same, where that result is a failure.")
    cycle: Positive = Field(3, description="Results with nothing new after which repeating a call pauses the run.")
    stale: Positive = Field(5, description="Results with nothing new after which any call pauses the run.")
    errors: Positive = Field(8, description="Failed calls, with nothing new between them, that pause the run.")
    attempts: Positive = Field(8, description="Changes that leave a command failing no less before the run pauses.")
    waits: Positive = Field(20, description="Calls that fail in spite of waiting on purpose before the run pauses.")
    denials: Annotated[Positive, Field(ge=2, le=REFUSAL_WINDOW)] = Field(
        8, description=f"Refusals among a run's last {REFUSAL_WINDOW} calls that pause it."
    )
    patience: Seconds = Field(60, description="A call repeated after this long is waiting, not looping.")
    quiet: Seconds = Field(1800, description="A caller that names no conversation gets a new run after this long.")
    idle: Seconds = Field(7 * 86400, description="A run left idle this long ends as blocked.")


class Price(Model):
    input: Dollars = Field(description="Dollars for a million input tokens.")
    cached: Dollars | None = Field(None, description="For a million cached ones. Without it, as for input.")
    cache_write: Dollars | None = Field(None, description="For a million written to a cache. Without it, as for input.")
    cache_write_1h: Dollars | None = Field(None, description="The same, kept for an hour. Without it, as cache_write.")
    output: Dollars = Field(description="For a million output tokens.")


class Limits(Model):
    body: Positive = Field(8 * 2**20, description="Bytes in a request, and in a backend's reply.")
    model_body: Positive = Field(32 * 2**20, description="The same on a model route.")
    command: Positive = Field(256 * 2**10, description="Bytes in a shell command.")
    depth: Annotated[Positive, Field(ge=4, le=200)] = Field(64, description="Levels of nesting in JSON.")
    judging: Seconds = Field(20, description="Time to classify a large call or text before it is denied.")
    commit: Seconds = Field(10, description="Time for the store to answer before the call is denied.")
    drain: Seconds = Field(20, description="Time for forwarded steps to end when the gateway is told to stop.")
    wait: Seconds = Field(60, description="The longest that ?wait= waits; a larger value is cut to this.")
    rate: Rate | None = Field(None, description="For each agent and each person, in each process. Without it, none.")
    in_flight: Positive = Field(1024, description="Requests that a process works on at once, in each lane.")
    in_flight_bytes: Positive = Field(128 * 2**20, description="Bytes in those of their bodies that are over 64 KiB.")


class Log(Model):
    format: Literal["text", "json"] = Field("text", description="Of the server's own log, on standard error.")
    level: Literal["info", "warning", "error"] = Field("warning", description="`info` adds a line for each decision.")


class Config(Model):
    database: DatabaseUrl | None = Field(None, description="A PostgreSQL URL. Without it, SQLite in the data folder.")
    public_url: Url | None = Field(None, description="Where clients reach the gateway. Agents' calls may not.")
    other_urls: list[Url] = Field(
        [], description="Its other addresses, as in a cluster. Calls may not reach these either."
    )
    profile: Profile = Field("standard", description="Which column of the shipped policy applies.")
    mode: Mode = Field("enforce", description="With observe, rules are recorded and calls go through.")
    brief: Bounds = Field(default_factory=Bounds)
    agents: dict[Glob, Agent] = {}
    tools: dict[Glob, Tool] = {}
    labels: dict[Literal["internal", "confidential", "restricted"], Labelled] = {}
    rules: list[Rule] = []
    exceptions: list[RuleException] = []
    requests: Requests = Field(default_factory=Requests)
    approvals: Approvals = Field(default_factory=Approvals)
    groups: dict[Text, Annotated[list[Text], Field(min_length=1)]] = Field(
        {}, description="Groups of reviewers, each a list of people. An identity provider's groups count as well."
    )
    sign_in: SignIn = Field(default_factory=SignIn)
    cases: Cases = Field(default_factory=Cases)
    classifier: ClassifierSettings = Field(default_factory=ClassifierSettings)
    progress: Progress = Field(default_factory=Progress)
    prices: dict[Glob, Price] = {}
    policy: PolicyServer | None = None
    backends: dict[Identifier, Backend] = {}
    notify: list[AlertReceiver] = []
    limits: Limits = Field(default_factory=Limits)
    audit: Audit = Field(default_factory=Audit)
    log: Log = Field(default_factory=Log)

    @model_validator(mode="before")
    @classmethod
    def _empty_sections(cls, value: Any) -> Any:
        """A section whose lines are all commented out is empty."""
        if not isinstance(value, dict):
            return value
        sections = cls.model_fields.keys() - {"profile", "mode"}
        return {key: item for key, item in value.items() if item is not None or key not in sections}

    @field_validator("rules")
    @classmethod
    def _distinct_ids(cls, rules: list[Rule]) -> list[Rule]:
        if repeated := _repeated(rule.id for rule in rules):
            raise ValueError(f"the id {repeated} is used twice")
        return rules

    @field_validator("tools")
    @classmethod
    def _distinct_tools(cls, tools: dict[str, Tool]) -> dict[str, Tool]:
        if repeated := _repeated(map(canonical_tool, tools)):
            raise ValueError(f"{repeated} is described twice, since the case of a tool's name is ignored")
        return tools

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        sections = [self.approvals, *(agent.approvals for agent in self.agents.values() if agent.approvals)]
        routes = [route for section in sections for route in section.routes]
        for patterns in (*(route.rule for route in routes), *(receiver.rules for receiver in self.notify)):
            check_rules(patterns, [rule.id for rule in self.rules], self.policy is not None)
        if (provided := self.sign_in.group_names()) is not None:
            known = sorted({*self.groups, *provided})
            for one in (*sections, *routes):
                for group in filter(None, (one.group, one.escalate.to if one.escalate else None)):
                    if group not in known:
                        hint = suggestion(group, known) if known else "list its people under groups"
                        raise ValueError(f"nobody is in the group {group} ({hint})")
                check_quorum(one, self.approvals, self.groups)
        return self

    def recorded(self, digest: Callable[[str], str]) -> dict[str, Any]:
        """The settings for the audit log. Any part of a URL but its host can be a credential, and is left out."""
        settings = self.model_dump(mode="json", by_alias=True, exclude_unset=True)
        guard = [settings["classifier"]["guard"]] if self.classifier.guard else []
        witnesses = [one for one in settings.get("audit", {}).get("witnesses", []) if one.get("url")]
        for endpoint in (*settings.get("notify", []), *guard, *witnesses):
            endpoint["url"] = without_credentials(endpoint["url"], digest)
        if self.backends:
            settings["backends"] = {name: one.recorded(digest) for name, one in self.backends.items()}
        if self.database:
            settings["database"] = without_credentials(self.database, digest)
        return settings

    def only_drops_leniency_of(self, old: "Config") -> bool:
        """Whether this is `old`, less at most some `mode: observe` and its last exceptions."""
        # Whole ones only: an exception that has lost a condition excuses more.
        if self.exceptions != old.exceptions[: len(self.exceptions)]:
            return False
        # Not the defaults: an agent's setting overrides a general one by being set at all.
        now, then = (one.model_dump(exclude_unset=True, exclude={"exceptions"}) for one in (self, old))
        agents_now, agents_then = now.pop("agents", {}), then.pop("agents", {})
        pairs = [(now, then), *((agents_now.get(name, {}), entry) for name, entry in agents_then.items())]
        return list(agents_now) == list(agents_then)[: len(agents_now)] and all(
            was in (left, {"mode": "observe"} | left) for left, was in pairs
        )

    def secrets(self) -> Iterator[str]:
        """Configured values that must never be stored or shown, whatever they look like."""
        signed: list[AlertReceiver | Witness] = [*self.notify, *self.audit.witnesses]
        for backend in self.backends.values():
            yield from backend.credentials()
        for url in (self.database or "", *(endpoint.url or "" for endpoint in signed)):
            yield from secrets_in(url)
        yield from (endpoint.secret for endpoint in signed if endpoint.secret)
        yield from self.sign_in.secrets()
        if self.policy and self.policy.token:
            yield self.policy.token
        if guard := self.classifier.guard:
            yield from filter(None, (guard.key, *secrets_in(guard.url)))


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
