"""The brief: a run's contract."""

import posixpath
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from tiergate.core.budget import Budget
from tiergate.core.validation import Glob, Identifier, Model, Positive, Seconds, Text
from tiergate_classifiers.calls.hosts import HostSet
from tiergate_classifiers.calls.paths import normalise
from tiergate_classifiers.calls.patterns import check_pattern
from tiergate_classifiers.licences import check_licence

Label = Literal["public", "internal", "confidential", "restricted"]
LABELS: tuple[Label, ...] = get_args(Label)  # lowest first
WorkerRole = Literal["retrieval", "implementation", "validation", "review"]
READ_ONLY_ROLES: tuple[WorkerRole, ...] = ("retrieval", "review")


def _path_pattern(pattern: str) -> str:
    check_pattern(pattern)
    return pattern


def _host_pattern(pattern: str) -> str:
    # Refused here, where the message does not quote it: a URL may hold a password or a token.
    if "://" in pattern or "@" in pattern:
        raise ValueError("should be a host alone, such as example.com or *.example.com, not a URL")
    HostSet([pattern])
    return pattern


def _licence(spdx_id: str) -> str:
    check_licence(spdx_id)
    return spdx_id


def _workdir(path: str) -> str:
    if path[1:3] in (":\\", ":/"):
        path = normalise(path, None)
    if not path.startswith("/") or "\0" in path:
        raise ValueError("should be an absolute path, such as /srv/app")
    return posixpath.normpath("/" + path.lstrip("/"))


def _distinct(checks: list["Check"]) -> list["Check"]:
    if len({check.name for check in checks}) < len(checks):
        raise ValueError("should each have a name of their own")
    return checks


Pattern = Annotated[Text, Field(max_length=1024)]
PathPatterns = Annotated[list[Annotated[Pattern, AfterValidator(_path_pattern)]], Field(max_length=1000)]
HostPatterns = Annotated[list[Annotated[Pattern, AfterValidator(_host_pattern)]], Field(max_length=1000)]
Names = Annotated[list[Annotated[Glob, Field(max_length=1024)]], Field(max_length=1000)]


class Scope(Model):
    """A list that is left out sets no limit. An empty list permits nothing."""

    write: PathPatterns | None = Field(None, description="The only paths that may be written or deleted.")
    forbid: PathPatterns = Field([], description="Paths that may be neither read nor changed.")
    hosts: HostPatterns | None = Field(None, description="Hosts that may be reached without approval.")
    tools: Names | None = Field(None, description="The only tools that may be used, by name or glob.")
    packages: Names | None = Field(None, description="Packages that may be installed without approval.")
    clearance: Label | None = Field(None, description="The highest data label that the run may touch.")
    refuse_licences: list[Annotated[Pattern, AfterValidator(_licence)]] = Field(
        [], description="SPDX ids. Writing text that declares one of them is held."
    )


class Check(Model):
    name: Text = Field(description="What the check is called in answers.")
    command: Text = Field(description="The exact shell command.")
    backend: Text | None = Field(None, description="It counts only when it is forwarded to this backend.")


class Checkpoints(Model):
    steps: Positive | None = Field(None, description="Steps that a run may take between checkpoints.")
    every: Seconds | None = Field(None, description="Active time that may pass between checkpoints.")
    rollback: Identifier | None = Field(None, description="The name of a checkpoint that must precede any write.")


class Bounds(Model):
    """The part of a brief that the configuration can put around a run."""

    workdir: Annotated[str, Field(max_length=4096), AfterValidator(_workdir)] | None = Field(
        None, description="The folder that the run works in. Path patterns are relative to it."
    )
    scope: Scope = Field(default_factory=Scope)
    budget: Budget = Field(default_factory=Budget)
    checks: Annotated[list[Check], AfterValidator(_distinct)] = Field(
        [], description="Commands that must pass after the last write before the run can end as passed."
    )
    review: bool = Field(False, description="A review worker must pass before the run can end as passed.")
    checkpoints: Checkpoints = Field(default_factory=Checkpoints)
    grant: Identifier | None = Field(
        None, description="The id of the agent's grant that the run works under, or `any` for all that are active."
    )
    constraints: list[Text] = Field([], description="Standing instructions, which every handoff repeats. Not enforced.")


class Brief(Bounds):
    goal: Text = Field(description="The task, in the user's words.")
    backend: Text | None = Field(None, description="The backend that is sent the task, and told of a stop.")
    subject: Text | None = Field(None, description="Whose data the run handles.")
    project: Bounds | None = Field(None, description="A brief from a repository's own file. It can only narrow.")
    parent: Identifier | None = Field(None, description="The run that this is a worker of.")
    role: WorkerRole | None = Field(None, description="With retrieval or review, it cannot write.")
    after: list[Identifier] = Field([], max_length=100, description="Workers that must pass before this one starts.")

    @model_validator(mode="after")
    def _is_a_worker_if_it_waits(self) -> Self:
        if self.after and not self.parent:
            raise ValueError("after needs parent, because only the workers of one run can wait for each other")
        return self
