"""A model behind a chat-completions API: the reduced case, in which the server renders the prompt."""

import json
import math
import re
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any

from oxcart.core.errors import ContextOverflow, EngineError
from oxcart.core.events import Live, ModelReplied, Notice
from oxcart.core.messages import Generated, Message, Reply, Usage
from oxcart.core.model import Preamble, Request
from oxcart.core.prompting import PromptSettings
from oxcart.core.text import estimate_tokens
from oxcart.models.dialects.base import Dialect
from oxcart.models.dialects.tagged import Hermes
from oxcart.models.engines.chat_gauge import Gauge
from oxcart.models.engines.chat_messages import ChatStream, in_dialect, with_native_calls
from oxcart.models.engines.embedded import EmbeddedEngine
from oxcart.models.engines.http import Refused
from oxcart.models.engines.replies import VisibleText, is_looping, reader_for
from oxcart.models.engines.servers import ModelServer

_OPTIONAL = (
    "chat_template_kwargs reasoning_effort parallel_tool_calls stream_options response_format temperature"
    " top_p max_tokens tool_choice stop"
).split()
"""What a request can do without, if a server refuses it by name."""
_ASSUMED_WINDOW, _OLLAMAS_WINDOW = 16384, 4096
_FAR_OVER = 1.5
"""Times the window. Sizes are estimates, so a nearer case is left to the server."""
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens")
_NO_NATIVE_TOOLS = re.compile(r"(?i)not support tools|enable-auto-tool-choice|tools param requires")


class ChatModel:
    def __init__(
        self,
        name: str,
        server: ModelServer,
        dialect: Dialect | None,
        prompting: PromptSettings,
        window: int | None,
        close: Callable[[], None],
        engine: EmbeddedEngine | None = None,
    ) -> None:
        """Without a dialect, the server is given the tools and parses the calls."""
        self.name = name
        self.close = close
        self._server = server
        self._engine = engine
        self._dialect = dialect or (None if server.template_takes_tools else Hermes())
        self._prompting = prompting
        self._refused: set[str] = set()
        guess = _OLLAMAS_WINDOW if server.kind == "ollama" else prompting.context_budget or _ASSUMED_WINDOW
        self._gauge = Gauge(server.kind, window, guess)
        self._ask_for_the_window()

    @property
    def window(self) -> int:
        return min(self._gauge.window, self._prompting.context_budget or self._gauge.window)

    def measure(self, preamble: Preamble, messages: Sequence[Message]) -> int:
        return self._gauge.size_of(self._body(Request(preamble, tuple(messages)), think=False))

    def prompt_text(self, preamble: Preamble, messages: Sequence[Message]) -> str:
        body = self._body(Request(preamble, tuple(messages)), think=False)
        shown = {key: body[key] for key in ("tools", "messages") if key in body}
        return json.dumps(shown, ensure_ascii=False, indent=2)

    def reply(self, request: Request) -> Generator[Live, None, ModelReplied]:
        started = time.perf_counter()
        think, abandoned = bool(self._prompting.thinking), Usage()
        while True:
            body = self._within_budget(self._body(request, think=think))
            try:
                with self._engine.slot() if self._engine else nullcontext() as slot:
                    if self._engine and slot:
                        yield from self._engine.load_chat_prefix(slot, body)
                        body["id_slot"] = slot.number
                    stream = yield from self._receive(body, request, think=think)
            except ContextOverflow as overflow:
                self._gauge.learn_from_refusal(str(overflow))
                raise
            except Refused as refusal:
                yield from self._adapt_to(refusal, body)
                continue
            if stream.finish_reason:
                break
            # No two servers take a thinking budget in the same way, so `_receive` enforces it.
            yield Notice("The thinking went over its budget, so this reply was asked for again without it.")
            think = False
            abandoned = Usage(1, completion_tokens=estimate_tokens(stream.thought + stream.text))
        usage = stream.usage(time.perf_counter() - started)
        self._ask_for_the_window()
        yield from self._learn_from(body, usage.prompt_tokens)
        tools = request.preamble.tools
        reader = reader_for(request, self._dialect)
        # A server that does not parse its model's calls leaves them in the text.
        reply = stream.with_calls(tools) if stream.calls else reader.parse(stream.text, tools)
        if reply == Reply() and stream.thought:  # a call sometimes lands in the thinking
            reply = replace(reader.parse(stream.thought, tools, thinking=True), overran=True)
        generated = Generated(
            stream.raw,
            writer=self._native_writer if stream.calls else self._writer,
            attached=tuple(call.attached for call in stream.calls),
            reasoning=stream.reasoning if stream.calls else {},
        )
        reply = replace(reply, cut_off=stream.finish_reason == "length", generated=generated)
        return ModelReplied(reply, usage + abandoned)

    def _ask_for_the_window(self) -> None:
        """Each time, since another client may have had the model loaded with another."""
        if window := self._server.loaded_window(self.name):
            self._gauge.window, self._gauge.is_window_known = window, True

    def _within_budget(self, body: dict[str, Any]) -> dict[str, Any]:
        if sample := self._gauge.text_to_count(body):
            self._gauge.learn_from_sample(sample, self._server.count(self.name, sample))
        budget, size = self._prompting.context_budget, self._gauge.size_of(body)
        if budget and size > budget:
            raise ContextOverflow(
                f"The prompt (about {size:,} tokens) is over the context budget ({budget:,})."
                " Shorten it, or raise the budget."
            )
        # Ollama refuses nothing: it drops the first messages in silence.
        is_over_ollamas = self._server.kind == "ollama" and size > self.window
        if size > self.window * (
            1 if is_over_ollamas else _FAR_OVER if self._gauge.is_window_known else math.inf
        ):
            raise ContextOverflow(
                f"The prompt (about {size:,} tokens) does not fit the model's window ({self.window:,})."
                f" Shorten it{', or raise OLLAMA_CONTEXT_LENGTH' * is_over_ollamas}."
            )
        if (room := self.window - size) <= 0:
            return body
        return body | {name: min(body[name], room) for name in _REPLY_LIMITS if name in body}

    def _learn_from(self, body: dict[str, Any], read: int) -> Iterator[Notice]:
        if not self._gauge.was_cut(body, read):
            self._gauge.learn_from_count(body, read)
            return
        self._gauge.learn_from_cut(read)
        yield Notice(
            f"The server read only {read:,} tokens of a longer prompt, so the rest was"
            " probably cut and the answer may be wrong. For Ollama, raise OLLAMA_CONTEXT_LENGTH."
        )

    @property
    def _writer(self) -> str:
        """For `Generated.writer`."""
        return f"chat/{self._dialect.name}" if self._dialect else ""

    @property
    def _native_writer(self) -> str:
        return f"native/{self.name}"

    def _receive(
        self, body: dict[str, Any], request: Request, *, think: bool
    ) -> Generator[Live, None, ChatStream]:
        """A stream without a finish reason was given up for thinking too long."""
        stream, shown = ChatStream(), VisibleText(request, self._dialect, thinking=False)
        budget = self._prompting.thinking_budget if think else None
        path = f"{self._server.prefixes[0]}/chat/completions"
        with closing(self._server.client.stream(path, body)) as chunks:
            for chunk in chunks:
                try:
                    stream.add(chunk)
                except (AttributeError, TypeError):
                    raise EngineError(
                        f"The reply of {self._server.client.where} is not a chat completion."
                    ) from None
                yield from shown.up_to(stream.text)
                if is_looping(stream.text) or is_looping(stream.thought):
                    stream.finish_reason = "length"
                    return stream
                if budget and not stream.finish_reason and estimate_tokens(_thought_in(stream)) > budget:
                    return stream
        if stream.finish_reason is None:
            raise self._server.client.broke_off()
        if not stream.calls:
            yield from shown.rest_of(
                reader_for(request, self._dialect).parse(stream.text, request.preamble.tools)
            )
        return stream

    def _adapt_to(self, refusal: Refused, body: dict[str, Any]) -> Generator[Live, None, None]:
        """Change what the refusal asks for. Each change is made once, so this ends."""
        is_about_route = "Unexpected endpoint" in refusal.body or (
            refusal.status in (404, 405) and "model" not in refusal.body
        )
        named = next(
            (name for name in _OPTIONAL if name in body and re.search(rf"\b{name}\b", refusal.body)), None
        )
        if is_about_route and len(self._server.prefixes) > 1:
            del self._server.prefixes[0]
        elif "tools" in body and _NO_NATIVE_TOOLS.search(refusal.body):
            self._dialect = Hermes()
            yield Notice(f"The server takes no tools for {self.name}, so they are described in the prompt.")
        elif named and refusal.status in (400, 422):
            self._refused.add(named)
        elif "does not support thinking" in refusal.body and "reasoning_effort" in body:
            self._refused.add("reasoning_effort")
        else:
            raise refusal

    def _body(self, request: Request, *, think: bool) -> dict[str, Any]:
        dialect, prompting = self._dialect, self._prompting
        body: dict[str, Any] = {
            "model": self.name,
            "messages": in_dialect(request, dialect, self._writer)
            if dialect
            else with_native_calls(request, self._native_writer),
            "temperature": prompting.sampling_for(request).temperature,
            "top_p": prompting.sampling.top_p,
            "stream": True,
            "stream_options": {"include_usage": True},
            **self._thinking_switch(think=think),
        }
        # vLLM counts the limit against the window, and a hosted model needs no guard against babbling.
        if prompting.user_set_reply_tokens or self._server.kind not in ("openai", "vllm"):
            limit = "max_completion_tokens" if self._server.kind == "openai" else "max_tokens"
            body[limit] = request.most_tokens or prompting.reply_tokens
        if dialect and dialect.stop:
            body["stop"] = list(dialect.stop)
        if request.preamble.tools and not dialect:
            body["tools"] = [tool.to_openai() for tool in request.preamble.tools]
            body["parallel_tool_calls"] = request.parallel
            body["tool_choice"] = "auto" if request.offers else "none"
        if request.form and request.form.schema:
            schema = {"name": "answer", "schema": request.form.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {name: value for name, value in body.items() if name not in self._refused}

    def _thinking_switch(self, *, think: bool) -> dict[str, Any]:
        """It is sent even when off, since some models think unless told not to."""
        kind = self._server.kind
        goes_by_effort = kind in ("ollama", "lm-studio")
        if kind in ("llama-server", "vllm") or (not goes_by_effort and re.search("(?i)qwen|glm", self.name)):
            return {"chat_template_kwargs": {"enable_thinking": think}}
        if think or goes_by_effort:
            return {"reasoning_effort": "medium" if think else "none"}
        return {}


def _thought_in(stream: ChatStream) -> str:
    """The thinking so far, if it is still going on."""
    if stream.calls or "</think>" in stream.text:
        return ""
    if stream.text.lstrip().startswith("<think>"):
        return stream.text
    return "" if stream.text else stream.thought
