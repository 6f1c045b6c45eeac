"""The servers that the gateway talks to."""

import base64
import binascii
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Literal, Self, get_args
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field, model_validator

from tiergate.core.brief import PathPatterns
from tiergate.core.events import AlertType
from tiergate.core.names import matches
from tiergate.core.validation import Identifier, Model, OneOrMore, Seconds, Text, suggestion

# Shorter values are ordinary words far more often than they are credentials.
SECRET_LENGTH = 20
_SECRET_NAME = re.compile("auth|code|cookie|credential|key|pass|secret|sig|token", re.IGNORECASE)


def _http_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.split() == [url]
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("should be a URL that starts with http:// or https://")
    return url


def _bare_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.path.strip("/") or parts.query or parts.username:
        raise ValueError("should hold only a scheme, a host and a port")
    return url


def _database_url(url: str) -> str:
    if not url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://", "sqlite:///")):
        raise ValueError("should start with postgresql:// or sqlite:///")
    if url.startswith("sqlite:///") and url.removeprefix("sqlite:///").partition("?")[0] in ("", ":memory:"):
        raise ValueError("should name a file, because records must outlive the process")
    return url


def _webhook_secret(secret: str) -> str:
    try:
        length = len(base64.b64decode(secret.removeprefix("whsec_"), validate=True))
    except (binascii.Error, ValueError):
        length = 0
    if length < 24:
        raise ValueError("should be whsec_ followed by at least 24 bytes in base64")
    return secret


def _alert_types(patterns: list[str]) -> list[str]:
    known = list(get_args(AlertType))
    for pattern in patterns:
        if not any(matches(kind, [pattern]) for kind in known):
            raise ValueError(f"{pattern} matches no alert ({suggestion(pattern, known)})")
    return patterns


def _path(path: str) -> str:
    if "\0" in path:
        raise ValueError("should be a path")
    return path


_Path = Annotated[Text, AfterValidator(_path)]
Url = Annotated[str, AfterValidator(_http_url)]
DatabaseUrl = Annotated[str, AfterValidator(_database_url)]
WebhookSecret = Annotated[str, AfterValidator(_webhook_secret)]


class AlertReceiver(Model):
    kind: Literal["webhook", "slack"] = Field(description="A receiver of signed POSTs, or a Slack incoming webhook.")
    url: Url = Field(description="Where alerts are sent.")
    secret: WebhookSecret | None = Field(None, description="Signs what is sent, in place of the derived secret.")
    events: Annotated[OneOrMore, AfterValidator(_alert_types)] | None = Field(
        None, description="Only these, by type or glob."
    )
    rules: OneOrMore | None = Field(None, description="Only alerts about these rules, by id or glob.")
    agents: OneOrMore | None = Field(None, description="Only alerts about these agents, by key name or glob.")


class PolicyServer(Model):
    dir: _Path | None = Field(None, description="A folder of the team's own Rego, relative to this file.")
    opa: _Path | None = Field(None, description="The program that runs it. Without it, `opa` on the PATH.")
    url: Annotated[Url, AfterValidator(_bare_url)] | None = Field(None, description="Or an OPA server of the team's.")
    token: Annotated[Text, Field(min_length=8)] | None = Field(None, description="A bearer token for that server.")
    timeout: Seconds = Field(2, description="How long OPA may take before the call is denied.")
    paths: dict[Identifier, PathPatterns] = Field(
        {}, description="Path patterns by name. Each path of a call tells the Rego which of them it `touches`."
    )

    @model_validator(mode="after")
    def _is_one_source(self) -> Self:
        if (self.dir is None) == (self.url is None):
            raise ValueError("should have either dir or url")
        if (self.dir and self.token) or (self.url and self.opa):
            raise ValueError("should have opa only with dir, and token only with url")
        return self


class Guard(Model):
    url: Url = Field(description="The base URL of an OpenAI-compatible server, up to and including /v1.")
    model: Text = Field(description="A Llama Guard or Qwen3Guard model on it.")
    key: Annotated[Text, Field(min_length=8)] | None = Field(None, description="Its API key.")
    timeout: Seconds = Field(10, description="How long it may take before the call is denied.")


def without_credentials(url: str, digest: Callable[[str], str]) -> str:
    scheme, _, rest = url.partition("://")
    host = re.split("[/?#]", rest.rpartition("@")[2] if "@" in re.split("[/?#]", rest)[0] else rest)[0]
    return url if rest.rstrip("/") == host else f"{scheme}://{host}/[{digest(url)[:12]}]"


def secrets_in(url: str) -> Iterator[str]:
    """The parts of a URL that may be credentials, should a backend echo them."""
    try:
        parts = urlsplit(url)
    except ValueError:
        yield url
        return
    pieces = [parts.password or ""]
    for name, _, value in (pair.partition("=") for pair in parts.query.split("&")):
        if _SECRET_NAME.search(name) or (parts.scheme.startswith("http") and len(value) >= SECRET_LENGTH):
            pieces.append(value)
    if parts.scheme.startswith("http"):
        pieces += [piece for piece in (parts.username or "", *parts.path.split("/")) if len(piece) >= SECRET_LENGTH]
    yield from (spelling for piece in pieces if piece for spelling in (piece, unquote(piece)))
