"""What must hold of each parser on any input. Nothing that is read here is ever run."""

import asyncio
import json
import random
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

from msgspec.json import encode

from tiergate.backends import sse
from tiergate.backends.webhook import NoReplyError
from tiergate.config.settings import Config
from tiergate.core import strict_json
from tiergate.errors import TiergateError
from tiergate.fronts.models.chat import Chat
from tiergate.fronts.models.contents import Contents
from tiergate.fronts.models.dialect import Dialect, Made, Notice
from tiergate.fronts.models.messages import Messages
from tiergate.fronts.models.outlet import Outlet
from tiergate.fronts.models.prompt import Reader
from tiergate.fronts.models.relay import relay
from tiergate.fronts.models.responses import Responses
from tiergate.services.ledger import new_redactor
from tiergate.services.model_calls import Report
from tiergate.services.replay.transcripts import reader as transcripts
from tiergate.store.keyring import Keyring
from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.calls.patches import read_patch
from tiergate_classifiers.calls.shell import read_shell
from tiergate_classifiers.progress import failing_items, is_error, progress_figure, steady

CONFIG = Config()
KEYRING = Keyring.generate()
LEDGER = SimpleNamespace(keyring=KEYRING, redactor=new_redactor(KEYRING, CONFIG))

finish = asyncio.new_event_loop().run_until_complete


async def arriving(data: bytes, split: bool) -> AsyncIterator[bytes]:
    sizes = random.Random(data)
    while data:
        size = sizes.choice((0, 1, 2, 3, 40, 200)) if split else len(data)
        yield data[:size]
        data = data[size:]


def events(data: bytes) -> None:
    """A stream split anywhere reads the same, and so does what the gateway writes of it."""

    async def read(stream: bytes, split: bool) -> list[sse.Event]:
        found = []
        with suppress(NoReplyError):
            async for event in sse.events(arriving(stream, split), 200):
                found.append(event)
        return found

    whole = finish(read(data, False))
    assert finish(read(data, True)) == whole, "a split changes it"
    assert finish(read(b"".join(event.frame() for event in whole), False)) == whole, "it is written as another"


def model_reply(dialect: type[Dialect], data: bytes) -> None:
    """A split changes nothing, and what is passed on holds no call but those allowed. A line of input is an event."""
    streamed = b"\n" in data.strip()
    data = b"".join(b"data: %s\n\n" % line for line in data.splitlines()) if streamed else data
    sent, allowed = finish(_relayed(dialect, data, streamed, split=False))
    assert finish(_relayed(dialect, data, streamed, split=True))[0] == sent, "a split changes it"
    again = finish(_relayed(dialect, sent, streamed, split=False, everything=True))[1]
    assert all(call in allowed for call in again), "a call is passed on that was not allowed"


chat, responses, messages = (partial(model_reply, dialect) for dialect in (Chat, Responses, Messages))


async def _relayed(
    dialect: type[Dialect], data: bytes, streamed: bool, split: bool, everything: bool = False
) -> tuple[bytes, list[object]]:
    sent, allowed = list[bytes](), list[object]()

    async def judge(calls: Sequence[Made]) -> list[Notice | None]:
        notices: list[Notice | None] = []
        for call in calls:
            found = [one[1:] for one in Contents(call.message).calls]
            goes = everything or (len(found) == 1 and isinstance(found[0][1], dict) and "push" not in str(found))
            allowed.extend([found] * goes)
            notices.append(None if goes else Notice("step_1", "Not run."))
        return notices

    async def send(message: Any) -> None:
        sent.append(message.get("body", b""))

    async def body() -> bytes:
        return data

    visit: Any = SimpleNamespace(outlet=Outlet(send, lambda: None), gateway=SimpleNamespace(config=CONFIG))
    reply: Any = SimpleNamespace(status=200, headers={}, media_type="", body=body)
    reply.events = lambda: sse.events(arriving(data, split), CONFIG.limits.model_body)
    with suppress(NoReplyError):
        await (await relay(visit, dialect({"stream": streamed}, judge, Report()), reply))()
    return b"".join(sent), allowed


def model_request(data: bytes) -> None:
    """Splitting a request gives what parsing it whole does, and refuses whatever that refuses."""

    async def reading(_: int, work: Callable[[], object]) -> object:
        return work()

    gateway: Any = SimpleNamespace(config=CONFIG, ledger=LEDGER, judge=SimpleNamespace(reading=reading))
    for dialect in (Chat, Messages, Responses):
        reader = Reader(gateway)
        try:
            prompt = finish(reader.read(data, dialect))
        except TiergateError:
            continue
        whole = strict_json.parse(data, CONFIG.limits.depth)
        encode(reader.outgoing(prompt))
        if prompt.history:
            assert [reader.parse(item) for item in prompt.items] == (whole.pop(prompt.history, None) or []), "history"
        assert prompt.head.secrets or prompt.fields == whole, "other fields"


def json_text(data: bytes) -> None:
    """What is accepted is within the depth, is what another parser reads, and can be written and read back."""

    def depth(value: Any) -> int:
        inner = value.values() if isinstance(value, dict) else value
        return 1 + max(map(depth, inner), default=0) if isinstance(value, dict | list) else 0

    try:
        value = strict_json.parse(data, 6)
    except TiergateError as error:
        str(error).encode()
        return
    assert depth(value) <= 6, "too deep"
    assert strict_json.parse(encode(value), 6) == value, "it is written as another"
    assert "\ufffd" in str(value) or json.loads(data) == value, "another parser differs"


def tool_output(data: bytes) -> None:
    """Colours and line endings change no failing item."""
    text = data.decode(errors="replace")
    outputs: list[object] = [text]
    with suppress(TiergateError):
        outputs.append(strict_json.parse(data, CONFIG.limits.depth))
    for output in outputs:
        encode([failing_items(output), steady(output), is_error(output, None), progress_figure(text)])
    if not set(text) & set("{\r\x1b"):
        assert failing_items(text.replace("\n", "\x1b[0m\r\n\x1b[1;31m")) == failing_items(text), "colours change it"


def patch(data: bytes) -> None:
    """Each file that a patch edits is one that it writes, and line endings change no path."""
    text, facts, other = data.decode(errors="replace"), Facts(), Facts()
    read_patch(text, facts, "/repo", "~")
    read_patch(text.replace("\r\n", "\n").replace("\n", "\r\n"), other, "/repo", "~")
    encode(facts)
    assert other.paths == facts.paths, "line endings change it"
    written = {use.path for use in facts.paths if use.access == "write"}
    assert {edit.path for edit in facts.edits} <= written, "an edit is no write"


def transcript(data: bytes) -> None:
    """Every line gives runs or faults that can be written down, whatever the line endings."""

    def read(ending: bytes) -> list[object]:
        found = transcripts.Reader("log", CONFIG.limits.depth).runs(line + ending for line in data.split(b"\n"))
        return [one.run.model_dump_json() if isinstance(one, transcripts.Found) else one.line for one in found]

    assert read(b"\n") == read(b"\r\n"), "line endings change it"


def shell(data: bytes) -> None:
    """The reader has no fault, and a comment before a command changes none of its facts."""

    def read(command: str) -> tuple[object, ...] | None:
        read_shell(command, facts := Facts(), "/repo")
        encode(facts)
        causes = {effect.detail.partition(":")[0] for effect in facts.effects if effect.kind == "unreadable"}
        if "a fault in the shell reader" in causes:
            raise AssertionError("a fault in the shell reader")
        # The allowance for work grows with the command's length.
        return None if "too complex" in causes else (facts.paths, facts.hosts, {one.kind for one in facts.effects})

    text = data.decode(errors="replace")
    plain, commented = read(text), read(f"#\n{text}")
    assert not (plain and commented) or plain == commented, "a comment changes it"
