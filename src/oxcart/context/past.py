"""What the earlier turns of a conversation leave to the next."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from oxcart.context.notes import as_messages
from oxcart.core.events import RunStarted
from oxcart.core.guidance import Situation
from oxcart.core.messages import Finding, Hint, Message, Question, ToolResult


@dataclass(frozen=True)
class Past:
    messages: tuple[Message, ...] = ()
    view: tuple[Message, ...] = ()
    """What the model could see of them at the end."""
    versions: Mapping[str, str] = field(default_factory=dict)
    """By path, the version of each file when it was last read."""
    started: RunStarted | None = None
    """How the latest turn started."""
    situation: Situation | None = None
    """What was known in the latest turn that was more than a "Thanks!"."""

    def followed_by(self, messages: tuple[Message, ...]) -> "Past":
        asked = [Situation(each.text) for each in messages if isinstance(each, Question)]
        situation = asked[-1] if asked else self.situation
        return replace(
            self, messages=self.messages + messages, view=self.view + messages, situation=situation
        )


def calls_that_read(paths: Collection[str], messages: Iterable[Message]) -> set[str]:
    results = (each for each in messages if isinstance(each, ToolResult))
    return {each.call.id for each in results if any(source.path in paths for source in each.sources)}


def without_outdated(
    messages: Iterable[Message], paths: Collection[str], call_ids: Collection[str]
) -> Iterator[Message]:
    """What came from a file that has since changed is not shown, quoted or read again, and backs nothing."""
    for message in messages:
        if isinstance(message, Question) and any(f"[{path}]" in message.evidence for path in paths):
            yield replace(message, evidence="")
        elif isinstance(message, ToolResult) and message.call.id in call_ids:
            yield ToolResult(message.call, "(Out of date: its file has changed.)", handle=message.handle)
        elif isinstance(message, Hint) and message.kind == "notes":
            found = (each for each in message.notes.found if _still_holds(each, paths, call_ids))
            yield from as_messages(replace(message.notes, summary="", found=tuple(found)))
        elif message.kind != "reminder":
            yield message


def _still_holds(finding: Finding, paths: Collection[str], call_ids: Collection[str]) -> bool:
    """The model's answers and summaries do not say what they rest on, so they go with any change."""
    if finding.call_id:
        return finding.call_id not in call_ids
    return bool(finding.origin) and finding.origin not in paths
