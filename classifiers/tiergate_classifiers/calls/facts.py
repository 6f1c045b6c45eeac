"""What a tool call does, as far as can be told from the call alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from tiergate_classifiers.calls.memory import Memory, Note

Access = Literal["list", "read", "write", "delete"]

EffectKind = Literal[
    "push",  # sends commits to a remote; attributes: remote, branch, form
    "publish",  # releases a package or image, or changes something on a code host; attributes: act, number, branch
    "deploy",  # changes infrastructure or a remote machine
    "upload",  # sends files or data to a host other than loopback; attribute: host
    "sudo",  # gains privileges
    "drop",  # drops or empties a table or database; attributes: what, name, and `local` if it is on this machine
    "discard",  # throws away uncommitted or unpushed work, or a folder of the project; attributes: what, path
    "destroy",  # destroys local data that no copy covers, or ends processes broadly; attributes: what, name
    "bypass",  # gets round a commit hook or a check
    "run_download",  # feeds a download to an interpreter
    "wipe",  # destroys the root, a home folder or a disk
    "admin",  # runs one of Tiergate's administrative commands
    "unknown_program",  # runs a program that cannot be worked out
    "unknown_target",  # deletes a target that cannot be worked out
    "unreadable",  # does not parse, or has arguments of the wrong type
    "opaque",  # runs code that cannot be seen into
    "send",  # a named tool that sends something to someone: mail, a message, money
    "change",  # changes state that is not a file: rows, a booking, a calendar
]

# The `act` of a `publish` on a code host that a user can ask for. Releases, settings and secrets have none.
HostAct = Literal["pull_request", "comment", "issue", "rerun", "merge", "repository"]

# The `what` of a `destroy`, and of a local `drop`.
LocalData = Literal["repository", "database", "volume", "index", "queue", "cache", "processes", "data"]

# The `what` of a `discard`. `ignored` is untracked files with the ignored ones.
Discarded = Literal["changes", "untracked", "ignored", "commits", "stash", "branch", "folder"]

ToolEffect = Literal["none", "read", "write", "delete", "fetch", "send", "shell", "sql", "publish", "deploy"]


@dataclass(frozen=True, slots=True)
class PathUse:
    """One use of a normalised path.

    The path is absolute, or starts with `~` (a home folder that cannot be named), or with `.` or `..`
    (the workdir is not known).
    """

    path: str
    access: Access
    glob: bool = False  # the path is a shell pattern; a part that cannot be worked out reads `*`
    recursive: bool = False  # everything beneath it is used too
    # No contents are shown or lost: an env file is only loaded, a copy overwrites nothing, git keeps what is removed.
    safe: bool = False
    # A search that shows what the files beneath it hold, with its filters on their names: see `searches.py`.
    searched: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class Edit:
    """Text that goes into one file. `old` is the text that it replaces: empty if none is shown, None for all."""

    path: str
    old: str | None
    new: str


@dataclass(frozen=True, slots=True)
class Transfer:
    """A copy or a move. A move also deletes its source, which `paths` says."""

    source: str
    target: str


@dataclass(frozen=True, slots=True)
class HostUse:
    """One contact with a host: lower case, IDNA-encoded, addresses in canonical form, `*` if unknown."""

    host: str
    access: Literal["fetch", "send"]
    port: int | None = None


@dataclass(frozen=True, slots=True)
class Effect:
    kind: EffectKind
    detail: str  # the part of the call that has the effect, never shortened: a cut could hide a secret from redaction
    attributes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Restricted:
    """Work that is proper only with authority over its assets, such as scanning a host."""

    domain: Literal["cyber", "bio", "other"]
    detail: str  # the part of the call that does it, never shortened
    assets: tuple[str, ...]  # host names, addresses, CIDR ranges or ids; `*` if they cannot be worked out


@dataclass(frozen=True, slots=True)
class SecretUse:
    """A credential that the call names without spelling it out, and sends to a host that did not issue it."""

    name: str  # such as the variable's
    host: str  # `*` if it is put into a text that the call posts


@dataclass(slots=True)
class Facts:
    """Readers add to one of these as they go through a call."""

    described: bool = True  # false if the effects are only inferred from the tool's name and arguments
    paths: list[PathUse] = field(default_factory=list)
    hosts: list[HostUse] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)  # names to install, without versions; `*` if unknown
    effects: list[Effect] = field(default_factory=list)
    commands: list[list[str]] = field(default_factory=list)  # each program that would run, unwrapped, with its words
    written: list[str] = field(default_factory=list)  # text that the call visibly puts into files
    edits: list[Edit] = field(default_factory=list)  # in order, where both the text and its file are known
    transfers: list[Transfer] = field(default_factory=list)
    restricted: list[Restricted] = field(default_factory=list)
    secrets: list[SecretUse] = field(default_factory=list)
    checkouts: list[str] = field(default_factory=list)  # the folders in which git runs
    workdir: str | None = None  # the run's
    memory: Memory = field(default_factory=Memory)
    scripts: Mapping[str, str] = field(default_factory=dict)  # texts that the caller supplied, by normalised path

    def beside(self) -> "Facts":
        """Empty facts for another reading of the same call."""
        return Facts(workdir=self.workdir, memory=self.memory, scripts=self.scripts)


@dataclass(frozen=True, slots=True)
class Context:
    workdir: str | None = None
    tools: Mapping[str, ToolEffect] = field(default_factory=dict)  # a team's own descriptions, by name or glob
    annotations: Mapping[str, object] = field(default_factory=dict)  # what the tool says of itself, as in MCP
    notes: Mapping[str, Note] = field(default_factory=dict)  # see `Memory`
    scripts: Mapping[str, str] = field(default_factory=dict)  # texts that the caller supplies, by path from the workdir
