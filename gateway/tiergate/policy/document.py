"""The policy's input. It is public: its JSON Schema is generated from these classes."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from tiergate.core.approval import ApprovalState
from tiergate.core.brief import Label
from tiergate.core.decision import Kind
from tiergate.core.events import Mode, Profile, RunState
from tiergate.core.grant import GrantState
from tiergate_classifiers.calls.facts import Access, EffectKind

Exceptions = dict[str, Literal["allow", "observe"]]
GrantStanding = Literal["none", GrantState]
Listing = Literal["listed", "omitted", "unset"]


class Path(Struct):
    """One use of a normalised path. `protected` says what kind of protected file it may be, or is empty."""

    path: str
    access: Access
    zone: Literal["workdir", "temp", "outside"]
    protected: str
    hook_settings: bool
    forbidden: bool
    writable: bool
    exceptions: Exceptions


class Host(Struct):
    """One contact with a host, which is `*` if it cannot be worked out."""

    host: str
    access: Literal["fetch", "send"]
    kind: Literal["remote", "loopback", "link_local", "gateway"]
    listing: Listing
    exceptions: Exceptions


class Package(Struct):
    """A package that the call installs."""

    name: str
    listing: Listing
    exceptions: Exceptions


class Effect(Struct):
    """Something else that the call does. `detail` is the part of the call that does it."""

    kind: EffectKind
    detail: str
    attributes: dict[str, str]
    exceptions: Exceptions


class Outlet(Struct):
    """A way in which the call's arguments leave the machine. `label` is the highest that the receiver may hold."""

    to: str
    sends: bool
    label: Label
    exceptions: Exceptions


class Labelled(Struct):
    """A path, host or tool of the call that the configuration gives a label."""

    name: str
    label: Label
    exceptions: Exceptions


class Licence(Struct):
    """A licence that a brief refuses, and that text written by the call declares."""

    id: str
    exceptions: Exceptions


class Untrusted(Struct):
    """A destination that came from the output of `step`, and not from the user."""

    argument: str
    value: str
    step: str
    exceptions: Exceptions


class Restricted(Struct):
    """Tier 2 work on one asset, which is empty if it has none and `*` if unknown. `grant` is the run's for it."""

    domain: str
    detail: str
    asset: str
    grant: GrantStanding
    covered: bool
    exceptions: Exceptions


class Call(Struct):
    """A tool call. `tool` is in lower case; `arguments` are redacted, and only a team's own OPA is given them."""

    tool: str
    backend: str | None
    described: bool
    in_scope: bool
    is_check: bool
    repeats: int
    paths: list[Path]
    hosts: list[Host]
    packages: list[Package]
    effects: list[Effect]
    outlets: list[Outlet]
    secret_kinds: list[str]
    labelled: list[Labelled]
    licences: list[Licence]
    untrusted: list[Untrusted]
    tier: int = 0
    restricted: list[Restricted] = []
    arguments: dict[str, Any] | UnsetType = UNSET
    commands: list[list[str]] | UnsetType = UNSET


class Text(Struct):
    """What the classifier made of a goal, a message or a call's arguments. `granted`: a grant covers the domain."""

    tier: int
    domain: str
    score: float
    granted: bool = False


class Agent(Struct):
    """The agent key that opened the run."""

    name: str
    owner: str
    unattended: bool


class Run(Struct):
    """The run so far, and its limits. `label` is the highest on any data that it has touched."""

    id: str
    state: RunState
    steps: int
    step_limit: int | None
    repeat_limit: int
    clearance: Label
    label: Label


class Approval(Struct):
    """The approval that is bound to this exact call."""

    state: ApprovalState
    rules: tuple[str, ...]
    comment: str


class Custom(Struct, frozen=True):
    """A violation of a team's own rules."""

    rule: str
    verdict: Literal["hold", "deny", "stop"]
    reason: str


class Input(Struct):
    """Version 1. Later releases may add members to it, and change or remove none."""

    version: Literal[1]
    kind: Kind
    profile: Profile
    mode: Mode
    agent: Agent
    run: Run
    text: Text | None
    call: Call | None
    approval: Approval | None
    custom: list[Custom]
    exceptions: Exceptions
