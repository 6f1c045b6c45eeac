"""OpenAI's chat completions, where a call's fragments are joined by their index until the choice finishes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from tiergate.backends.sse import Event
from tiergate.fronts.models.dialect import Dialect, Judge, Made, Notice
from tiergate.fronts.models.wire import Json, each_plain, frame, malformed, member, objects, plain, position, text
from tiergate.services.model_calls import Report

DONE = b"data: [DONE]\n\n"

_CALLS = ("tool_calls", "function_call")
_BODIES = {"function": "arguments", "custom": "input"}


@dataclass
class _Call:
    """It is sent in the fragments that it came in. But clients join names differently, so only the first has one."""

    legacy: bool
    fragments: list[tuple[Json, Json]] = field(default_factory=list)  # each with the chunk that it came in

    def add(self, chunk: Json, fragment: Json) -> None:
        if self.fragments:
            first = self.fragments[0][1]
            for name in ("id", "type"):
                if given := fragment.pop(name, None):
                    first[name] = given
            for kind in _BODIES:
                if (body := fragment.get(kind)) and (part := body.pop("name", None)):
                    begun = first[kind] = first.get(kind) or {}
                    begun["name"] = part if begun.get("name") in (None, part) else f"{begun['name']}{part}"
        self.fragments.append((chunk, fragment))

    def message(self) -> Json:
        call = {name: value for _, one in self.fragments for name, value in one.items() if name != "index"}
        for kind, name in _BODIES.items():
            call.pop(kind, None)
            if bodies := [one[kind] for _, one in self.fragments if one.get(kind)]:
                pieces = [one[name] for one in bodies if one.get(name) is not None]
                if len(pieces) > 1 and not all(isinstance(piece, str) for piece in pieces):
                    raise malformed("a call's arguments are not text")
                call[kind] = {key: value for one in reversed(bodies) for key, value in one.items()}
                call[kind][name] = pieces[0] if len(pieces) == 1 else "".join(pieces)
        return {"function_call": call.get("function", {})} if self.legacy else {"tool_calls": [call]}


@dataclass
class _Choice:
    waiting: list[_Call] = field(default_factory=list)
    by_index: dict[object, _Call] = field(default_factory=dict)
    released: int = 0
    legacy: bool = False  # a function_call has gone, and a client would add any more of one to it
    spoke: bool = False
    finished: bool = False

    def add(self, chunk: Json, fragment: Json, legacy: bool) -> None:
        for kind in _BODIES:
            plain(fragment.get(kind) or {}, "a call")
        if legacy and self.legacy:
            raise malformed("a call goes on after it has ended")
        index = "legacy" if legacy else None if fragment.get("index") is None else position(fragment["index"])
        call = self.by_index.get(index)
        # Some servers give every call the same index, or none.
        if call is None or (fragment.get("id") and call.fragments[0][1].get("id") not in (None, "", fragment["id"])):
            self.waiting.append(call := _Call(legacy))
            self.by_index[index] = call
        call.add(chunk, fragment)


class Chat(Dialect):
    def __init__(self, fields: Json, judge: Judge, report: Report) -> None:
        super().__init__(fields, judge, report)
        self._choices: dict[int, _Choice] = defaultdict(_Choice)
        options = fields.get("stream_options")
        self._hides_usage = fields.get("stream") is True and not member(options, "include_usage")
        if self._hides_usage:
            fields["stream_options"] = (options if isinstance(options, dict) else {}) | {"include_usage": True}

    @staticmethod
    def provider_tools(holder: Json) -> list[str]:
        types = [str(tool.get("type", "function")) for tool in objects(holder.get("tools"))]
        types += ["web_search"] if holder.get("web_search_options") is not None else []
        return [one for one in types if one not in _BODIES]

    def note(self, data: Json, name: str = "") -> None:
        self.report.model = text(data.get("model")) or self.report.model
        if usage := data.get("usage"):
            self._count(
                final=True,
                input_tokens=member(usage, "prompt_tokens"),
                cached_tokens=member(usage, "prompt_tokens_details", "cached_tokens"),
                cache_write_tokens=member(usage, "prompt_tokens_details", "cache_write_tokens"),
                output_tokens=member(usage, "completion_tokens"),
            )
        for choice in objects(data.get("choices")):
            self.report.produced += _length(choice.get("delta") or choice.get("message"))
        if data.get("error"):
            self._failed()

    async def whole(self, reply: Json) -> Json:
        if not isinstance(plain(reply, "the reply").get("choices"), list):
            raise malformed("the reply has no choices")
        for choice in each_plain(reply["choices"], "choices"):
            message = plain(choice.get("message"), "a message")
            _refuse_calls_in(choice.get("delta"))
            calls = each_plain(message.get("tool_calls"), "tool_calls")
            found: list[Json] = [{"tool_calls": [call]} for call in calls]
            found += [{"function_call": message["function_call"]}] if message.get("function_call") else []
            notices = await self.judge([_made(one) for one in found])
            if any(notices):
                kept = [one for one, notice in zip(found, notices, strict=True) if not notice]
                content, said = message.get("content"), _joined(notices)
                message = {name: value for name, value in message.items() if name not in _CALLS} | _merged(kept)
                if isinstance(content, list):
                    message["content"] = [*content, {"type": "text", "text": said}]
                else:
                    message["content"] = f"{content}\n\n{said}" if content else said
                choice["message"] = message
                _finish(choice, bool(kept))
        return reply

    async def feed(self, event: Event, data: Json) -> list[bytes]:
        choices, frames, changed = each_plain(plain(data, "a chunk").get("choices"), "choices"), [], False
        if self._hides_usage and data.get("usage") and not choices and not self.ended:
            return []
        head = {name: value for name, value in data.items() if name not in ("choices", "usage")}
        passing = []
        for choice in choices:
            index = position(choice.get("index", 0))
            state, delta = self._choices[index], plain(choice.get("delta") or {}, "a delta")
            _refuse_calls_in(choice.get("message"))
            if fragments := _fragments(delta):
                changed = True
                for fragment, legacy in fragments:
                    state.add(head, fragment, legacy)
                choice["delta"] = delta = {name: value for name, value in delta.items() if name not in _CALLS}
                # They would spell the call out.
                choice.pop("logprobs", None)
            state.spoke |= bool(delta.get("content"))
            if choice.get("finish_reason") and state.waiting and not self.ended:
                if any(delta.values()):
                    frames.append(_chunk(head, index, delta))
                    choice["delta"] = {}
                frames += await self._release(head, index)
                _finish(choice, state.released > 0 or state.legacy)
                changed = True
            state.finished |= bool(choice.get("finish_reason"))
            if not fragments or choice.get("finish_reason") or any(delta.values()):
                passing.append(choice)
        if not changed:
            return [event.frame()]
        return [*frames, frame(data | {"choices": passing})] if passing or self.ended else frames

    async def _release(self, head: Json, index: int) -> list[bytes]:
        state, frames = self._choices[index], []
        calls, state.waiting, state.by_index = state.waiting, [], {}
        notices = await self.judge([_made(call.message()) for call in calls])
        if any(notices):
            frames.append(_chunk(head, index, {"content": "\n\n" * state.spoke + _joined(notices)}))
        for call in (call for call, notice in zip(calls, notices, strict=True) if not notice):
            for chunk, one in call.fragments:
                numbered = {"tool_calls": [one | {"index": state.released}]}
                frames.append(_chunk(chunk, index, {"function_call": one["function"]} if call.legacy else numbered))
            state.released += not call.legacy
            state.legacy |= call.legacy
        return frames

    @property
    def waits(self) -> bool:
        return any(choice.waiting for choice in self._choices.values())

    def done(self) -> None:
        if self.waits:
            raise malformed("it ends in the middle of a call")
        self.ended = True

    def close(self) -> None:
        """Some servers leave out the last event."""
        if not (self._choices and all(choice.finished for choice in self._choices.values())):
            raise malformed("it ends before the model has finished")
        self.done()

    def reply_of(self, calls: Sequence[Made], name: str, time: int) -> Json:
        message = {"role": "assistant", "content": None, **_merged([call.message for call in calls])}
        finish = "tool_calls" if "tool_calls" in message else "function_call"
        return {
            "id": f"chatcmpl-{name}",
            "object": "chat.completion",
            "created": time,
            "model": self.fields.get("model"),
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
        }

    def events_of(self, reply: Json) -> list[bytes]:
        head = {name: reply[name] for name in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
        (choice,) = reply["choices"]
        delta = dict(choice["message"])
        if "tool_calls" in delta:
            delta["tool_calls"] = [call | {"index": at} for at, call in enumerate(delta["tool_calls"])]
        last = frame(head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
        usage = [] if self._hides_usage else [frame(head | {"choices": [], "usage": reply["usage"]})]
        return [_chunk(head, 0, delta), last, *usage, DONE]


class Embeddings(Chat):
    """They cost money, and make no calls."""

    history = ""

    @property
    def output_limit(self) -> int:
        return 0

    def note(self, data: Json, name: str = "") -> None:
        self._count(final=True, input_tokens=member(data, "usage", "prompt_tokens"), output_tokens=0)

    async def whole(self, reply: Json) -> Json:
        return await super().whole(reply) if "choices" in reply else reply


def _fragments(delta: Json) -> list[tuple[Json, bool]]:
    fragments = [(one, False) for one in each_plain(delta.get("tool_calls"), "tool_calls")]
    return [*fragments, ({"function": delta["function_call"]}, True)] if delta.get("function_call") else fragments


def _made(holder: Json) -> Made:
    for call in holder.get("tool_calls") or [{"function": holder["function_call"]}]:
        bodies = [kind for kind in _BODIES if plain(call.get(kind) or {}, "a call")]
        if len(bodies) > 1 or (bodies and text(call.get("type")) in _BODIES and call["type"] != bodies[0]):
            raise malformed("a call is of two kinds")
    return Made({"role": "assistant", **holder})


def _merged(holders: Sequence[Json]) -> Json:
    merged = {name: value for one in holders for name, value in one.items() if name == "function_call"}
    calls = [call for one in holders for call in one.get("tool_calls", ())]
    return merged | {"tool_calls": calls} if calls else merged


def _refuse_calls_in(holder: object) -> None:
    if any(plain(holder or {}, "a choice").get(name) for name in _CALLS):
        raise malformed("it has a call in the wrong place")


def _joined(notices: Sequence[Notice | None]) -> str:
    return "\n\n".join(notice.text for notice in notices if notice)


def _finish(choice: Json, has_calls: bool) -> None:
    if not has_calls and choice.get("finish_reason") in _CALLS:
        choice["finish_reason"] = "stop"


def _chunk(head: Json, index: int, delta: Json) -> bytes:
    return frame(head | {"choices": [{"index": index, "delta": delta, "finish_reason": None}]})


def _length(value: object) -> int:
    if isinstance(value, dict | list):
        return sum(map(_length, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else 0
