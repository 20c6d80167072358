"""The agent as the model `oxcart`, for any OpenAI client. A run ends when its client hangs up."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import Response

from oxcart.core.text import shorten
from oxcart.loop.calling import NOBODY_THERE
from oxcart.web.completions import (
    MODEL,
    ChatCompletion,
    CompletionRequest,
    ModelCard,
    ModelList,
    chunks_of,
    completion_of,
)
from oxcart.web.errors import Refusal
from oxcart.web.feed import Json
from oxcart.web.state import TheServer
from oxcart.web.streaming import EventStream

router = APIRouter(prefix="/v1", tags=["openai"])

_HUNG_UP = 499


@router.get("/models")
async def list_models() -> ModelList:
    return ModelList()


@router.get("/models/{name}")
async def read_model(name: str) -> ModelCard:
    _check_model(name)
    return ModelCard()


@router.post(
    "/chat/completions",
    response_model=ChatCompletion,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def complete(body: CompletionRequest, request: Request, server: TheServer) -> Any:
    """The last message is the question. The agent uses its own tools, and its own sampling settings."""
    _check_model(body.model or MODEL)
    question, history, instructions = body.as_turn()
    feed = server.turns.ask(question, history=history, instructions=instructions, refusal=NOBODY_THERE)
    stop = partial(server.turns.stop, feed.run_id)

    async def while_connected() -> AsyncGenerator[Json | None, None]:
        async with aclosing(feed.follow()) as events:
            async for event in events:
                if await request.is_disconnected():
                    return
                yield event

    if body.stream:
        wants_usage = bool(body.stream_options and body.stream_options.include_usage)
        return EventStream(chunks_of(feed, while_connected(), with_usage=wants_usage), at_the_end=stop)
    try:
        async for _ in while_connected():
            pass
        return completion_of(feed) if feed.is_over else Response(status_code=_HUNG_UP)
    finally:
        stop()


def _check_model(name: str) -> None:
    if name != MODEL:
        raise Refusal(404, f"There is no model {shorten(name)!r}. Ask for {MODEL!r}.", "model_not_found")
