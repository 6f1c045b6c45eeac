"""Records as the report reads them. On a damaged log nothing about them can be assumed."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

from tiergate.audit.records import Envelope, Record, decode_envelope
from tiergate.core.approval import person_id
from tiergate.core.budget import Spend
from tiergate.core.decision import Violation
from tiergate.core.events import milliseconds

_EXCERPT = 160


class Scope(Struct):
    refuse_licences: list[str] = []


class Check(Struct):
    command: str


class Brief(Struct):
    goal: str = ""
    workdir: str | None = None
    checks: list[Check] = []
    scope: Scope = field(default_factory=Scope)


class Place(Struct):
    above: tuple[str, ...] = ()


class Trace(Struct):
    """A step's, a result's or a model call's."""

    writes: bool = False
    may_write: bool = False
    forwarded: bool = False
    checks: tuple[str, ...] = ()
    label: str = "public"
    passed: bool = False
    spent: Spend = Spend()
    refunded: Spend = Spend()
    unpriced: bool = False
    model: str = ""


class Application(Struct):
    domain: str = ""
    purpose: str = ""
    assets: list[str] = []


class Payload(Struct):
    """What the report uses of every type's payload."""

    reason: str | None = None
    brief: Brief | None = None
    place: Place | None = None
    text: str | None = None
    tool: str | None = None
    arguments: dict[str, Any] = {}
    output: Any = None
    model: str | None = None
    secret_kinds: list[str] = []
    domain: str | None = None
    violations: list[Violation] = []
    trace: Trace | None = None
    result: dict[str, Any] | None = None
    source: str | None = None
    diff: str | None = None
    follows: str | None = None
    vote: str | None = None
    comment: str | None = None
    scope: str | None = None
    approval_state: str | None = None
    case_state: str | None = None
    application: Application | None = None
    expires_at: str | None = None
    target: str | None = None
    version: str | None = None
    settings: dict[str, Any] | None = None


_decode = msgspec.json.Decoder(Payload).decode


class Seen(NamedTuple):
    envelope: Envelope
    payload: Payload | None  # None if it was erased, or cannot be read
    raw: bytes
    time: int
    inside: bool  # the period
    before: bool

    @property
    def who(self) -> str:
        return person_id(self.envelope.actor.person or self.envelope.actor.name)

    @property
    def reason(self) -> str | None:
        return excerpt(self.payload.reason or "", 2 * _EXCERPT) if self.payload else None

    @property
    def asked(self) -> str | None:
        """What a decision is about."""
        if (payload := self.payload) is None:
            return None
        if payload.model is not None:
            return excerpt(f"A call to the model {payload.model}")
        if payload.tool is None:
            return excerpt(payload.brief.goal if payload.brief else payload.text or "")
        if payload.tool == "bash" and list(payload.arguments) == ["command"]:
            return excerpt(f"$ {payload.arguments['command']}")
        return excerpt(f"{payload.tool} {msgspec.json.encode(payload.arguments).decode()}")


class Reader:
    def __init__(self, since: int | None, until: int | None) -> None:
        self._since, self._until = since, until
        self.unreadable = 0

    def read(self, lines: Iterable[bytes]) -> Iterator[Seen]:
        for line in lines:
            try:
                record = Record.from_line(line.removesuffix(b"\n"))
                envelope = decode_envelope(record.envelope)
                time = milliseconds(envelope.time)
            except (ValueError, OverflowError, RecursionError):
                self.unreadable += 1
                continue
            before = self._since is not None and time < self._since
            inside = not before and (self._until is None or time < self._until)
            yield Seen(envelope, _payload(record), record.payload or b"", time, inside, before)


def excerpt(text: str, length: int = _EXCERPT) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _payload(record: Record) -> Payload | None:
    try:
        return None if record.payload is None else _decode(record.payload)
    except (ValueError, RecursionError):
        return None
