"""Server-sent events."""

import json
import operator
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from dataclasses import fields
from functools import reduce
from typing import Annotated, Any, Literal

import pydantic
from pydantic import ConfigDict, create_model
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from oxcart.core.events import Progress, TextDelta
from oxcart.core.journal.codec import TYPES
from oxcart.web.feed import Json


def _model(name: str, kind: Any, **more: Any) -> Any:
    members: dict[str, Any] = {"type": (Literal[name], ...), **more}
    members |= {each.name: (each.type, ...) for each in fields(kind)} if kind else {}
    title = f"{name.title().replace('_', '')}Event"
    return create_model(title, **members)


_MODELS = [
    *(_model(name, kind, at=(str, ...)) for name, kind in TYPES.items()),
    _model("text_delta", TextDelta),
    _model("progress", Progress),
    _model("end", None, status=(str, ...), error=(str | None, ...)),
]
_EVENT: Any = reduce(operator.or_, _MODELS)

# In that mode the schema says that `data` is a text, and what JSON it holds.
SentEvent = create_model(
    "SentEvent",
    data=(Annotated[_EVENT, pydantic.Json], ...),
    __config__=ConfigDict(json_schema_mode_override="validation"),
)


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
