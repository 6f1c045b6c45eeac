"""Takes the provider's reply to the client, all but its end: that waits until the call is recorded."""

from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.json import encode

from tiergate.backends.models import Reply
from tiergate.backends.sse import Event
from tiergate.backends.webhook import NoReplyError, too_long
from tiergate.core import strict_json
from tiergate.errors import TiergateError
from tiergate.fronts import proxy
from tiergate.fronts.models.chat import DONE, Chat
from tiergate.fronts.models.dialect import Dialect
from tiergate.fronts.models.visit import RefusedError, Visit
from tiergate.fronts.models.wire import Json, malformed, text

Ending = Callable[[], Awaitable[None]]


async def relay(visit: Visit, dialect: Dialect, reply: Reply) -> Ending:
    outlet, report = visit.outlet, dialect.report
    outlet.status, outlet.headers, report.status = reply.status, proxy.for_client(reply.headers), reply.status
    if reply.status >= 400:
        report.outcome, report.reason = "failed", "The provider refused the request."
        return partial(outlet.finish, outlet.scrub(await reply.body()))
    streams = dialect.fields.get("stream") and not reply.media_type.endswith("json")
    if streams or reply.media_type == "text/event-stream":
        return partial(outlet.stream, await _stream(visit, dialect, reply), last=True)
    whole = _parsed(visit, outlet.scrub(await reply.body()))
    dialect.note(whole)
    if whole.get("error") and not any(whole.get(name) for name in ("choices", "content", "output")):
        report.outcome, report.reason = "unknown" if report.counts else "failed", "The provider answered with an error."
        return partial(outlet.finish, encode(whole))
    report.outcome = "done"
    return partial(outlet.finish, encode(await dialect.whole(whole)))


async def _stream(visit: Visit, dialect: Dialect, reply: Reply) -> list[bytes]:
    outlet, limit = visit.outlet, visit.gateway.config.limits.model_body
    frames, held_back, refusal = list[bytes](), 0, None
    async for raw in reply.events():
        event = Event([outlet.scrub(line) for line in raw.lines])
        try:
            frames = await _feed(visit, dialect, event, judging=refusal is None)
        except RefusedError as error:
            # What is left is little more than the usage.
            frames, refusal = [], error
        if dialect.ended:
            break
        if (held_back := held_back + len(event.data) if dialect.waits else 0) > limit:
            raise too_long(limit, "model_body")
        await outlet.stream(frames)
    else:
        frames = []
        if refusal is None:
            dialect.close()
    dialect.report.outcome = "unknown" if dialect.report.reason else "done"
    if refusal:
        raise refusal
    return frames


async def _feed(visit: Visit, dialect: Dialect, event: Event, judging: bool) -> list[bytes]:
    if not event.data.strip():
        # A comment keeps the connection alive. A client may take any other line for data.
        return [Event([line for line in event.lines if line.startswith(b":")]).frame()] if judging else []
    if event.data.startswith(b"[DONE]") and isinstance(dialect, Chat):
        dialect.done()
        return [DONE]
    data, name = _parsed(visit, event.data), b"".join(event.values(b"event")[-1:]).decode(errors="replace")
    dialect.note(data, name)
    if not judging:
        return []
    if not isinstance(dialect, Chat):
        # Some clients go by the event's name, and some by its type.
        kind = data["type"] = text(data.get("type")) or name or ("error" if "error" in data else "")
        if not kind.isprintable() or name not in ("", "message", kind):
            raise malformed("an event's name is not its type")
    return await dialect.feed(event, data)


def _parsed(visit: Visit, raw: bytes) -> Json:
    try:
        value = strict_json.parse(raw, visit.gateway.config.limits.depth)
    except TiergateError as error:
        raise NoReplyError(f"it cannot be read. {str(error).rstrip('.')}", reached=True) from None
    if not isinstance(value, dict):
        raise malformed("it is not a JSON object")
    return value
