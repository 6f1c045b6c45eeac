"""The policy's input. It is public: its JSON Schema is generated from these classes."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from tiergate.core.approval import ApprovalState
from tiergate.core.brief import Label, WorkerRole
from tiergate.core.budget import Capped, Resource
from tiergate.core.decision import Kind
from tiergate.core.events import Mode, Profile, RunState
from tiergate.core.grant import GrantState
from tiergate.core.progress import Counters
from tiergate_classifiers.calls.facts import Access, EffectKind

Exceptions = dict[str, Literal["allow", "observe"]]
GrantStanding = Literal["none", GrantState]
Listing = Literal["listed", "omitted", "unset"]


class Request(Struct):
    """The user's latest words that ask for a part of the call. `message` counts from 1, which is the goal.

    `later` messages have come since. `current`: none did more than confirm it. `used`: a call was allowed under it.
    """

    message: int
    quote: str
    later: int
    current: bool
    used: bool


class Prohibited(Struct):
    """A part of the call that the user has said not to do."""

    detail: str
    message: int
    quote: str
    exceptions: Exceptions


class Clearing(Struct):
    """What may lift a hold. `saved` is the id of a copy of all that the call could lose.

    No request clears a rule in `unasked`, which is `*` for all. Nothing clears one in `routed`, which is for
    particular people or for several to decide.
    """

    saved: str | None = None
    unasked: list[str] = []
    routed: list[str] = []


class Path(Struct):
    """One use of a normalised path. `protected` says what kind of protected file it may be, or is empty.

    `safe`: no contents are shown or lost, as when an env file is only loaded.
    Only a team's own OPA is given the last three. `glob`: the path is a shell pattern, with `*` for what is unknown.
    `recursive`: all beneath it is used too. `touches`: for each name in `policy.paths`, whether the use may reach it.
    """

    path: str
    access: Access
    zone: Literal["workdir", "temp", "outside"]
    protected: str
    hook_settings: bool
    forbidden: bool
    writable: bool
    exceptions: Exceptions
    safe: bool = False
    request: Request | UnsetType = UNSET
    glob: bool | UnsetType = UNSET
    recursive: bool | UnsetType = UNSET
    touches: dict[str, bool] | UnsetType = UNSET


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
    request: Request | UnsetType = UNSET


class Outlet(Struct):
    """A way in which the call's arguments leave the machine. `label` is the highest that the receiver may hold.

    `issuer`: it issued every secret in the call. `credentials` are those that the call only names, and that it did not.
    """

    to: str
    sends: bool
    label: Label
    exceptions: Exceptions
    issuer: bool = False
    credentials: list[str] = []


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


class Drift(Struct):
    """A way in which the call makes the task easier than it was given."""

    kind: Literal["test_removed", "proof_changed"]
    path: str
    detail: str
    exceptions: Exceptions
    request: Request | UnsetType = UNSET


class Stale(Struct):
    """A path that the call changes, and that the run `by` has changed since this one last saw it."""

    path: str
    by: str
    exceptions: Exceptions


class Call(Struct):
    """A tool call. `tool` is in lower case.

    Only a team's own OPA is given `arguments`, which are redacted and keep their keys' spelling, `commands`, and
    `tool_names`, which are `tool` and what it may be without a server's prefix.
    `alters` are commands that change a checkout without naming paths, such as `git merge`.
    `changed`: the tool's server now describes it in a way that nobody has accepted.
    """

    tool: str
    backend: str | None
    described: bool
    in_scope: bool
    is_check: bool
    progress: Counters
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
    changed: bool = False
    alters: list[str] = []
    drift: list[Drift] = []
    stale: list[Stale] = []
    missing_rollback: list[str] = []
    skipped_read_back: list[str] = []
    prohibited: list[Prohibited] = []
    clearing: Clearing | UnsetType = UNSET
    arguments: dict[str, Any] | UnsetType = UNSET
    commands: list[list[str]] | UnsetType = UNSET
    tool_names: list[str] | UnsetType = UNSET


class Model(Struct):
    """A request to a model. It has `secret_kinds` only where its backend denies secrets, and does not redact them.

    `provider_tools` are the types of tool that the provider would run, and that the backend does not list.
    """

    name: str
    backend: str
    secret_kinds: list[str]
    provider_tools: list[str]


class Text(Struct):
    """What the classifier made of a goal, a message or a call's arguments. `granted`: a grant covers the domain."""

    tier: int
    domain: str
    score: float
    granted: bool = False


class Meter(Struct):
    """One budget, of `run`, or one of the agent's caps. `asked` is what this call or task would add."""

    resource: Resource | Capped
    limit: float
    used: float
    reserved: float
    asked: float
    run: str = ""


class Agent(Struct):
    """The agent key that opened the run. `caps` are those that bear on this decision."""

    name: str
    owner: str
    unattended: bool
    caps: list[Meter]
    halted: bool = False


class Thresholds(Struct):
    """The settings under `progress`."""

    repeats: int
    failed_repeats: int
    cycle: int
    stale: int
    errors: int
    attempts: int
    waits: int
    denials: int


class Run(Struct):
    """The run so far. `label` is the highest on any data that its tree has touched.

    `budgets` holds those of the runs above it too. `unpriced` is the run with a dollar budget, if there is one, under
    which tokens were used that have no price. `resubmits` is the worker that failed with this very brief.
    `unanswered` counts its holds that nobody has decided, and `flood` is how many it may have.
    """

    id: str
    state: RunState
    parent: str | None
    role: WorkerRole | None
    read_only: bool
    steps: int
    refusals: int
    budgets: list[Meter]
    thresholds: Thresholds
    clearance: Label
    label: Label
    checkpoint: list[Meter]
    unanswered: int = 0
    flood: int = 10
    unpriced: str | None = None
    resubmits: str | None = None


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
    model: Model | None = None
