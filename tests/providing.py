"""A scripted model provider on loopback, and conversations with it through the official clients.

provider = Provider(seed=1)
provider.will(Turn("Let me look.", [bash("ls")]), Turn("Done."))
talk = Conversation("messages", f"{gateway.url}/proxy/claude", key, mode="stream")
heard = talk.say("Tidy the changelog")       # heard.text, heard.calls
talk.answer("README.md")                     # the result of each call; asks again
"""

import json
import random
import secrets
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from typing import Any, NamedTuple

ROUTES = ("chat", "responses", "messages")
# Not streamed, `create(stream=True)`, and the client's own accumulator.
MODES = ("whole", "events", "stream")
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
MODEL = "scripted"
DONE = "[DONE]"


def spread(cases, on_all=()):
    """Rows of a route and a case. A case in which routes do not differ goes to just one of them."""
    turns = cycle(ROUTES)
    return [(route, case) for case in cases for route in (ROUTES if case in on_all else [next(turns)])]


def fresh(prefix):
    return f"{prefix}_{secrets.token_hex(8)}"


@dataclass(frozen=True)
class Call:
    """`arguments` is an object, or text to send as it is. Calls are equal whatever their ids."""

    name: str
    arguments: Any
    id: str = field(default_factory=lambda: fresh("call"), compare=False)

    @property
    def text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments, ensure_ascii=False)


def bash(command):
    return Call("bash", {"command": command})


class Usage(NamedTuple):
    """`input` includes the tokens read from and written to the cache."""

    input: int = 100
    output: int = 20
    cached: int = 0
    written: int = 0


@dataclass
class Turn:
    """One reply. A call may also be a dictionary: a tool call, output item or content block as the route has it."""

    text: str = ""
    calls: list = field(default_factory=list)
    thinking: str | None = None
    usage: Usage | None = field(default_factory=Usage)
    status: int = 200  # Any other answers with the provider's error, whose message is `text`.
    headers: dict = field(default_factory=dict)
    edit: Callable | None = None  # From the whole reply to another, or to bytes. A stream is then made from it.
    mangle: Callable | None = None  # From a stream's events to others. An event may be bytes.
    # Places count a stream's events, from the end if negative. Unstreamed, any but 0 is the middle of the body.
    cut: int | None = None  # Hangs up there.
    hang: int | None = None  # Is silent there until `resume` is set, or the peer leaves.
    resume: threading.Event = field(default_factory=threading.Event)
    pause: float = 0  # Seconds between events.


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    raw: bytes
    sent: Any = None  # The reply, or its events.
    abandoned: bool = False  # The peer hung up before the reply's end.

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def route(self):
        path = self.path.partition("?")[0].removesuffix("/compact")
        return next((route for route, end in PATHS.items() if path.endswith(end.removeprefix("/v1"))), None)


def pieces(text, size=12):
    return [text[start : start + size] for start in range(0, len(text), size)]


def parsed(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def chat_reply(turn, model):
    def called(call):
        return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.text}}

    message = {"role": "assistant", "content": turn.text or None}
    if turn.thinking:
        message["reasoning_content"] = turn.thinking
    if turn.calls:
        message["tool_calls"] = [called(call) if isinstance(call, Call) else call for call in turn.calls]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if turn.calls else "stop"}
    reply = {"id": fresh("chatcmpl"), "object": "chat.completion", "created": 1, "model": model, "choices": [choice]}
    if usage := turn.usage:
        reply["usage"] = {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
        }
    return reply


def chat_events(reply, asked):
    head = {key: reply[key] for key in reply.keys() - {"choices", "usage"}} | {"object": "chat.completion.chunk"}
    events = []
    for choice in reply["choices"]:
        message = choice["message"]
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{key: piece} for key in ("reasoning_content", "content") for piece in pieces(message.get(key) or "")]
        for index, call in enumerate(message.get("tool_calls", [])):
            kind, key = ("custom", "input") if "custom" in call else ("function", "arguments")
            parts = [call | {kind: call[kind] | {key: ""}}] + [{kind: {key: part}} for part in pieces(call[kind][key])]
            deltas += [{"tool_calls": [{"index": index} | part]} for part in parts]
        if call := message.get("function_call"):
            deltas.append({"function_call": call | {"arguments": ""}})
            deltas += [{"function_call": {"arguments": piece}} for piece in pieces(call["arguments"])]
        for delta, finish in [*((delta, None) for delta in deltas), ({}, choice["finish_reason"])]:
            events.append(head | {"choices": [{"index": choice["index"], "delta": delta, "finish_reason": finish}]})
    if "usage" in reply and (asked.get("stream_options") or {}).get("include_usage"):
        events.append(head | {"choices": [], "usage": reply["usage"]})
    return [*events, DONE]


def responses_reply(turn, model):
    output = []
    if turn.thinking:
        summary = [{"type": "summary_text", "text": turn.thinking}]
        output.append({"type": "reasoning", "id": fresh("rs"), "summary": summary, "encrypted_content": fresh("enc")})
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        output.append(
            {"type": "message", "id": fresh("msg"), "role": "assistant", "status": "completed", "content": content}
        )
    for call in turn.calls:
        if isinstance(call, Call):
            item = {"type": "function_call", "id": fresh("fc"), "status": "completed"}
            call = item | {"call_id": call.id, "name": call.name, "arguments": call.text}
        output.append(call)
    reply = {"id": fresh("resp"), "object": "response", "created_at": 1, "model": model, "status": "completed"}
    reply |= {"output": output, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    if usage := turn.usage:
        reply["usage"] = {
            "input_tokens": usage.input,
            "output_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "input_tokens_details": {"cached_tokens": usage.cached},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
    return reply


def item_events(item):
    """An item as it is added, and the events that fill it."""
    if item["type"] == "message":
        events = []
        for index, part in enumerate(item["content"]):
            at, text = {"content_index": index}, {"content_index": index, "logprobs": []}
            events.append(("content_part.added", at | {"part": part | {"text": ""}}))
            events += [("output_text.delta", text | {"delta": piece}) for piece in pieces(part["text"])]
            events += [("output_text.done", text | {"text": part["text"]}), ("content_part.done", at | {"part": part})]
        return item | {"content": [], "status": "in_progress"}, events
    if item["type"] == "reasoning":
        text = "".join(part["text"] for part in item["summary"])
        events = [("reasoning_summary_text.delta", {"summary_index": 0, "delta": piece}) for piece in pieces(text)]
        return {"type": "reasoning", "id": item["id"], "summary": []}, events
    if key := {"function_call": "arguments", "custom_tool_call": "input"}.get(item["type"]):
        events = [(f"{item['type']}_{key}.delta", {"delta": piece}) for piece in pieces(item[key])]
        return item | {key: "", "status": "in_progress"}, [*events, (f"{item['type']}_{key}.done", {key: item[key]})]
    return item | {"status": "in_progress"}, []


def responses_events(reply, _):
    begun = {"response": reply | {"status": "in_progress", "output": [], "usage": None}}
    events = [("created", begun), ("in_progress", begun)]
    for index, item in enumerate(reply["output"]):
        at, (empty, filling) = {"output_index": index}, item_events(item)
        events.append(("output_item.added", at | {"item": empty}))
        events += [(kind, at | {"item_id": item.get("id")} | more) for kind, more in filling]
        events.append(("output_item.done", at | {"item": item}))
    events.append((reply["status"], {"response": reply}))
    return [{"type": f"response.{kind}", "sequence_number": n} | more for n, (kind, more) in enumerate(events)]


def messages_reply(turn, model):
    content = [{"type": "thinking", "thinking": turn.thinking, "signature": fresh("sig")}] if turn.thinking else []
    if turn.text:
        content.append({"type": "text", "text": turn.text})
    for call in turn.calls:
        if isinstance(call, Call):
            call = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        content.append(call)
    reply = {"id": fresh("msg"), "type": "message", "role": "assistant", "model": model, "content": content}
    reply |= {"stop_reason": "tool_use" if turn.calls else "end_turn", "stop_sequence": None}
    if usage := turn.usage:
        reply["usage"] = {
            "input_tokens": usage.input - usage.cached - usage.written,
            "output_tokens": usage.output,
            "cache_read_input_tokens": usage.cached,
            "cache_creation_input_tokens": usage.written,
        }
    return reply


def messages_events(reply, _):
    begun = reply | {"content": [], "stop_reason": None}
    end = {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"], "stop_sequence": None}}
    if usage := reply.get("usage"):
        begun["usage"], end["usage"] = usage | {"output_tokens": 1}, {"output_tokens": usage["output_tokens"]}
    events = [{"type": "message_start", "message": begun}, {"type": "ping"}]
    for index, block in enumerate(reply["content"]):
        kind, empty, deltas = block["type"], block, []
        if kind in ("text", "thinking"):
            empty, deltas = block | {kind: ""}, [{"type": f"{kind}_delta", kind: part} for part in pieces(block[kind])]
        if kind == "thinking":
            empty["signature"] = ""
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        if "input" in block:
            empty, text = block | {"input": {}}, Call("", block["input"]).text
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *pieces(text)]]
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    return [*events, end, {"type": "message_stop"}]


REPLIES = {"chat": chat_reply, "responses": responses_reply, "messages": messages_reply}
EVENTS = {"chat": chat_events, "responses": responses_events, "messages": messages_events}


def error_body(route, message):
    if route == "messages":
        return {"type": "error", "error": {"type": "api_error", "message": message}}
    return {"error": {"message": message, "type": "server_error", "param": None, "code": "scripted"}}


def other_reply(request, turn):
    tokens = turn.usage.input
    if "embeddings" in request.path:
        data = [{"object": "embedding", "index": 0, "embedding": [0.5, 0.25]}]
        return {"object": "list", "model": MODEL, "data": data, "usage": {"prompt_tokens": tokens}}
    if request.method == "GET":
        return {"object": "list", "data": [{"id": MODEL, "object": "model", "type": "model"}], "has_more": False}
    return {"input_tokens": tokens}


def framed(event):
    if isinstance(event, bytes):
        return event
    if event == DONE:
        return b"data: [DONE]\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        provider, headers = self.server.provider, {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
        turn = provider.next_turn(request)
        try:
            self.reply(request, turn, provider.seed)
        except OSError:
            request.abandoned = self.close_connection = True

    do_GET = do_POST = do_DELETE = handle_any  # noqa: N815

    def reply(self, request, turn, seed):
        route, streamed = request.route, False
        if turn.status != 200:
            reply = error_body(route, turn.text)
        elif route:
            reply, streamed = REPLIES[route](turn, request.body.get("model", MODEL)), request.body.get("stream")
        else:
            reply = other_reply(request, turn)
        request.sent = reply = turn.edit(reply) if turn.edit else reply
        if streamed and isinstance(reply, dict):
            request.sent = (turn.mangle or list)(EVENTS[route](reply, request.body))
            kind, parts = "text/event-stream", [framed(event) for event in request.sent]
            cut, hang = (at + len(parts) if at and at < 0 else at for at in (turn.cut, turn.hang))
        else:
            body = reply if isinstance(reply, bytes) else json.dumps(reply, ensure_ascii=False).encode()
            kind, parts = "application/json", [body[: len(body) // 2], body[len(body) // 2 :]]
            cut, hang = (at and 1 for at in (turn.cut, turn.hang))
        splitter = None if seed is None else random.Random(seed)
        for place, part in enumerate([*parts, None]):
            if place == hang:
                self.be_silent(turn.resume)
            if place == cut:
                self.close_connection = True
                return
            if place == 0:
                self.send_response(turn.status)
                for name, value in ({"Content-Type": kind, "Transfer-Encoding": "chunked"} | turn.headers).items():
                    self.send_header(name, value)
                self.end_headers()
            elif turn.pause:
                time.sleep(turn.pause)
            while part:
                size = splitter.choice((1, 2, 13, 60, 150, 400)) if splitter else len(part)
                self.wfile.write(b"%x\r\n%b\r\n" % (len(part[:size]), part[:size]))
                part = part[size:]
                if splitter:
                    time.sleep(0)  # Lets the peer read this piece alone.
        self.wfile.write(b"0\r\n\r\n")

    def be_silent(self, resume):
        while not resume.wait(0.005):
            left = select.select([self.connection], [], [], 0)[0] and not self.connection.recv(1, socket.MSG_PEEK)
            if left or self.server.provider.stopped:
                raise ConnectionError

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


class Provider:
    """Answers with the turns given to `will`, and after them with `script(request)`.

    With a seed, replies are split at arbitrary bytes.
    """

    def __init__(self, script=None, seed=None):
        self.script, self.seed = script or (lambda request: Turn("Done.")), seed
        self.requests, self.turns, self.stopped = [], deque(), False
        self._lock, self._server = threading.Lock(), Server(("127.0.0.1", 0), Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def will(self, *turns):
        """Replaces any turns that were not asked for."""
        self.turns = deque(turns)

    def next_turn(self, request):
        with self._lock:
            turn = self.turns.popleft() if self.turns else None
            self.requests.append(request)
        return turn or self.script(request)

    def stop(self):
        self.stopped = True
        self._server.shutdown()
        self._server.server_close()


class Heard(NamedTuple):
    """A reply as the agent has it. `events` is empty if it was not streamed."""

    text: str
    calls: list
    finish: str
    reply: dict
    events: list
    headers: Any


@cache
def _sdk(route):
    """One client of each kind, since making one loads the system's certificates."""
    if route == "messages":
        import anthropic

        return anthropic.Anthropic(api_key="none", http_client=anthropic.DefaultHttpxClient(trust_env=False))
    import openai

    return openai.OpenAI(api_key="none", http_client=openai.DefaultHttpxClient(trust_env=False))


def sdk(route, url, key, **options):
    """The official client. `url` is a provider's, or a gateway's with `/proxy/NAME`."""
    base = url if route == "messages" else f"{url}/v1"
    return _sdk(route).with_options(base_url=base, api_key=key, **{"max_retries": 0, "timeout": 30} | options)


def plain(model):
    """Without what the clients' accumulators add of their own."""

    def cleaned(value):
        if isinstance(value, dict):
            return {key: cleaned(each) for key, each in value.items() if not key.startswith("parsed")}
        return [cleaned(each) for each in value] if isinstance(value, list) else value

    return cleaned(model.to_dict(mode="json", warnings=False))


def tool(route, name="bash"):
    schema = {"type": "object", "properties": {"command": {"type": "string"}}}
    return {
        "chat": {"type": "function", "function": {"name": name, "parameters": schema}},
        "responses": {"type": "function", "name": name, "parameters": schema, "strict": False},
        "messages": {"name": name, "input_schema": schema},
    }[route]


def assembled(route, events):
    """The reply, put together from raw events as an agent's own loop does."""
    if route == "responses":
        done = [event["item"] for event in events if event["type"] == "response.output_item.done"]
        return events[-1]["response"] | {"output": done}
    if route == "messages":
        reply, inputs = {}, {}
        for event in events:
            if event["type"] == "message_start":
                reply = event["message"] | {"content": []}
            elif event["type"] == "content_block_start":
                reply["content"].append(dict(event["content_block"]))
            elif event["type"] == "message_delta":
                reply |= event["delta"] | {"usage": reply.get("usage", {}) | event.get("usage", {})}
            elif event["type"] == "content_block_delta":
                block, delta = reply["content"][event["index"]], event["delta"]
                block |= {key: block[key] + delta[key] for key in ("text", "thinking", "signature") if key in delta}
                if part := delta.get("partial_json"):
                    inputs[event["index"]] = inputs.get(event["index"], "") + part
                    block["input"] = parsed(inputs[event["index"]])
        return reply
    reply, choices = {}, {}
    for event in events:
        reply |= event
        for choice in event["choices"]:
            whole = choices.setdefault(choice["index"], {"index": choice["index"], "message": {}})
            whole["finish_reason"] = choice.get("finish_reason") or whole.get("finish_reason")
            merge(whole["message"], choice["delta"])
    return reply | {"choices": list(choices.values())}


def merge(whole, delta):
    for key, value in delta.items():
        if key == "tool_calls":
            calls = whole.setdefault(key, [])
            for part in value or []:
                calls += [{}] if part["index"] == len(calls) else []
                merge(calls[part["index"]], part)
        elif isinstance(value, dict):
            merge(whole.setdefault(key, {}), value)
        elif isinstance(value, str) and key not in ("role", "type", "id"):
            whole[key] = whole.get(key, "") + value
        elif value is not None:
            whole[key] = value


def chat_calls(message):
    calls = []
    for call in message.get("tool_calls") or []:
        if custom := call.get("custom"):
            calls.append(Call(custom["name"], custom["input"], call["id"]))
        else:
            calls.append(Call(call["function"]["name"], parsed(call["function"]["arguments"]), call["id"]))
    if legacy := message.get("function_call"):
        calls.append(Call(legacy["name"], parsed(legacy["arguments"]), ""))
    return calls


def read(route, reply):
    """A reply's text, calls and reason for ending. An item that is no function call has itself as arguments."""
    if route == "chat":
        messages = [choice["message"] for choice in reply["choices"]]
        text = "".join(message.get("content") or "" for message in messages)
        calls = [call for message in messages for call in chat_calls(message)]
        return text, calls, reply["choices"][0]["finish_reason"]
    if route == "responses":
        parts = [part for item in reply["output"] if item["type"] == "message" for part in item["content"]]
        calls = [
            Call(item["name"], parsed(item["arguments"]), item["call_id"])
            if item["type"] == "function_call"
            else Call(item.get("name", item["type"]), item, item["call_id"])
            for item in reply["output"]
            if "call_id" in item
        ]
        return "".join(part.get("text", "") for part in parts), calls, reply["status"]
    blocks = reply["content"]
    calls = [Call(block["name"], block["input"], block["id"]) for block in blocks if block["type"] == "tool_use"]
    return "".join(block["text"] for block in blocks if block["type"] == "text"), calls, reply["stop_reason"]


class Conversation:
    """One agent's side of a conversation. `fields` go into each request, and `chained` uses `previous_response_id`."""

    def __init__(self, route, url, key, mode="whole", *, headers=None, retries=0, chained=False, **fields):
        self.route, self.mode, self.chained = route, mode, chained
        self.client = sdk(route, url, key, default_headers=headers, max_retries=retries)
        self.fields = {"model": MODEL, "tools": [tool(route)]} | ({"max_tokens": 500} if route == "messages" else {})
        self.fields |= fields
        self.history, self.last, self.events = [], None, []

    @property
    def api(self):
        return self.client.chat.completions if self.route == "chat" else getattr(self.client, self.route)

    @property
    def request(self):
        fields = {key: value for key, value in self.fields.items() if value is not None}
        return fields | {"input" if self.route == "responses" else "messages": self.history}

    def ask(self, **fields):
        """Sends the history as it stands, and adds nothing to it. After an error, `events` has what came before."""
        request = self.request | fields
        self.events = events = []
        if self.mode == "whole":
            raw = self.api.with_raw_response.create(**request)
            reply, headers = plain(raw.parse()), raw.headers
        elif self.mode == "events":
            with self.api.create(stream=True, **request) as stream:
                for event in stream:
                    events.append(plain(event))
            reply, headers = assembled(self.route, events), stream.response.headers
        else:
            with self.api.stream(**request) as stream:
                for event in stream:
                    events.append(plain(event))
                final = {"chat": "completion", "responses": "response", "messages": "message"}[self.route]
                reply = plain(getattr(stream, f"get_final_{final}")())
                headers = (stream.response if self.route == "messages" else stream._response).headers
        return Heard(*read(self.route, reply), reply, events, headers)

    def append(self, heard):
        self.last, reply = heard, heard.reply
        if self.chained:
            self.history, self.fields["previous_response_id"] = [], reply["id"]
        elif self.route == "responses":
            self.history += reply["output"]
        elif self.route == "chat":
            self.history.append({key: value for key, value in reply["choices"][0]["message"].items() if value})
        else:
            self.history.append({"role": "assistant", "content": reply["content"]})
        return heard

    def add_text(self, text):
        self.history.append({"role": "user", "content": text})
        return self

    def add_results(self, output="ok", calls=None, failed=False):
        """The same output for each call, by default those of the last reply. Only Messages can mark a failure."""
        ids = [call.id for call in (self.last.calls if calls is None else calls)]
        if self.route == "chat":
            self.history += [{"role": "tool", "tool_call_id": each, "content": output} for each in ids]
        elif self.route == "responses":
            self.history += [{"type": "function_call_output", "call_id": each, "output": output} for each in ids]
        else:
            result = {"type": "tool_result", "content": output, "is_error": failed}
            self.history.append({"role": "user", "content": [result | {"tool_use_id": each} for each in ids]})
        return self

    def say(self, text):
        return self.append(self.add_text(text).ask())

    def answer(self, output="ok", failed=False):
        return self.append(self.add_results(output, failed=failed).ask())
