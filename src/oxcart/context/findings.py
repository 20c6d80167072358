"""The lines of results and evidence that can be quoted, each with where it came from."""

import re
from collections.abc import Iterator, Sequence

from oxcart.context.excerpts import without_remarks
from oxcart.core.messages import Finding, Message, Question, Reply, ToolResult
from oxcart.core.sentences import sentences_in
from oxcart.core.text import shorten

_SHORT_RESULT = 120
_FILE_HEADING = re.compile(r"(?m)^\[(.+\.\w+)\]$")


def findings_in(message: Message) -> list[Finding]:
    if isinstance(message, Question):
        _, *parts = _FILE_HEADING.split(message.evidence)
        by_file = zip(parts[::2], parts[1::2], strict=True)
        return [Finding(line, path) for path, text in by_file for line in sentences_in(text)]
    if not isinstance(message, ToolResult) or message.error:
        return []
    origin = _call_of(message, width=60) + (f", {message.handle}" if message.handle else "")
    return [Finding(line, origin, message.call.id) for line in sentences_in(without_remarks(message.text))]


def outcomes_in(messages: Sequence[Message]) -> Iterator[Finding]:
    """Short results and answers, each with its call or question, without which it means nothing."""
    asked = ""
    for message in messages:
        if isinstance(message, Question):
            asked = shorten(message.text, 100)
        elif isinstance(message, Reply) and not (message.calls or message.problem):
            yield Finding(f"{asked} → {shorten(message.text, 200)}")
        elif isinstance(message, ToolResult) and is_short_result(message):
            yield Finding(f"{_call_of(message, width=160)} → {message.text}", call_id=message.call.id)


def is_short_result(message: Message) -> bool:
    text = message.text
    return isinstance(message, ToolResult) and len(text) <= _SHORT_RESULT and without_remarks(text) == text


def quoted(finding: Finding) -> str:
    """The finding with its label, on one line, so that no part of it can pass for the user's words."""
    label = f"Found in {finding.origin}:" if finding.origin else "Found:"
    return " ".join(f"{label} {finding.text}".split())


def _call_of(result: ToolResult, width: int) -> str:
    args = ", ".join(shorten(str(value), 100) for value in result.call.args.values())
    return f"{result.call.name}({shorten(args, width)})"
