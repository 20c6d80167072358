"""A model behind a chat-completions API: the reduced case, in which the server renders the prompt."""

import json
import re
import time
from collections.abc import Callable, Generator, Sequence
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
from oxcart.models.engines.replies import ReplyReader, is_looping
from oxcart.models.engines.servers import ModelServer

_OPTIONAL = (
    "chat_template_kwargs reasoning_effort parallel_tool_calls stream_options response_format temperature"
    " top_p max_tokens tool_choice stop"
).split()
"""What a request can do without, if a server refuses it by name."""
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
        self._native_writer = f"native/{name}"
        self._refused: set[str] = set()
        self._gauge = Gauge(name, server, window, prompting.context_budget)

    @property
    def window(self) -> int:
        return self._gauge.window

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
            body = self._gauge.fitted(self._body(request, think=think))
            reader = ReplyReader(request, self._dialect)
            try:
                with self._engine.slot() if self._engine else nullcontext() as slot:
                    if self._engine and slot:
                        yield from self._engine.load_chat_prefix(slot, body)
                        body["id_slot"] = slot.number
                    stream = yield from self._receive(body, reader, think=think)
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
        yield from self._gauge.learn_from_reply(body, usage.prompt_tokens)
        # A server that does not parse its model's calls leaves them in the text.
        reply = stream.with_calls(request.preamble.tools) if stream.calls else reader.parse(stream.text)
        if reply == Reply() and stream.thought:  # a call sometimes lands in the thinking
            thought = ReplyReader(request, self._dialect, thinking=True).parse(stream.thought)
            reply = replace(thought, overran=True)
        generated = Generated(
            stream.raw,
            writer=self._native_writer if stream.calls else self._writer,
            attached=tuple(call.attached for call in stream.calls),
            reasoning=stream.reasoning if stream.calls else {},
        )
        reply = replace(reply, cut_off=stream.finish_reason == "length", generated=generated)
        return ModelReplied(reply, usage + abandoned)

    @property
    def _writer(self) -> str:
        """For `Generated.writer`."""
        return f"chat/{self._dialect.name}" if self._dialect else ""

    def _receive(
        self, body: dict[str, Any], reader: ReplyReader, *, think: bool
    ) -> Generator[Live, None, ChatStream]:
        """A stream without a finish reason was given up for thinking too long."""
        stream, client = ChatStream(), self._server.client
        budget = self._prompting.thinking_budget if think else None
        with closing(client.stream(f"{self._server.prefixes[0]}/chat/completions", body)) as chunks:
            for chunk in chunks:
                try:
                    stream.add(chunk)
                except (AttributeError, TypeError):
                    raise EngineError(f"The reply of {client.where} is not a chat completion.") from None
                yield from reader.show(stream.text)
                if is_looping(stream.text) or is_looping(stream.thought):
                    stream.finish_reason = "length"
                    return stream
                if budget and not stream.finish_reason and estimate_tokens(_thought_in(stream)) > budget:
                    return stream
        if stream.finish_reason is None:
            raise client.broke_off()
        if not stream.calls:
            yield from reader.show_rest(reader.parse(stream.text))
        return stream

    def _adapt_to(self, refusal: Refused, body: dict[str, Any]) -> Generator[Live, None, None]:
        """Change what the refusal asks for. Each change is made once, so this ends."""
        is_about_route = "Unexpected endpoint" in refusal.body or (
            refusal.status in (404, 405) and "model" not in refusal.body
        )
        named = [name for name in _OPTIONAL if name in body and re.search(rf"\b{name}\b", refusal.body)]
        if is_about_route and len(self._server.prefixes) > 1:
            del self._server.prefixes[0]
        elif "tools" in body and _NO_NATIVE_TOOLS.search(refusal.body):
            self._dialect = Hermes()
            yield Notice(f"The server takes no tools for {self.name}, so they are described in the prompt.")
        elif named and refusal.status in (400, 422):
            self._refused.add(named[0])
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
