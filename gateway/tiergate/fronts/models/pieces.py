"""What there is to remember of a message, or of the rest of a request. It is no text, only keyed digests."""

import re
from typing import Literal, NamedTuple

from msgspec.json import encode

from tiergate.errors import InvalidError
from tiergate.fronts.models.contents import Contents
from tiergate.fronts.models.dialect import Dialect
from tiergate.fronts.models.responses import NOTICE_ID
from tiergate.fronts.models.secrets import Sieve
from tiergate.fronts.models.wire import Json, Spellings, objects, text
from tiergate.services.harness_marks import COMPACTING
from tiergate.services.ledger import Ledger

Role = Literal["", "model", "reasoning", "notice"]

_FIELDS = Spellings(
    "messages input model stream stream_options tools mcp_servers web_search_options previous_response_id background"
    " conversation prompt thread resumption max_tokens max_output_tokens max_completion_tokens n"
)
_IN_A_MESSAGE = Spellings("role content type text output tools environment execution")
_LINK = re.compile(rb"/approvals/(apr_[0-9a-f]{24})")
_RANDOM_ID = 12


class Words(NamedTuple):
    digest: str
    typed: bool  # they are not the harness's own


class CallMade(NamedTuple):
    digest: str
    unique: bool  # some servers number their calls from 0 in every reply

    @classmethod
    def of(cls, ledger: Ledger, call_id: str, tool: object, arguments: object) -> "CallMade":
        return cls(ledger.keyring.digest("made", call_id, tool, arguments), len(call_id) >= _RANDOM_ID)


class Piece(NamedTuple):
    size: int
    secrets: tuple[str, ...]
    provider_tools: tuple[str, ...]
    exact: str = ""  # of the rest of a request, and of a user's message that has no words
    instructions: str = ""
    role: Role = ""
    words: tuple[Words, ...] = ()
    compacts: bool = False  # it asks for a summary of the conversation
    results: tuple[str, ...] = ()
    calls: tuple[CallMade, ...] = ()
    approvals: tuple[str, ...] = ()  # that the gateway's notices in it link to


class Pieces:
    def __init__(self, ledger: Ledger, dialect: type[Dialect]) -> None:
        self._ledger, self._digest, self._dialect = ledger, ledger.keyring.digest, dialect

    def head(self, fields: Json) -> Piece:
        tools = objects(fields.get("tools"))
        _one_spelling(_FIELDS, [fields])
        _one_spelling(_IN_A_MESSAGE, [*tools, *(one for tool in tools for one in objects(tool.get("tools")))])
        if not isinstance(fields.get("tools"), list | None):
            raise InvalidError("tools should be a list.")
        if not isinstance(fields.get("stream"), bool | None):
            raise InvalidError("stream should be true or false.")
        size = len(encode({name: one for name, one in fields.items() if name != self._dialect.history}))
        # A client may repeat a request with or without streaming.
        exact = self._digest({name: one for name, one in fields.items() if name not in ("stream", "stream_options")})
        instructions = self._instructions(fields.get("system") or fields.get("instructions"))
        return self._searched(fields, size)._replace(exact=exact, instructions=instructions)

    def message(self, message: object, size: int) -> Piece:
        if not isinstance(message, dict):
            raise InvalidError(f"Each of {self._dialect.history} should be an object.")
        _one_spelling(_IN_A_MESSAGE, [message, *objects(message.get("content")), *objects(message.get("tools"))])
        contents, speaker = Contents(message), message.get("role")
        if contents.problems:
            cause = f"A message in {self._dialect.history} cannot be read."
            raise InvalidError(cause, "It needs a known role, and content.")
        links = _LINK.findall(encode(message.get("content"))) if speaker == "assistant" else ()
        return self._searched(message, size)._replace(
            exact=self._digest(message) if speaker == "user" and not (contents.texts or contents.results) else "",
            instructions=self._instructions(message.get("content")) if speaker in ("system", "developer") else "",
            role=_role(message, contents),
            words=tuple(map(Words, (self._digest("words", one) for one in contents.texts), contents.typed)),
            compacts=any(one.lstrip().startswith(COMPACTING) for one in contents.texts[-1:]),
            results=tuple(self._digest("result", call_id, result.output) for call_id, result in contents.results),
            calls=tuple(CallMade.of(self._ledger, *call) for call in contents.calls),
            approvals=tuple(link.decode() for link in links),
        )

    def _instructions(self, content: object) -> str:
        said = text(content) or "".join(text(block.get("text")) for block in objects(content))
        return said and self._digest("instructions", said)

    def _searched(self, value: Json, size: int) -> Piece:
        sieve = Sieve(self._ledger.redactor)
        tools = {one[:100] for one in self._dialect.provider_tools(sieve(value))}
        return Piece(max(size - sieve.uncounted, 0), tuple(sieve.kinds), tuple(tools))


def _role(message: Json, contents: Contents) -> Role:
    if text(message.get("id")).startswith(NOTICE_ID):
        return "notice"
    if message.get("type") == "reasoning":
        return "reasoning"
    return "model" if message.get("role") == "assistant" or contents.calls else ""


def _one_spelling(spellings: Spellings, holders: list[Json]) -> None:
    for holder in holders:
        if meant := spellings.other(holder):
            raise InvalidError(f"The body has another spelling of the key {meant}.")
