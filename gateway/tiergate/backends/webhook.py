"""One POST, signed as a Standard Webhook. It is never retried or redirected here."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

import aiohttp
from standardwebhooks import Webhook

_CONNECT_SECONDS = 10


class Receiver(NamedTuple):
    url: str
    secret: str


class NoReplyError(Exception):
    """Its text never quotes the URL, which may hold a credential."""

    def __init__(self, cause: str, *, reached: bool, silent: bool = False) -> None:
        super().__init__(cause)
        self.reached, self.silent = reached, silent


def new_session() -> aiohttp.ClientSession:
    # A connection that the other side closes just as it is reused would turn a step into an unknown outcome,
    # so idle ones are dropped sooner than common servers drop them.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=1)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())


async def post(
    session: aiohttp.ClientSession, receiver: Receiver, message_id: str, body: bytes, seconds: float, limit: int = 0
) -> bytes:
    """The body of a 2xx reply, of at most `limit` bytes. With no limit, it is not read."""
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "Idempotency-Key": message_id,
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(receiver.secret).sign(message_id, now, body.decode()),
    }
    timeout = aiohttp.ClientTimeout(total=seconds, connect=connecting(seconds))
    with replying(seconds):
        async with session.post(
            receiver.url, data=body, headers=headers, timeout=timeout, allow_redirects=False
        ) as reply:
            if not 200 <= reply.status < 300:
                raise NoReplyError(f"it answered with status {reply.status}", reached=True)
            return await read(reply, limit) if limit else b""


def connecting(seconds: float) -> float:
    return min(_CONNECT_SECONDS, seconds / 2)


@contextmanager
def replying(seconds: float, *, reached: bool = False) -> Iterator[None]:
    """Turns whatever goes wrong with a request into a `NoReplyError`. `reached`: an earlier request got through."""
    try:
        yield
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
        raise NoReplyError(f"no connection could be made ({type(error).__name__})", reached=reached) from None
    except TimeoutError:
        raise NoReplyError(f"it did not answer within {seconds:g} s", reached=True, silent=True) from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise NoReplyError(f"its reply was lost ({type(error).__name__})", reached=True) from None


async def read(reply: aiohttp.ClientResponse, limit: int, setting: str = "body") -> bytes:
    body = bytearray()
    async for chunk in reply.content.iter_any():
        body += chunk
        if len(body) > limit:
            raise too_long(limit, setting)
    return bytes(body)


def too_long(limit: int, setting: str = "body") -> NoReplyError:
    return NoReplyError(f"its reply is over {limit} bytes (limits.{setting})", reached=True)
