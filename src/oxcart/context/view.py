"""The messages that the model is shown, and compactions of them as the journal keeps them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from oxcart.core.events import Kept
from oxcart.core.messages import Message, ToolResult


@dataclass
class View:
    inherited: tuple[Message, ...] = ()
    """From earlier turns. A compaction copies what it keeps of them, so that it needs no other journal."""
    own: list[Message] = field(default_factory=list)

    @property
    def messages(self) -> tuple[Message, ...]:
        return (*self.inherited, *self.own)

    def parts_of(self, messages: Sequence[Message]) -> tuple[Kept | Message, ...]:
        """The messages as stretches of this view and new ones, so that only changes are journalled."""
        places = {id(message): at for at, message in enumerate(self.own)}
        parts: list[Kept | Message] = []
        for message in messages:
            at = places.get(id(message))
            if at is None:
                parts.append(_as_shown(message))
            elif parts and isinstance(parts[-1], Kept) and parts[-1].stop == at:
                parts[-1] = Kept(parts[-1].start, at + 1)
            else:
                parts.append(Kept(at, at + 1))
        return tuple(parts)

    def made_of(self, parts: Iterable[Kept | Message]) -> "View":
        """The view that `parts_of` described."""
        stretches = (self.own[part.start : part.stop] if isinstance(part, Kept) else [part] for part in parts)
        return View((), [message for stretch in stretches for message in stretch])


def _as_shown(message: Message) -> Message:
    if isinstance(message, ToolResult):
        return replace(message, output=None, sources=(), whole_text="")
    return message
