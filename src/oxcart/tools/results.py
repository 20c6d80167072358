"""From what a tool returned or raised to a result that the model can read and the journal can keep."""

import json
from dataclasses import dataclass, field, replace
from traceback import format_exception
from typing import Any

from pydantic_core import to_json

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.messages import Failure, Source, ToolCall, ToolResult, Usage
from oxcart.core.text import well_formed

_NOTES_SHOWN = 6


@dataclass(frozen=True)
class ToolOutput:
    """Return this from a tool to show the model less than the whole value, or to name sources."""

    value: Any
    text: str
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()
    """Guesses and cuts, told to the model and to the user. A value that is a dict gains them as `notes`."""
    files: tuple[str, ...] = ()
    gist: tuple[str, ...] = ()
    """The few values that a result comes down to, if it does. They belong in the answer."""
    usage: Usage = field(default_factory=Usage)
    """If the tool asked a model."""
    unverified: tuple[str, ...] = ()
    """Figures in the text that rest only on a model's word, and so back no answer."""


def failed(call: ToolCall, error: BaseException) -> ToolResult:
    kind, message = type(error).__name__, well_formed(str(error))
    if isinstance(error, ToolError):
        return ToolResult(call, f"Error: {message}", error=Failure(kind, message, error.code))
    failure = Failure(kind, message, ErrorCode.TOOL_FAILED, well_formed("".join(format_exception(error))))
    return ToolResult(call, f"Error: {kind}: {message}", error=failure)


def succeeded(call: ToolCall, returned: Any) -> ToolResult:
    if isinstance(returned, ToolOutput):
        text, value = well_formed(returned.text), _plain(returned.value)
        if isinstance(value, dict):
            value.setdefault("notes", list(returned.notes))
        return ToolResult(
            call,
            text,
            value,
            sources=returned.sources,
            notes=returned.notes,
            files=returned.files,
            gist=returned.gist,
            usage=returned.usage,
            unverified=returned.unverified,
        )
    value = _plain(returned)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return ToolResult(call, text, value, gist=(text,) if type(value) in (int, float) else ())


def _plain(value: Any) -> Any:
    """The value as JSON would give it back, which is how the journal keeps it."""
    if isinstance(value, str):
        return well_formed(value)
    return json.loads(to_json(value, inf_nan_mode="strings", bytes_mode="base64", fallback=str))


def with_notes(result: ToolResult) -> ToolResult:
    """The result with its notes added to its text, as the model is shown it."""
    lines = [result.text or "(empty)", *(f"Note: {note}" for note in result.notes[:_NOTES_SHOWN])]
    if len(result.notes) > _NOTES_SHOWN:
        lines.append(f"Note: {len(result.notes) - _NOTES_SHOWN} more notes are left out here.")
    return replace(result, text="\n".join(lines))


def without_notes(result: ToolResult) -> str:
    """Its text, for where the notes are shown apart."""
    return result.text.partition(f"\nNote: {result.notes[0]}")[0] if result.notes else result.text
