"""Between one client and one server. Calls are judged, lists are vetted, and the rest passes."""

import asyncio
import base64
from contextlib import suppress
from functools import partial

from cryptography.exceptions import InvalidTag
from msgspec.json import encode

from tiergate.backends.mcp.remote import SESSION
from tiergate.backends.mcp.server import Head, Message, Sent, member
from tiergate.backends.webhook import NoReplyError
from tiergate.errors import ForbiddenError, NotFoundError, TiergateError
from tiergate.fronts import proxy
from tiergate.fronts.mcp import calls, listing, messages
from tiergate.fronts.mcp.visit import Visit, admit
from tiergate.fronts.requests import bearer

_LOOK_SECONDS = 0.25
_LOOKS_BETWEEN_CHECKS = 20


class Relay:
    def __init__(self, visit: Visit, backend: str) -> None:
        request, caller = visit.request, visit.caller
        self._visit, self._backend, self._server = visit, backend, visit.gateway.mcp[backend]
        self._owner, self._hung_up = caller.key or caller.actor.name, False
        # Only a GET resumes a stream, and no response is ever passed on through one.
        kept_back = (SESSION,) if request.method == "GET" else (SESSION, "last-event-id")
        headers = [
            one for one in proxy.for_backend(request.headers.items(), bearer(request)) if one[0] not in kept_back
        ]
        session = None if visit.stateless else self._opened(request.headers.get(SESSION))
        cut = asyncio.get_running_loop().create_future()
        self._sent = Sent(request.method, visit.message, headers, self._owner, session, visit.stateless, cut)
        visit.outlet.scrub, visit.outlet.name_session = (
            proxy.Scrubber(self._server.settings.credentials()),
            self._sealed,
        )

    async def answer(self) -> None:
        visit, sent = self._visit, self._sent
        exchange = partial(self._server.exchange, sent, visit.outlet)
        watchers = [asyncio.create_task(self._watch_client())]
        try:
            if visit.message and bearer(visit.request).encode() in encode(visit.message):
                raise ForbiddenError("The message holds the key that it was sent with, and was not passed on.")
            if sent.method in (messages.CALL, messages.READ):
                with self._server.expecting(sent):
                    await calls.answer(visit, self._backend, exchange, self._gone)
                return
            watchers.append(asyncio.create_task(self._watch_gateway()))
            await visit.outlet.finish(await self._vetted(await exchange()))
        except NoReplyError as error:
            text = f"The MCP server {self._backend} gave no answer: {error}."
            reply = messages.error(messages.request_id(sent.message), messages.INTERNAL_ERROR, text)
            # A stream that only listens just ends, and its client opens another.
            await visit.outlet.finish(b"" if sent.is_endless and visit.outlet.head.streams else reply, Head(502))
        finally:
            for watcher in watchers:
                watcher.cancel()

    async def _vetted(self, reply: Message | bytes) -> Message | bytes:
        if isinstance(reply, dict) and "result" in reply and self._sent.method == messages.LIST:
            return reply | {"result": await listing.vetted(self._visit, self._backend, reply["result"])}
        if self._sent.method == "initialize" and isinstance(offered := member(reply, "result", "capabilities"), dict):
            offered.pop("tasks", None)  # their methods are refused
        return reply

    async def _gone(self) -> bool:
        return self._hung_up or self._sent.cut.done()

    async def _watch_client(self) -> None:
        while (await self._visit.request.receive())["type"] != "http.disconnect":
            pass
        self._hung_up = True
        # Only the stateless revision takes a hang-up for a cancellation. Otherwise a call runs on, and is recorded.
        if self._sent.stateless or self._sent.is_endless:
            self._sent.end("the client hung up")

    async def _watch_gateway(self) -> None:
        """Nothing outlasts the gateway's drain, and no open stream outlasts its key."""
        gateway, looks = self._visit.gateway, 0
        while gateway.closes_at is None:
            await asyncio.sleep(_LOOK_SECONDS)
            if (looks := looks + 1) % _LOOKS_BETWEEN_CHECKS == 0:
                try:
                    await admit(gateway, bearer(self._visit.request))
                except TiergateError:
                    self._sent.end("the key could not be confirmed")
        while not self._sent.is_endless and asyncio.get_running_loop().time() < gateway.closes_at:  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_SECONDS)
        self._sent.end("the gateway was stopped")

    def _sealed(self, session: str) -> str:
        """The server's own id, in a form that only this credential can use, and at this backend alone."""
        if session == self._sent.session:
            return self._visit.request.headers[SESSION]
        sealed = self._visit.gateway.ledger.keyring.seal(session.encode(errors="replace"), self._place)
        return base64.urlsafe_b64encode(sealed).decode()

    def _opened(self, given: str | None) -> str | None:
        if given is None:
            return None
        with suppress(ValueError, KeyError, InvalidTag):
            return self._visit.gateway.ledger.keyring.unseal(base64.urlsafe_b64decode(given), self._place).decode()
        raise NotFoundError("This key has no such session.", "Send initialize again.")

    @property
    def _place(self) -> str:
        return f"mcp session {self._backend} {self._owner}"
