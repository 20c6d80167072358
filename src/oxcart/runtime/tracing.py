"""A run's events as OpenTelemetry spans, by the GenAI semantic conventions."""

import json
import sys
import time
from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING, Any

from oxcart.core import events
from oxcart.core.events import Event, Progress, RunStarted, Status, TextDelta
from oxcart.core.messages import Reply, ToolCall, Usage
from oxcart.settings import Settings

if TYPE_CHECKING:
    from opentelemetry.trace import Span, SpanKind

Events = Generator[Event, None, None]


def traced(run: Events, started: RunStarted, settings: Settings) -> Events:
    """A program that has set a provider has imported the API, so no other pays for importing it."""
    return _RunSpans(started, settings).follow(run) if "opentelemetry.trace" in sys.modules else run


class _RunSpans:
    def __init__(self, started: RunStarted, settings: Settings) -> None:
        from opentelemetry import trace

        self._trace, self._tracer = trace, trace.get_tracer("oxcart")
        self._with_content = settings.trace_content
        self._model = {"provider.name": "oxcart", "request.model": started.model}
        self._last_prompt = ""
        self._calls: dict[str, Span] = {}
        about = {"agent.name": settings.name, "conversation.id": started.conversation}
        self._run = self._tracer.start_span(
            f"invoke_agent {settings.name}", attributes={"oxcart.run_id": started.run_id}
        )
        content = {"input.messages": _asked(started.prompt)}
        self._set(self._run, {"operation.name": "invoke_agent", **self._model, **about}, content)

    def follow(self, run: Events) -> Events:
        began = time.time_ns()
        try:
            with closing(run):
                while True:
                    # Only while the run works, so that its tools' spans nest and the caller's do not.
                    current = next(iter(self._calls.values())) if len(self._calls) == 1 else self._run
                    with self._trace.use_span(current, record_exception=False, set_status_on_exception=False):
                        if (event := next(run, None)) is None:
                            return
                    self._note(event, began)
                    yield event
                    if not isinstance(event, TextDelta | Progress):
                        began = time.time_ns()
        except BaseException as error:
            self._fail(self._run, type(error).__name__ if isinstance(error, Exception) else Status.CANCELLED)
            raise
        finally:
            for span in (*self._calls.values(), self._run):
                if span.is_recording():
                    span.end()

    def _note(self, event: Event, began: int) -> None:
        match event:
            case events.ModelReplied(reply, usage, prompt) if prompt or usage.model_calls:
                self._last_prompt = prompt.after(self._last_prompt) if prompt else self._last_prompt
                content = {"input.messages": _asked(self._last_prompt), "output.messages": _said(reply)}
                ending = {"response.finish_reasons": [_finish_reason(reply)]}
                self._chat(began, _tokens(usage) | ending, content).end()
            case events.ContextCompacted(usage=usage) if usage.model_calls:
                self._chat(began, _tokens(usage), {}).end()
            case events.ToolStarted(call):
                self._calls[call.id] = self._start_call(call)
            case events.ToolFinished(result):
                call = result.call  # one that was denied never started
                span = self._calls.pop(call.id) if call.id in self._calls else self._start_call(call)
                spent = _tokens(result.usage) if result.usage.model_calls else {}
                self._set(span, spent, {"tool.call.result": result.text})
                if result.error:
                    self._fail(span, result.error.code)
                span.end()
            case events.RunFinished(outcome):
                if outcome.status in (Status.ENGINE_ERROR, Status.CONTEXT_OVERFLOW):
                    self._fail(span := self._chat(began, {}, {}), outcome.status)
                    span.end()
                content = {"output.messages": _said(Reply(outcome.answer))}
                self._set(self._run, _tokens(outcome.usage), content)
                self._run.set_attribute("oxcart.status", outcome.status.value)
                if outcome.status not in (Status.SUCCESS, Status.NEEDS_APPROVAL):
                    self._fail(self._run, outcome.status)
                self._run.end()

    def _chat(self, began: int, attributes: dict[str, Any], content: dict[str, Any]) -> "Span":
        span = self._start("chat", self._model["request.model"], self._trace.SpanKind.CLIENT, began)
        self._set(span, self._model | attributes, content)
        return span

    def _start_call(self, call: ToolCall) -> "Span":
        span = self._start("execute_tool", call.name, self._trace.SpanKind.INTERNAL)
        about = {"tool.name": call.name, "tool.call.id": call.id, "tool.type": "function"}
        self._set(span, about, {"tool.call.arguments": call.args})
        return span

    def _start(self, operation: str, name: str, kind: "SpanKind", at: int | None = None) -> "Span":
        parent, attributes = self._trace.set_span_in_context(self._run), {"gen_ai.operation.name": operation}
        return self._tracer.start_span(f"{operation} {name}", parent, kind, attributes, start_time=at)

    def _set(self, span: "Span", attributes: dict[str, Any], content: dict[str, Any]) -> None:
        if self._with_content:
            attributes = attributes | {
                key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                for key, value in content.items()
            }
        span.set_attributes(
            {f"gen_ai.{key}": value for key, value in attributes.items() if value is not None}
        )

    def _fail(self, span: "Span", kind: str) -> None:
        """Without a message, which may quote the user's text."""
        if span.is_recording():
            span.set_attribute("error.type", str(kind))
            span.set_status(self._trace.StatusCode.ERROR)


def _tokens(usage: Usage) -> dict[str, Any]:
    return {
        "usage.input_tokens": usage.prompt_tokens,
        "usage.cache_read.input_tokens": usage.cached_tokens,
        "usage.output_tokens": usage.completion_tokens,
    }


def _finish_reason(reply: Reply) -> str:
    return "length" if reply.cut_off else "tool_call" if reply.calls else "stop"


def _asked(text: str) -> list[dict[str, Any]]:
    return [{"role": "user", "parts": [{"type": "text", "content": text}]}]


def _said(reply: Reply) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = [{"type": "text", "content": reply.text}] if reply.text else []
    parts += [
        {"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.args}
        for call in reply.calls
    ]
    return [{"role": "assistant", "parts": parts, "finish_reason": _finish_reason(reply)}]
