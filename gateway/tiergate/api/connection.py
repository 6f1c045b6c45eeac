"""One HTTP connection. Closing it waits for the client to read what is left, so one that never does is cut off."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Each request's `state`. ASGI has no other way to give up on a client.
        self.app_state = {"hang_up": transport.abort}

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self.transport.is_closing():  # then no keep-alive timer is set
            self._watch(None)

    def timeout_keep_alive_handler(self) -> None:
        super().timeout_keep_alive_handler()
        self._watch(None)

    def _watch(self, unsent_before: int | None) -> None:
        if self not in self.connections or not (unsent := self.transport.get_write_buffer_size()):
            return
        if unsent == unsent_before:
            self.transport.abort()
        else:
            self.loop.call_later(self.timeout_keep_alive, self._watch, unsent)
