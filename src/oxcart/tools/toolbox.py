"""An agent's tools, and the running of one call. Whatever a tool does, the outcome is a result."""

import contextvars
import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from oxcart.core.cancellation import Cancellation, current_cancellation
from oxcart.core.errors import ErrorCode, InputError, ToolError
from oxcart.core.messages import Failure, ToolCall, ToolResult
from oxcart.core.text import clip_to_tokens, well_formed
from oxcart.tools.tool import Tool, ToolOutput

_NOTES_SHOWN = 6


class Toolbox:
    def __init__(self, tools: Iterable[Tool[..., Any]]) -> None:
        self._tools: dict[str, Tool[..., Any]] = {}
        for tool in tools:
            if tool.name in self._tools:
                raise InputError(f"Two tools are called {tool.name}. Rename one with tool(f, name=…).")
            self._tools[tool.name] = tool

    def __iter__(self) -> Iterator[Tool[..., Any]]:
        return iter(self._tools.values())

    def execute(self, call: ToolCall, max_tokens: int | None = None) -> ToolResult:
        started = time.perf_counter()
        try:
            result = _succeeded(call, _interruptibly(lambda: self._named(call.name).invoke(call.args)))
        except (Exception, SystemExit) as error:
            result = failed(call, error)
        return replace(
            _for_model(result, max_tokens), latency_ms=round((time.perf_counter() - started) * 1000, 1)
        )

    def _named(self, name: str) -> Tool[..., Any]:
        if name not in self._tools:
            message = f"There is no tool {name}. The tools are: {', '.join(self._tools) or 'none'}."
            raise ToolError(message, ErrorCode.UNKNOWN_TOOL)
        return self._tools[name]


def failed(call: ToolCall, error: BaseException) -> ToolResult:
    kind, message = type(error).__name__, well_formed(str(error))
    if isinstance(error, ToolError):
        return ToolResult(call, f"Error: {message}", error=Failure(kind, message, error.code))
    return ToolResult(call, f"Error: {kind}: {message}", error=Failure(kind, message, ErrorCode.TOOL_FAILED))


def _succeeded(call: ToolCall, returned: Any) -> ToolResult:
    if isinstance(returned, ToolOutput):
        text, value = well_formed(returned.text), _plain(returned.value)
        if isinstance(value, dict):
            value.setdefault("notes", list(returned.notes))
        return ToolResult(call, text, value, None, returned.sources, returned.notes, returned.files)
    value = _plain(returned)
    return ToolResult(call, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), value)


def _plain(value: Any) -> Any:
    """The value as JSON would give it back, which is how the journal keeps it."""
    if isinstance(value, str):
        return well_formed(value)
    return json.loads(to_json(value, inf_nan_mode="strings", bytes_mode="base64", fallback=str))


def _for_model(result: ToolResult, max_tokens: int | None) -> ToolResult:
    text = result.text if max_tokens is None else clip_to_tokens(result.text, max_tokens)
    notes = result.notes
    if len(text) < len(result.text):
        cut = (
            f"The result of {result.call.name} is cut after {len(text):,} of {len(result.text):,} characters."
        )
        notes = (cut, *notes)
    lines = [text or "(empty)", *(f"Note: {note}" for note in notes[:_NOTES_SHOWN])]
    if len(notes) > _NOTES_SHOWN:
        lines.append(f"Note: {len(notes) - _NOTES_SHOWN} more notes are left out here.")
    return replace(result, text="\n".join(lines), notes=notes)


def _interruptibly(work: Callable[[], Any]) -> Any:
    """Run on another thread, so that Ctrl-C is heard even while a tool is busy outside Python."""
    outcome: Future[Any] = Future()
    own_cancellation = Cancellation()

    def run() -> None:
        own_cancellation.make_current()
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    try:
        while not wait([outcome], timeout=0.05).done:
            current_cancellation().check()
    except BaseException:
        own_cancellation.cancel()
        wait([outcome], timeout=0.3)  # time for a built-in tool to end its child process
        raise
    return outcome.result()
