"""Anthropic's Messages."""

import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec.json import encode

from tiergate.backends.sse import Event
from tiergate.core import strict_json
from tiergate.errors import TiergateError
from tiergate.fronts.models.dialect import Judge, Made, Notice
from tiergate.fronts.models.items import Itemised
from tiergate.fronts.models.wire import Json, count, each_plain, malformed, member, objects, plain, position, text
from tiergate.services.model_calls import Report

_CLIENTS_OWN = re.compile(r"custom|(bash|text_editor|computer|computer_toolset|browser_toolset|memory|wait)_\d{8}")
_PROVIDERS_CALLS = ("server_tool_use", "mcp_tool_use")
_THINKING = ("thinking", "redacted_thinking")
_DEPTH = 64


class Messages(Itemised):
    index = "index"
    unjudgeable = ("thread", "resumption")
    # A call's result has to follow it directly.
    notices_first = True

    def __init__(self, fields: Json, judge: Judge, report: Report) -> None:
        super().__init__(fields, judge, report)
        self._blocks: dict[int, Json] = {}  # as they began; thinking as it is so far
        self._thinking: list[Json] = []
        self._given: dict[str, int] = {}
        self._started = self._spoke = False

    @staticmethod
    def provider_tools(holder: Json) -> list[str]:
        added = [block.get("tool") for block in objects(holder.get("content")) if block.get("type") == "tool_addition"]
        tools = objects(holder.get("tools")) + objects([member(one, "definition") for one in added])
        types = [str(tool.get("type") or "custom") for tool in tools] + ["mcp"] * bool(holder.get("mcp_servers"))
        return ["mcp" if one == "mcp_toolset" else one for one in types if not _CLIENTS_OWN.fullmatch(one)]

    def note(self, data: Json, name: str = "") -> None:
        kind = data.get("type") or name
        message = data.get("message") if kind == "message_start" else data
        self.report.model = text(member(message, "model")) or self.report.model
        if isinstance(usage := member(message, "usage"), dict):
            self._given |= {key: known for key, value in usage.items() if (known := count(value)) is not None}
            read, written = (self._given.get(f"cache_{one}_input_tokens") for one in ("read", "creation"))
            uncached = self._given.get("input_tokens")
            self._count(
                final=kind != "message_start",
                input_tokens=None if uncached is None else uncached + (read or 0) + (written or 0),
                cached_tokens=read,
                cache_write_tokens=written,
                cache_write_1h_tokens=member(usage, "cache_creation", "ephemeral_1h_input_tokens"),
                output_tokens=usage.get("output_tokens"),
            )
        if kind == "content_block_delta":
            self.report.produced += sum(
                len(text(member(data, "delta", key))) for key in ("text", "thinking", "partial_json")
            )
        elif "content" in data:
            self.report.produced += len(encode(data["content"]))
        if kind == "error":
            self._failed()
        self.ended |= kind == "message_stop"

    async def whole(self, reply: Json) -> Json:
        if not isinstance(plain(reply, "the reply").get("content"), list):
            raise malformed("the reply has no content")
        reply["content"] = await self.judged_items(each_plain(reply["content"], "content"))
        self._finish(reply)
        return reply

    async def feed(self, event: Event, data: Json) -> list[bytes]:
        kind = plain(data, "an event")["type"]
        if kind in ("ping", "error"):
            return [event.frame()]
        if kind == "message_start":
            return await self._start(event, data)
        if kind in ("message_delta", "message_stop"):
            frames, delta = await self.flush(last=True), plain(data.get("delta") or {}, "a delta")
            self._refuse_calls_in(data, delta)
            return [*frames, self.framed(data) if self._finish(delta) else event.frame()]
        if kind == "content_block_start":
            at, block = position(data.get("index")), plain(data.get("content_block"), "a block")
            # Clients go by a block's place in the list.
            if at > self.begun:
                raise malformed("a block is missing")
            self.begin(at, self.is_call(block))
            self._blocks[at] = dict(block)
            self.thought(self._blocks[at])
        else:
            self._refuse_calls_in(data)
        if kind == "content_block_delta":
            self._add(position(data.get("index")), plain(data.get("delta"), "a delta"))
        if not self.hold(data):
            return [event.frame()]
        if kind == "content_block_stop" and (one := self.waiting.get(position(data.get("index")))):
            one.whole = True
        return await self.flush()

    async def _start(self, event: Event, data: Json) -> list[bytes]:
        """It may already have content."""
        if self._started or self.begun:
            raise malformed("it starts twice")
        self._started, message = True, plain(data.get("message"), "the message")
        if not message.get("content"):
            return [event.frame()]
        self.begun = len((await self.whole(message))["content"])
        return [self.framed(data)]

    def _add(self, at: int, delta: Json) -> None:
        block = self._blocks.get(at, {})
        if "partial_json" in delta and not str(block.get("type")).endswith("tool_use"):
            raise malformed("it has arguments for a block that is no call")
        if block.get("type") == "thinking":
            block["thinking"] = text(block.get("thinking")) + text(delta.get("thinking"))
            block["signature"] = delta.get("signature") or block.get("signature")

    def _refuse_calls_in(self, *holders: Json) -> None:
        for holder in holders:
            contents = objects(holder.get("content")) + objects(member(holder, "message", "content"))
            if any(map(self.is_call, contents + objects([holder.get("content_block")]))):
                raise malformed("it has a call in the wrong place")

    def _finish(self, holder: Json) -> bool:
        if changes := holder.get("stop_reason") == "tool_use" and self.refused > 0 and not self.released:
            holder["stop_reason"] = "end_turn"
        return changes

    def is_call(self, item: Json) -> bool:
        return str(item.get("type")).endswith("tool_use") and item["type"] not in _PROVIDERS_CALLS

    def assemble(self, events: list[Json]) -> tuple[Json, list[Json]]:
        block, deltas = (
            events[0]["content_block"],
            [one["delta"] for one in events if one["type"] == "content_block_delta"],
        )
        pieces = [one["partial_json"] for one in deltas if "partial_json" in one]
        if not all(isinstance(piece, str) for piece in pieces):
            raise malformed("a call's arguments are not text")
        given: object = "".join(pieces) or block.get("input") or {}
        with suppress(TiergateError):
            given = strict_json.parse(given.encode(), _DEPTH) if isinstance(given, str) else given
        call = block | {"input": given}
        # Clients differ over input in the first event, and skip a delta of another type.
        usual = not block.get("input") and all(
            one.get("type") == "input_json_delta" for one in deltas if "partial_json" in one
        )
        return call, events if usual else [one | {"index": 0} for one in self.events_for(call)]

    async def judge_calls(self, calls: Sequence[Json]) -> list[Notice | None]:
        return await self.judge([Made({"role": "assistant", "content": [call]}, self._thinking) for call in calls])

    def item_of(self, notice: Notice) -> Json:
        # Clients join a reply's texts as they are.
        gap, self._spoke = "\n\n" * self._spoke, True
        return {"type": "text", "text": gap + notice.text}

    def thought(self, item: Json) -> None:
        self._spoke |= item.get("type") == "text"
        if item.get("type") in _THINKING:
            self._thinking.append(item)

    def events_for(self, item: Json) -> list[Json]:
        start, deltas = item, []
        if item["type"] == "text":
            start, deltas = item | {"text": ""}, [{"type": "text_delta", "text": item["text"]}]
        elif item["type"] == "thinking":
            start = item | {"thinking": "", "signature": ""}
            deltas = [{"type": f"{name}_delta", name: item.get(name) or ""} for name in ("thinking", "signature")]
        elif self.is_call(item):
            start = item | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": encode(item.get("input")).decode()}]
        return [
            {"type": "content_block_start", "content_block": start},
            *({"type": "content_block_delta", "delta": delta} for delta in deltas),
            {"type": "content_block_stop"},
        ]

    def reply_of(self, calls: Sequence[Made], name: str, time: int) -> Json:
        return {
            "id": f"msg_{name}",
            "type": "message",
            "role": "assistant",
            "model": self.fields.get("model"),
            "content": [*calls[-1].thinking, *(block for call in calls for block in call.message["content"])],
            "stop_reason": "tool_use",
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }

    def events_of(self, reply: Json) -> list[bytes]:
        ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
        events: list[Json] = [
            {"type": "message_start", "message": reply | {"content": [], "stop_reason": None}},
            *self.stream_of(reply["content"]),
            {"type": "message_delta", "delta": ending, "usage": reply["usage"]},
            {"type": "message_stop"},
        ]
        return [self.framed(event) for event in events]
