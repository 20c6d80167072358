"""The agent as the model `oxcart`, for any OpenAI client. A run ends when its client hangs up."""

import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import datetime
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from oxcart.core.errors import InputError
from oxcart.core.events import Basis, Status
from oxcart.core.messages import Message, Question, Reply, Source
from oxcart.core.openai_messages import ChatText
from oxcart.core.text import is_chinese, shorten
from oxcart.files.conversion.exporting import markdown_text
from oxcart.loop.calling import NOBODY_THERE
from oxcart.web.errors import Refusal
from oxcart.web.feed import Feed, Json
from oxcart.web.state import TheServer
from oxcart.web.streaming import EventStream

router = APIRouter(prefix="/v1", tags=["openai"])

MODEL = "oxcart"
_HUNG_UP = 499
_RULE = "\n\n---\n"
_TITLES = (
    ("**May be wrong:** ", "**可能有误**："),
    ("Notes: ", "说明："),
    ("Saved: ", "已保存："),
    ("Sources: ", "来源："),
)


class ModelCard(BaseModel):
    id: str = MODEL
    object: Literal["model"] = "model"
    created: int = int(time.time())
    owned_by: str = MODEL


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[ModelCard] = [ModelCard()]


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(BaseModel):
    """Other fields are ignored."""

    model: str | None = MODEL
    messages: list[ChatText] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: int | None = None
    tool_choice: str | dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None

    def as_turn(self) -> tuple[str, list[Message], str | None]:
        """The question, the messages before it, and the instructions."""
        if self.response_format and self.response_format.get("type") != "text":
            raise InputError("Oxcart answers in text. Leave out response_format.")
        if self.tool_choice not in (None, "auto", "none"):
            raise InputError("Oxcart calls only its own tools. Leave out tool_choice.")
        if self.n not in (None, 1):
            raise InputError("Oxcart gives one answer. Leave out n.")
        instructions = "\n".join(each.text() for each in self.messages if each.instructs)
        said = [each for each in self.messages if not each.instructs]
        while said and said[-1].role == "assistant" and not said[-1].text():
            said.pop()  # some clients hold the answer's place
        if not said or said[-1].role != "user":
            raise InputError("The last message must be the user's.")
        history = [_as_history(each) for each in said[:-1] if each.text()]
        return said[-1].text(), history, instructions or None


def _as_history(message: ChatText) -> Message:
    """Another model's tool is not the agent's to call, so only what it returned is told."""
    if message.role == "assistant":
        return Reply(_without_footer(message.text()))
    return Question(message.text() if message.role == "user" else f"A tool returned: {message.text()}")


class AssistantMessage(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str


class CompletionChoice(BaseModel):
    index: int = 0
    message: AssistantMessage
    finish_reason: Literal["stop", "length"]


class TokenUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: dict[str, int]


class AnswerDetails(BaseModel):
    run_id: str
    status: Status
    answer: str
    sources: list[Source]
    unverified: list[str]
    basis: Basis | None
    doubts: list[str]
    notes: list[str]
    files: list[str]


class ChatCompletion(BaseModel):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str = MODEL
    choices: list[CompletionChoice]
    usage: TokenUsage
    oxcart: AnswerDetails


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
        return EventStream(_chunks_of(feed, while_connected(), with_usage=wants_usage), at_the_end=stop)
    try:
        async for _ in while_connected():
            pass
        return _completion_of(feed) if feed.is_over else Response(status_code=_HUNG_UP)
    finally:
        stop()


def _check_model(name: str) -> None:
    if name != MODEL:
        raise Refusal(404, f"There is no model {shorten(name)!r}. Ask for {MODEL!r}.", "model_not_found")


def _completion_of(feed: Feed) -> ChatCompletion:
    """Of a run that is over."""
    if feed.status not in (Status.SUCCESS, Status.MAX_STEPS, Status.ANSWER_CUT_OFF):
        if feed.status == Status.CONTEXT_OVERFLOW:
            raise Refusal(400, feed.error or "", "context_length_exceeded")
        raise Refusal(502, feed.error or "The run was stopped.", feed.status)
    result = feed.records[-1]["result"]
    read, written, cached = (result["usage"][f"{kind}_tokens"] for kind in ("prompt", "completion", "cached"))
    reason: Literal["stop", "length"] = "stop" if feed.status == Status.SUCCESS else "length"
    details = AnswerDetails.model_validate(result)
    answer = AssistantMessage(content=details.answer + _footer(details, feed.prompt))
    return ChatCompletion(
        **_identity(feed),
        choices=[CompletionChoice(message=answer, finish_reason=reason)],
        usage=TokenUsage(
            prompt_tokens=read,
            completion_tokens=written,
            total_tokens=read + written,
            prompt_tokens_details={"cached_tokens": cached},
        ),
        oxcart=details,
    )


def _footer(details: AnswerDetails, question: str) -> str:
    """Most clients show nothing but the content."""
    parts = (details.doubts, details.notes, details.files, list(map(str, details.sources)))
    lines = [
        f"{title[is_chinese(question)]}{markdown_text('; '.join(each))}"
        for title, each in zip(_TITLES, parts, strict=True)
        if each
    ]
    return _RULE + "\n\n".join(lines) if lines else ""


def _without_footer(content: str) -> str:
    """A client sends earlier answers back, and a model would copy their form."""
    answer, rule, footer = content.rpartition(_RULE)
    return answer if rule and footer.startswith(sum(_TITLES, ())) else content


async def _chunks_of(
    feed: Feed, events: AsyncGenerator[Json | None, None], *, with_usage: bool
) -> AsyncGenerator[Json | str | None, None]:
    """A chunk cannot be taken back, but a draft may be dropped. So drafts and steps stream as reasoning."""
    head = _identity(feed) | {"object": "chat.completion.chunk", "model": MODEL}

    def chunk(finish_reason: str | None = None, **delta: str) -> Json:
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk(role="assistant", content="")
    async with aclosing(events):
        async for event in events:
            yield chunk(reasoning_content=text) if event and (text := _aloud(event)) else None
    try:
        whole = _completion_of(feed)
    except Refusal as refusal:
        yield refusal.body.model_dump()
        return
    yield chunk(content=whole.choices[0].message.content)
    yield chunk(whole.choices[0].finish_reason) | {"oxcart": whole.oxcart.model_dump(mode="json")}
    if with_usage:
        yield head | {"choices": [], "usage": whole.usage.model_dump()}
    yield "[DONE]"


def _identity(feed: Feed) -> Json:
    return {
        "id": f"chatcmpl-{feed.run_id}",
        "created": int(datetime.fromisoformat(feed.asked_at).timestamp()),
    }


def _aloud(event: Json) -> str:
    match event:
        case {"type": "text_delta", "text": str(text)}:
            return text
        case {"type": "tool_started", "call": call}:
            return f"\n{call['name']}({shorten(json.dumps(call['args'], ensure_ascii=False), 300)})\n"
        case {"type": "tool_finished", "result": result}:
            return f"→ {shorten(result['text'], 300)}\n\n"
        case {"type": "attempt_dropped" | "hint_given"}:
            return "\n\n"
    return ""
