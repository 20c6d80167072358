"""What the earlier turns of a conversation leave to the next."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from oxcart.core.events import RunStarted
from oxcart.core.guidance import Situation
from oxcart.core.messages import Message, Question, ToolResult


@dataclass(frozen=True)
class Past:
    messages: tuple[Message, ...] = ()
    view: tuple[Message, ...] = ()
    """What the model could see of them at the end."""
    versions: Mapping[str, str] = field(default_factory=dict)
    """Of each file, as it was last read."""
    started: RunStarted | None = None
    situation: Situation | None = None
    """This and `started` are the latest turn's."""


def outdated(message: Message, changed: Collection[str]) -> Message:
    """What came from a file that has since changed backs no figure, and cannot be read again."""
    if isinstance(message, Question) and any(f"[{path}]" in message.evidence for path in changed):
        return replace(message, evidence="")
    if isinstance(message, ToolResult) and any(source.path in changed for source in message.sources):
        return ToolResult(message.call, "(Out of date: its file has changed.)", handle=message.handle)
    return message
