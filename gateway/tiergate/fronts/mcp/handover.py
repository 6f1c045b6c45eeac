"""Workers share a port, so nothing outside can send an MCP session to the one that holds it. They do so themselves.

A request is passed on as it came. The worker that gets it authenticates and judges it like any other.
"""

import asyncio
import zlib
from collections.abc import AsyncIterator, Callable, Sequence

import aiohttp
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from yarl import URL

from tiergate.fronts.mcp import messages
from tiergate.services.gateway import Gateway

_OF_THE_HOP = (b"connection", b"keep-alive", b"transfer-encoding", b"expect", b"date")


class Handover:
    """`addresses` are all the workers' Unix sockets, and `slot` says which is this one's. `admit` bounds trips."""

    def __init__(
        self,
        app: ASGIApp,
        gateway: Callable[[], Gateway],
        admit: Callable[[Gateway, ASGIApp], ASGIApp],
        addresses: Sequence[str],
        slot: int,
    ) -> None:
        self._app, self._gateway, self._admit = app, gateway, admit
        self._addresses, self._own = addresses, addresses[slot]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].startswith("/proxy/") and (owner := self._owner(scope)) != self._own:
            trip = self._admit(self._gateway(), lambda *request: _Trip(*request).to(owner))
            return await trip(scope, receive, send)
        return await self._app(scope, receive, send)

    def _owner(self, scope: Scope) -> str:
        name = scope["path"].removeprefix("/proxy/")
        # Never twice, though two workers may disagree for a moment during a reload.
        if (server := self._gateway().mcp.get(name)) is None or scope["server"][0] == self._own:
            return self._own
        # One worker runs all copies of a command, so `processes` stays their bound. Of a server at a URL a worker
        # holds only the requests in flight, which a cancellation with the same credential has to find.
        credential = Request(scope).headers.get("authorization", "").partition(" ")[2].strip()
        subject = f"{name} {credential if server.settings.url else ''}"
        return self._addresses[zlib.crc32(subject.encode()) % len(self._addresses)]


class _Trip:
    """A connection of its own, and no second try: a request that got no answer may have run."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._read, self._answering = asyncio.Event(), False

    async def to(self, address: str) -> None:
        carrying, hang_up = asyncio.create_task(self._carry(address)), asyncio.create_task(self._hang_up())
        try:
            # Closing the connection tells the owner that the client has gone.
            await asyncio.wait([carrying, hang_up], return_when=asyncio.FIRST_COMPLETED)
            if carrying.done():
                carrying.result()
        except (aiohttp.ClientError, OSError) as error:
            await self._give_up(reached=not isinstance(error, aiohttp.ClientConnectorError))
        finally:
            carrying.cancel()
            hang_up.cancel()

    async def _carry(self, address: str) -> None:
        scope, send = self._scope, self._send
        headers = [(name.decode(), value.decode(errors="replace")) for name, value in _passing(scope["headers"])]
        async with aiohttp.ClientSession(
            connector=aiohttp.UnixConnector(address, force_close=True),
            timeout=aiohttp.ClientTimeout(),
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            auto_decompress=False,
        ) as session:
            url = URL.build(scheme="http", host="worker", path=scope["path"])
            if (body := self._body() if scope["method"] == "POST" else None) is None:
                headers = [one for one in headers if one[0] != "content-length"]
                self._read.set()
            async with session.request(
                scope["method"], url, headers=headers, data=body, allow_redirects=False
            ) as reply:
                self._answering = True
                await send(
                    {"type": "http.response.start", "status": reply.status, "headers": _passing(reply.raw_headers)}
                )
                async for chunk in reply.content.iter_any():
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
                await send({"type": "http.response.body"})

    async def _body(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in Request(self._scope, self._receive).stream():
                yield chunk
        except ClientDisconnect:
            raise ConnectionResetError from None
        finally:
            self._read.set()

    async def _hang_up(self) -> None:
        await self._read.wait()
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def _give_up(self, *, reached: bool) -> None:
        if self._answering:
            return  # the server breaks the connection, so that half an answer is not taken for a whole one
        fate = "ended before it answered, so a call may have run" if reached else "is down. Nothing was sent"
        code = messages.INTERNAL_ERROR if reached else messages.BUSY
        refusal = messages.error(None, code, f"The worker that holds this MCP server {fate}.")
        await JSONResponse(refusal, 502 if reached else 503)(self._scope, self._receive, self._send)


def _passing(headers: Sequence[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [(name.lower(), value) for name, value in headers if name.lower() not in _OF_THE_HOP]
