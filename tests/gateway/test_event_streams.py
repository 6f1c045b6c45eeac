"""Server-sent events, in the pieces that they arrive in."""

import asyncio
from codecs import BOM_UTF8

import pytest

from tiergate.backends import sse

STREAMS = {
    "an empty piece inside a line's end": ([b"data: a\r", b"", b"\ndata: b\n\n"], [b"a\nb"]),
    "a byte order mark": ([BOM_UTF8[:1], BOM_UTF8[1:] + b"data: a\n\n"], [b"a"]),
    "two of them": ([BOM_UTF8 * 2 + b"data: a\ndata: b\n\n"], [b"a\nb"]),
    "one alone on a line": ([b"data: a\n" + BOM_UTF8 + b"\ndata: b\n\n"], [b"a", b"b"]),
}


async def read(pieces):
    async def arriving():
        for piece in pieces:
            yield piece

    return [event async for event in sse.events(arriving(), 100)]


@pytest.mark.parametrize(("pieces", "data"), STREAMS.values(), ids=STREAMS)
def test_a_client_is_sent_the_events_that_the_gateway_read(pieces, data):
    events = asyncio.run(read(pieces))

    assert [event.data for event in events] == data
    assert asyncio.run(read([event.frame() for event in events])) == events
