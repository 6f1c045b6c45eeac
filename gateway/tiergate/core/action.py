"""A tool call, and what came of it."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from tiergate.core.validation import Count, Model, Number, Text

Outcome = Literal["done", "failed", "unknown"]


class Call(Model):
    tool: Annotated[Text, Field(max_length=256)]
    arguments: dict[str, Any] = {}
    backend: Text | None = Field(None, description="Forward the call there if it is allowed.")


class Usage(Model):
    model: str | None = None
    input_tokens: Count | None = None
    cached_tokens: Count | None = Field(None, description="A part of input_tokens.")
    output_tokens: Count | None = None
    reasoning_effort: str | None = None
    usd: Annotated[Number, Field(ge=0, le=1e9)] | None = None


class Result(Model):
    output: Any
    exit_code: int | None = None
    failures: list[str] | None = Field(None, description="What still fails.")
    usage: Usage | None = None

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.failures


class BackendUsage(Usage):
    model_config = ConfigDict(extra="allow")


class BackendResult(Result):
    """The step has run by the time this is read, so a field too many must not lose its result."""

    model_config = ConfigDict(extra="allow")

    usage: BackendUsage | None = None
