"""A call to a tool or to a model, and what came of it."""

from typing import Annotated, Any, Literal

from msgspec import Struct
from pydantic import ConfigDict, Field

from tiergate.core.budget import Dollars
from tiergate.core.validation import Count, Model, Text

Outcome = Literal["done", "failed", "unknown"]
Source = Literal["observed", "reported"]  # a result that the gateway forwarded, or one that the agent told it


class Estimate(Model):
    tokens: Count = 0
    usd: Dollars = 0


Name = Annotated[Text, Field(max_length=1024)]


class Workspace(Model):
    """What the caller sees on the disk. It can loosen a verdict, so it is not taken from a run token."""

    branch: Name | None = Field(None, description="The branch that is checked out where the call runs.")
    default_branch: Name | None = Field(None, description="Without it: main, master or trunk.")
    saved: Name | None = Field(None, description="The id of a copy that holds all that the call could lose.")
    scripts: dict[Name, str] = Field(
        {}, max_length=64, description="The text of each script or task file that the call runs, by its path."
    )


class Call(Model):
    tool: Annotated[Text, Field(max_length=256)]
    arguments: dict[str, Any] = {}
    backend: Text | None = Field(None, description="Forward the call there if it is allowed.")
    estimate: Estimate | None = Field(None, description="The most it can cost, which is reserved until its result.")
    workspace: Workspace | None = None


class ToolChange(Struct, frozen=True):
    """A tool's definition, which nobody has accepted yet, and the one before it. `pin` is the new one's digest."""

    pin: str
    old: str
    new: str


class Offer(Struct, frozen=True, omit_defaults=True):
    """What a tool's own server says of it. A step's record holds these members beside the call."""

    hints: dict[str, bool] = {}
    change: ToolChange | None = None


class ModelCall(Struct, frozen=True, omit_defaults=True):
    """A request to a model, as far as it is judged and recorded."""

    backend: str
    route: str
    model: str
    request: str  # keyed digest of all of it, which an approval is bound to
    prompt_tokens: int  # estimated
    output_limit: int
    effort: str | None = None
    secret_kinds: tuple[str, ...] = ()
    provider_tools: tuple[str, ...] = ()


class Usage(Model):
    model: str | None = None
    input_tokens: Count | None = None
    cached_tokens: Count | None = Field(None, description="A part of input_tokens.")
    cache_write_tokens: Count | None = Field(None, description="Another part of input_tokens.")
    cache_write_1h_tokens: Count | None = Field(None, description="The part of those that is kept for an hour.")
    output_tokens: Count | None = None
    reasoning_effort: str | None = None
    usd: Dollars | None = Field(None, description="Without it, the tokens are priced.")

    @property
    def written(self) -> int:
        return max(self.cache_write_tokens or 0, self.cache_write_1h_tokens or 0)

    @property
    def given(self) -> int:
        return max(self.input_tokens or 0, (self.cached_tokens or 0) + self.written)

    @property
    def tokens(self) -> int:
        return self.given + (self.output_tokens or 0)


class Result(Model):
    output: Any
    exit_code: int | None = None
    failures: list[str] | None = Field(None, description="What still fails.")
    summary: str | None = Field(None, description="For the record.")
    diff: str | None = Field(None, description="What the step changed, for the record.")
    usage: Usage | None = None


class BackendUsage(Usage):
    model_config = ConfigDict(extra="allow")


class BackendResult(Result):
    """The step has run by the time this is read, so a field too many must not lose its result."""

    model_config = ConfigDict(extra="allow")

    usage: BackendUsage | None = None
