"""Whatever carries steps out, and which of its settings are credentials."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from tiergate.config.endpoints import SECRET_LENGTH, Url, WebhookSecret, secrets_in, without_credentials
from tiergate.core.names import matches
from tiergate.core.validation import Glob, Model, Positive, Seconds, Text

MODEL_KINDS = ("openai", "anthropic")

# The settings of each way to reach a backend, besides kind and timeout.
_SETTINGS = {
    ("http", "url"): {"url", "secret"},
    ("mcp", "url"): {"url", "key", "headers"},
    ("mcp", "command"): {"command", "env", "cwd", "processes", "idle"},
    **{(kind, "url"): {"url", "key", "headers", "secrets", "provider_tools", "wait"} for kind in MODEL_KINDS},
}
_SECRET_NAME = re.compile(
    "cookie|credential|key|passw|secret|token|(auth|authorization|code|pass|phrase|pwd|sig|signature)$", re.IGNORECASE
)
_ABOUT_A_SECRET = re.compile("(dir|file|layout|mode|name|path|type)$", re.IGNORECASE)


def _shaped(pattern: str, otherwise: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(otherwise)
        return value

    return AfterValidator(check)


HeaderName = Annotated[str, _shaped(r"[A-Za-z0-9_-]+", "should be the name of a header")]
HeaderValue = Annotated[str, _shaped(r"[ -~]+", "should be one line of ASCII")]
Variable = Annotated[str, _shaped(r"[^=\0]+", "should be the name of a variable")]
Word = Annotated[str, _shaped(r"[^\0]*", "should hold no NUL")]


class Backend(Model):
    kind: Literal["http", "mcp", "openai", "anthropic"] = Field(
        description="A runner that accepts signed POSTs, an [MCP server](mcp.md), or a [model API](models.md)."
    )
    url: Url | None = Field(None, description="Where it listens. An MCP server may have a command instead.")
    timeout: Seconds = Field(300, description="How long a step may take, or a model be silent.")
    secret: WebhookSecret | None = Field(
        None, description="Signs what a runner is sent, in place of the derived secret."
    )
    key: Annotated[HeaderValue, Field(min_length=8)] | None = Field(
        None, description="A bearer token for an MCP server's URL, or a model provider's key."
    )
    headers: dict[HeaderName, HeaderValue] = Field({}, description="More headers for an MCP server or a model.")
    command: Annotated[list[Word], Field(min_length=1)] | None = Field(
        None, description="A program and its arguments, which speaks MCP on standard input and output."
    )
    env: dict[Variable, Word] = Field(
        {}, description="The command's environment, besides PATH, HOME, USER, TMPDIR, TZ and the locale."
    )
    cwd: Text | None = Field(None, description="The folder that the command starts in. Without it, the gateway's.")
    processes: Positive = Field(16, description="How many copies of the command may run at once.")
    idle: Seconds = Field(900, description="A copy that is unused this long is ended, and started again when needed.")
    secrets: Literal["redact", "deny"] = Field("redact", description="What becomes of a secret in a model's prompt.")
    provider_tools: list[Glob] = Field([], description="Types of tool that the model's provider may run, unjudged.")
    wait: Seconds | None = Field(None, description="How long a model's reply waits for a vote on a held call.")

    @model_validator(mode="after")
    def _reached_one_way(self) -> Self:
        way = "command" if self.kind == "mcp" and self.command else "url"
        if way == "url" and not self.url:
            raise ValueError("should have a url or a command" if self.kind == "mcp" else "should have a url")
        if unused := sorted(self.model_fields_set - _SETTINGS[self.kind, way] - {"kind", "timeout"}):
            raise ValueError(f"{unused[0]} does not apply to an {self.kind} backend with a {way}")
        return self

    def lists(self, provider_tool: str) -> bool:
        unversioned = re.sub(r"(_preview)?(_20\d\d_?\d\d_?\d\d)?$", "", provider_tool)
        return matches(provider_tool, self.provider_tools) or matches(unversioned, self.provider_tools)

    def recorded(self, digest: Callable[[str], str]) -> dict[str, Any]:
        """Any argument or value can be a credential, so the log gets only enough to see that one has changed."""

        def hidden(value: str) -> str:
            return f"[{digest(value)[:12]}]"

        settings = self.model_dump(mode="json", exclude_unset=True)
        if self.url:
            settings["url"] = without_credentials(self.url, digest)
        if self.command:
            settings["command"] = [self.command[0], *map(hidden, self.command[1:])]
        for name in settings.keys() & {"env", "headers"}:
            settings[name] = {key: hidden(value) for key, value in settings[name].items()}
        return settings

    def credentials(self) -> Iterator[str]:
        yield from filter(None, (self.secret, self.key, *secrets_in(self.url or "")))
        for name, value in (*self.env.items(), *self.headers.items()):
            yield from _secrets_under(name, value)
        words = self.command or []
        for before, word in pairwise(words):
            yield from _secrets_under(before if before.startswith("-") and "=" not in before else "", word)
            if named := re.fullmatch(r"([\w.-]+)(?:=|: ?)(?!//)(.+)", word):
                yield from _secrets_under(*named.groups())


def _secrets_under(name: str, value: str) -> Iterator[str]:
    """A value counts by its name, or by being long and opaque. Folders and options would be missed in a result."""
    opaque = len(value) >= SECRET_LENGTH and re.fullmatch(r"(?=.*\d)\w[\w+=~.:-]*", value)
    if "://" in value:
        yield from secrets_in(value)
    elif opaque or (_SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name) and not value.startswith("--")):
        # A key of several lines is logged a line at a time, and a token may be quoted without its scheme.
        yield from {value, *value.splitlines(), re.sub(r"(?i)^(basic|bearer|token) +", "", value)}
