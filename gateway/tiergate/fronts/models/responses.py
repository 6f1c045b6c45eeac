"""OpenAI's Responses, where a call is given three times: in fragments, as an item, and in the last event."""

from collections import Counter
from collections.abc import Sequence

from msgspec.json import encode

from tiergate.backends.sse import Event
from tiergate.fronts.models.dialect import Judge, Made, Notice
from tiergate.fronts.models.items import Itemised
from tiergate.fronts.models.wire import (
    Json,
    count,
    each_plain,
    frame,
    malformed,
    member,
    objects,
    plain,
    position,
    text,
)
from tiergate.services.model_calls import Report

NOTICE_ID = "msg_tiergate_"

_CLIENTS_OWN = ("function", "custom", "local_shell", "apply_patch", "computer", "computer_use_preview", "namespace")
_PROVIDERS_CALLS = tuple(
    f"{name}_call" for name in ("file_search", "web_search", "code_interpreter", "image_generation", "mcp", "clock")
)
_ADDED, _DONE = "response.output_item.added", "response.output_item.done"
_ENDINGS = ("response.completed", "response.incomplete")
_FAILURES = ("response.failed", "error")
# For a call that is streamed as text: that text's name, and its events'.
_STREAMED = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}
_FRAGMENTS = (*(events for _, events in _STREAMED.values()), "response.shell_call_command", "response.apply_patch_call")


class Responses(Itemised):
    history = "input"
    index = "output_index"
    unjudgeable = ("background", "conversation", "prompt")
    # Reasoning has to be followed by the call that it led to.
    notices_first = False

    def __init__(self, fields: Json, judge: Judge, report: Report) -> None:
        super().__init__(fields, judge, report)
        self.withheld: list[tuple[Json, Notice]] = []
        self._hosts_a_shell = "shell" in self.provider_tools(fields)
        self._reasoning: list[Json] = []
        self._parted = False  # the latest reasoning went with an item that is no call
        self._verdicts: dict[tuple[bytes, int], Notice | None] = {}
        self._met = Counter[bytes]()
        self._sequence: int | None = None  # the next event's
        self._has_gaps = False

    @staticmethod
    def provider_tools(holder: Json) -> list[str]:
        tools = objects(holder.get("tools")) if holder.get("type") != "mcp_list_tools" else []
        nested = [one for tool in tools if tool.get("type") == "namespace" for one in Responses.provider_tools(tool)]
        return [str(tool.get("type")) for tool in tools if not _runs_at_the_client(tool)] + nested

    def note(self, data: Json, name: str = "") -> None:
        kind, response = data.get("type") or name, data.get("response", data)
        self.id = text(member(response, "id")) or self.id
        self.report.model = text(member(response, "model")) or self.report.model
        if usage := member(response, "usage"):
            self._count(
                final=response is data or kind in (*_ENDINGS, *_FAILURES),
                input_tokens=member(usage, "input_tokens"),
                cached_tokens=member(usage, "input_tokens_details", "cached_tokens"),
                cache_write_tokens=member(usage, "input_tokens_details", "cache_write_tokens"),
                output_tokens=member(usage, "output_tokens"),
            )
        self.report.produced += len(text(data.get("delta")))
        if output := member(response, "output"):
            self.report.produced = max(self.report.produced, len(encode(output)))
        if kind in _FAILURES or (not kind and "error" in data and "output" not in data):
            self._failed()
        self.ended |= kind in _ENDINGS

    async def whole(self, reply: Json) -> Json:
        if not isinstance(plain(reply, "the reply").get("output"), list):
            raise malformed("the reply has no output")
        # Calls that were judged as they streamed are met again here.
        self._met.clear()
        self._reasoning = []
        reply["output"] = await self.judged_items(each_plain(reply["output"], "output"))
        return reply

    async def feed(self, event: Event, data: Json) -> list[bytes]:
        kind, response = plain(data, "an event")["type"], plain(data.get("response") or {}, "the response")
        if self._sequence is None:
            self._sequence = count(data.get("sequence_number"))
        output = each_plain(response.get("output"), "output")
        if kind in _ENDINGS:
            frames = await self.flush(last=True)
            if not any(map(self.is_call, output)):
                return [*frames, self._passed(event, data)]
            await self.whole(response)
            return [*frames, self.framed(data)]
        if any(map(self.is_call, output)):
            response["output"] = [item for item in output if not self.is_call(item)]
            return [self.framed(data)]
        if kind in _FAILURES or kind == "keepalive":
            return [self._passed(event, data)]
        self._place(kind, data)
        if not self.hold(data):
            return [self._passed(event, data)]
        if kind == _DONE and (one := self.waiting.get(data[self.index])):
            one.whole = True
        return await self.flush()

    def _place(self, kind: str, data: Json) -> None:
        """Some servers announce an item only when it is done, or not at all."""
        item = plain(data.get("item") or {}, "an item")
        if kind in (_ADDED, _DONE):
            at = position(data.setdefault(self.index, self.begun))
            if kind == _ADDED or at >= self.begun:
                self._has_gaps |= at > self.begun or kind == _DONE
                self.begin(at, self.is_call(item))
            if kind == _DONE:
                self.thought(item)
        waiting = self.waiting.get(position(data[self.index])) if data.get(self.index) is not None else None
        in_a_call = waiting is not None and waiting.is_call
        hosted = self._hosts_a_shell and kind.startswith("response.shell_call")
        if not in_a_call and (self.is_call(item) or (kind.startswith(_FRAGMENTS) and not hosted)):
            raise malformed("it has a part of a call in an item that is none")
        if in_a_call and kind == _DONE and not self.is_call(item):
            raise malformed("a call ends as something else")

    def _passed(self, event: Event, data: Json) -> bytes:
        if self._sequence is None or data.get("sequence_number") != self._sequence:
            return self.framed(data) if self._sequence is not None and "sequence_number" in data else event.frame()
        self._sequence += 1
        return event.frame()

    def framed(self, data: Json) -> bytes:
        if self._sequence is not None:
            data, self._sequence = data | {"sequence_number": self._sequence}, self._sequence + 1
        return frame(data, data["type"])

    def is_call(self, item: Json) -> bool:
        kind = str(item.get("type"))
        if kind in _STREAMED:
            return True
        if kind == "shell_call":
            return not (self._hosts_a_shell and text(member(item, "environment", "type")).startswith("container"))
        if kind in _PROVIDERS_CALLS or (
            item.get("execution") == "server" and kind.startswith(("tool_search", "video"))
        ):
            return False
        return kind.endswith("_call") or ("call_id" in item and "arguments" in item)

    def assemble(self, events: list[Json]) -> tuple[Json, list[Json]]:
        call = next(one["item"] for one in events if one["type"] == _DONE)
        agree = not self._has_gaps and _agree(call, events)
        return call, events if agree else [one | {self.index: 0} for one in self.events_for(call)]

    async def judge_calls(self, calls: Sequence[Json]) -> list[Notice | None]:
        names = []
        for call in calls:
            same = encode({key: value for key, value in call.items() if key not in ("id", "status")}, order="sorted")
            self._met[same] += 1
            names.append((same, self._met[same]))
        new = {name: call for name, call in zip(names, calls, strict=True) if name not in self._verdicts}
        notices = await self.judge([self._made(call) for call in new.values()])
        self._verdicts.update(zip(new, notices, strict=True))
        self.withheld += [(call, notice) for call, notice in zip(new.values(), notices, strict=True) if notice]
        self._reasoning = []
        return [self._verdicts[name] for name in names]

    def _made(self, call: Json) -> Made:
        # Should the call be kept, its id would ask for that reasoning a second time.
        return Made({key: one for key, one in call.items() if key != "id" or not self._parted}, self._reasoning)

    def item_of(self, notice: Notice) -> Json:
        content = [{"type": "output_text", "text": notice.text, "annotations": [], "logprobs": []}]
        name = NOTICE_ID + notice.step.partition("_")[2]
        return {"type": "message", "id": name, "role": "assistant", "status": "completed", "content": content}

    def thought(self, item: Json) -> None:
        if item.get("type") == "reasoning":
            self._reasoning, self._parted = [*self._reasoning, item], False
        elif self._reasoning and not self.is_call(item):
            self._reasoning, self._parted = [], True

    def events_for(self, item: Json) -> list[Json]:
        kind, start, at, middle = text(item.get("type")), item, {"item_id": item.get("id")}, list[Json]()
        if kind == "message" and not self.is_call(item):
            (part,), start, at = (
                item["content"],
                item | {"status": "in_progress", "content": []},
                at | {"content_index": 0},
            )
            middle = [
                {"type": "response.content_part.added", "part": part | {"text": ""}},
                {"type": "response.output_text.delta", "delta": part["text"], "logprobs": []},
                {"type": "response.output_text.done", "text": part["text"], "logprobs": []},
                {"type": "response.content_part.done", "part": part},
            ]
        elif kind in _STREAMED and not self._has_gaps:
            name, events = _STREAMED[kind]
            start = item | {name: ""}
            middle = [
                {"type": f"{events}.delta", "delta": item.get(name)},
                {"type": f"{events}.done", name: item.get(name), "name": item.get("name")},
            ]
        return [{"type": _ADDED, "item": start}, *(one | at for one in middle), {"type": _DONE, "item": item}]

    def reply_of(self, calls: Sequence[Made], name: str, time: int) -> Json:
        reasoning = {item.get("id"): item for call in calls for item in call.thinking}
        self.id = f"resp_{name}"
        return {
            "id": self.id,
            "object": "response",
            "created_at": time,
            "model": self.fields.get("model"),
            "status": "completed",
            "output": [*reasoning.values(), *(call.message for call in calls)],
            "parallel_tool_calls": self.fields.get("parallel_tool_calls") is not False,
            "tool_choice": self.fields.get("tool_choice") or "auto",
            "tools": self.fields.get("tools") or [],
            "usage": {
                "input_tokens": 0,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": 0,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": 0,
            },
        }

    def events_of(self, reply: Json) -> list[bytes]:
        self._sequence = 0
        begun: Json = reply | {"status": "in_progress", "output": [], "usage": None}
        events: list[Json] = [
            {"type": "response.created", "response": begun},
            *self.stream_of(reply["output"]),
            {"type": "response.completed", "response": reply},
        ]
        return [self.framed(event) for event in events]

    def error_event(self, error: Json) -> Json:
        """The SDKs look for `error`, and the API's own event has the same members on top."""
        return {**error["error"], **error, "type": "error", "sequence_number": self._sequence or 0}


def _runs_at_the_client(tool: Json) -> bool:
    if tool.get("type") == "shell":
        return member(tool, "environment", "type") in (None, "local")
    if tool.get("type") in ("tool_search", "video_read"):
        return tool.get("execution") == "client"
    return tool.get("type") in _CLIENTS_OWN


def _agree(call: Json, events: list[Json]) -> bool:
    """Whether a client that joins the fragments gets the same call as one that takes the finished item."""
    name, prefix = _STREAMED.get(text(call.get("type")), ("", ""))
    first = events[0]["item"]
    if not name or any(first.get(key) != call.get(key) for key in ("type", "name", "namespace", "call_id")):
        return False
    pieces = [first.get(name) or ""]
    for event in events[1:]:
        if event["type"] == f"{prefix}.delta":
            pieces.append(event.get("delta"))
        elif event["type"] == f"{prefix}.done":
            if event.get(name) != call.get(name) or event.get("name") not in (None, call.get("name")):
                return False
        elif event["type"] != _DONE and ("item" in event or event["type"].startswith(_FRAGMENTS)):
            return False
        if event.get("item_id") not in (None, call.get("id")):
            return False
    return all(isinstance(piece, str) for piece in pieces) and "".join(pieces) in ("", call.get(name))
