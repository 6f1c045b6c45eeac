"""One request to a model's provider, under the provider's key. It is never retried or redirected here."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

import aiohttp
from yarl import URL

from tiergate.backends import sse
from tiergate.backends.webhook import NoReplyError, connecting, read, replying
from tiergate.config.backends import Backend

_SETTING = "model_body"


class Outgoing(NamedTuple):
    method: str
    path: str
    query: str
    headers: list[tuple[str, str]]
    key_headers: Sequence[str]  # those in which the client sent its own key
    body: bytes | None = None


class Reply:
    def __init__(self, response: aiohttp.ClientResponse, seconds: float, limit: int) -> None:
        self.status, self.media_type = response.status, response.content_type
        self.headers = list(response.headers.items())
        self._response, self._seconds, self._limit = response, seconds, limit

    async def body(self) -> bytes:
        with replying(self._seconds, reached=True):
            return await read(self._response, self._limit, _SETTING)

    def events(self) -> AsyncIterator[sse.Event]:
        return sse.events(self._chunks(), self._limit, _SETTING)

    async def _chunks(self) -> AsyncIterator[bytes]:
        while True:
            with replying(self._seconds, reached=True):
                chunk = await self._response.content.readany()
            if not chunk:
                return
            yield chunk


@asynccontextmanager
async def send(session: aiohttp.ClientSession, backend: Backend, request: Outgoing, limit: int) -> AsyncIterator[Reply]:
    own = {name.lower(): value for name, value in backend.headers.items()} | _keyed(backend, request.key_headers)
    if request.body is not None:
        own["content-type"] = "application/json"
    headers = [*(one for one in request.headers if one[0] not in own), *own.items()]
    timeout = aiohttp.ClientTimeout(connect=connecting(backend.timeout), sock_read=backend.timeout)
    with replying(backend.timeout):
        response = await session.request(
            request.method,
            _url(str(backend.url), request),
            data=request.body,
            headers=headers,
            timeout=timeout,
            allow_redirects=False,
        )
    try:
        if 300 <= response.status < 400:
            raise NoReplyError(f"its URL redirects (status {response.status})", reached=False)
        yield Reply(response, backend.timeout, limit)
    finally:
        # A connection whose reply is unfinished is closed, which also stops the model.
        response.release()


def _keyed(backend: Backend, used: Sequence[str]) -> dict[str, str]:
    if not backend.key:
        return {}
    names = [name for name in used if backend.kind == "anthropic" or name != "x-api-key"] or ["authorization"]
    return {name: f"Bearer {backend.key}" if name == "authorization" else backend.key for name in names}


def _url(base: str, request: Outgoing) -> URL:
    url = URL(base)
    # A base that ends in /v1 is as common as a client that adds it.
    path = request.path.removeprefix("v1/") if url.raw_path.rstrip("/").endswith("/v1") else request.path
    query = "&".join(filter(None, (url.raw_query_string, request.query)))
    joined = url.with_path(f"{url.raw_path.rstrip('/')}/{path}", encoded=True)
    return URL(f"{joined}?{query}", encoded=True) if query else joined
