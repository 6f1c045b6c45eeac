"""What the three APIs have in common. One instance serves one request and its reply."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from tiergate.backends.sse import Event
from tiergate.errors import ForbiddenError
from tiergate.fronts.models.wire import Json, count
from tiergate.services.model_calls import Report

_USUAL_OUTPUT = 32768


class Made(NamedTuple):
    """A call of the model's, in a form that `model_messages.read` knows, and the thinking that it cannot go without."""

    message: Json
    thinking: Sequence[Json] = ()


class Notice(NamedTuple):
    """What the agent is told in place of a call."""

    step: str
    text: str


class Judge(Protocol):
    async def __call__(self, calls: Sequence[Made]) -> list[Notice | None]:
        """None for each call that may go. It raises if the run stops."""


class Dialect(ABC):
    history: ClassVar[str] = "messages"
    unjudgeable: ClassVar[tuple[str, ...]] = ()

    def __init__(self, fields: Json, judge: Judge, report: Report) -> None:
        """`fields` is the request but for its history. It may be changed here."""
        self.fields, self.judge, self.report = fields, judge, report
        self.id: str | None = None  # the reply's
        self.ended = False  # its last event has come
        for name in self.unjudgeable:
            if fields.get(name) not in (None, False, {"type": "disabled"}):
                raise ForbiddenError(f"With {name}, calls or tools could pass the gateway unjudged.", "Leave it out.")

    @staticmethod
    @abstractmethod
    def provider_tools(holder: Json) -> list[str]:
        """The types of tool that a request, or a message in it, lets the provider run."""

    @property
    def output_limit(self) -> int:
        given = (count(self.fields.get(name)) for name in ("max_completion_tokens", "max_output_tokens", "max_tokens"))
        return min(next(filter(None, given), _USUAL_OUTPUT) * (count(self.fields.get("n")) or 1), 2**40)

    @abstractmethod
    def note(self, data: Json, name: str = "") -> None:
        """Takes usage, and whether the reply has ended, from an event or a whole reply."""

    @abstractmethod
    async def whole(self, reply: Json) -> Json:
        """The reply, with a notice in place of each call that may not go."""

    @abstractmethod
    async def feed(self, event: Event, data: Json) -> list[bytes]:
        """What may be sent now that this event has come."""

    @property
    @abstractmethod
    def waits(self) -> bool:
        """Whether events are being held back."""

    @abstractmethod
    def close(self) -> None:
        """Raises unless the stream may end here."""

    @abstractmethod
    def reply_of(self, calls: Sequence[Made], name: str, time: int) -> Json:
        """A reply that makes these calls, and cost nothing."""

    @abstractmethod
    def events_of(self, reply: Json) -> list[bytes]:
        """That reply, once judged, as a stream."""

    def error_event(self, error: Json) -> Json:
        return error

    def _count(self, final: bool, **counts: Any) -> None:
        self.report.counts |= {name: known for name, one in counts.items() if (known := count(one)) is not None}
        self.report.counted |= final and count(counts["output_tokens"]) is not None

    def _failed(self) -> None:
        self.ended, self.report.reason = True, "The provider ended its reply with an error."
