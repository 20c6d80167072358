"""Server-sent events."""

import json
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from oxcart.web.feed import Json

_KEEP_ALIVE_SECONDS = 5


class EventStream(StreamingResponse):
    """A `None` among the events is a pause. `at_the_end` is called however the stream ends."""

    media_type = "text/event-stream"

    def __init__(
        self, events: AsyncGenerator[Json | str | None, None], at_the_end: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(_written(events))
        self._events = events
        self._at_the_end = at_the_end

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with aclosing(self._events):
                await super().__call__(scope, receive, send)
        finally:
            self._at_the_end()


async def _written(events: AsyncIterator[Json | str | None]) -> AsyncIterator[bytes]:
    last = time.monotonic()
    async for event in events:
        if event is not None:
            # Escaped to ASCII, since some clients split lines at U+2028.
            data = event if isinstance(event, str) else json.dumps(event)
            yield f"data: {data}\n\n".encode()
        elif time.monotonic() - last > _KEEP_ALIVE_SECONDS:
            yield b": waiting\n\n"
        else:
            continue
        last = time.monotonic()
