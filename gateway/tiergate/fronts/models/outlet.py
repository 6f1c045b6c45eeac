"""The answer to one request. Its status waits for the first thing to send, so that an early error still has its own."""

import asyncio
from collections.abc import Callable

from msgspec.json import encode
from starlette.types import Message, Send

from tiergate.backends.webhook import NoReplyError
from tiergate.fronts import proxy
from tiergate.fronts.models.wire import Json, frame

_STREAM = {"content-type": "text/event-stream; charset=utf-8", "x-accel-buffering": "no"}


class Outlet:
    def __init__(self, send: Send, hang_up: Callable[[], None]) -> None:
        self.status, self.headers = 200, proxy.Headers()
        self.own: dict[str, str] = {}  # headers, which errors carry too
        self.scrub = proxy.Scrubber()
        self.paid = False  # the model has answered
        self.patience: float | None = None
        self.error_event: Callable[[Json], Json] = dict
        self._send, self._hang_up, self._streaming = send, hang_up, False

    async def stream(self, frames: list[bytes], *, last: bool = False) -> None:
        if not self._streaming and (frames or last):
            self._streaming = True
            await self._start(_STREAM)
        if frames or last:
            await self._deliver({"type": "http.response.body", "body": b"".join(frames), "more_body": not last})

    async def keep_alive(self) -> None:
        if self._streaming:
            await self.stream([b": waiting for a reviewer\n\n"])

    async def finish(self, body: bytes) -> None:
        typed = any(name == "content-type" for name, _ in self.headers)
        await self._start({"content-length": str(len(body))} | ({} if typed else {"content-type": "application/json"}))
        await self._deliver({"type": "http.response.body", "body": body})

    async def fail(self, status: int, error: Json) -> None:
        if self._streaming:
            event = self.error_event(error)
            return await self.stream([frame(event, event.get("type", ""))], last=True)
        self.status, self.headers = status, [one for one in self.headers if one[0] != "content-type"]
        return await self.finish(encode(error))

    async def _start(self, more: dict[str, str]) -> None:
        own = self.own | more
        headers = [*(one for one in self.headers if one[0] not in own), *own.items()]
        encoded = [(name.encode(), self.scrub(value.encode(errors="surrogateescape"))) for name, value in headers]
        await self._deliver({"type": "http.response.start", "status": self.status, "headers": encoded})

    async def _deliver(self, message: Message) -> None:
        try:
            async with asyncio.timeout(self.patience):
                await self._send(message)
        except TimeoutError:
            self._hang_up()
            # The server hears of it in the loop's next turn, and until then takes an unfinished reply for a fault.
            await asyncio.sleep(0)
            raise NoReplyError("the client stopped reading it", reached=True) from None
