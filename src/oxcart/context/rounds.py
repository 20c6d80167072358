"""Taking messages out so that the task stays, and no call is parted from its result."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from oxcart.context.excerpts import how_to_read, short_part, without_remarks
from oxcart.context.services import count_tokens
from oxcart.core.messages import Message, Question, Reply, ToolResult
from oxcart.core.text import clip_to_tokens

_SHORTEST_RESULT = 20


def task_in(messages: Sequence[Message]) -> Question | None:
    return next((message for message in reversed(messages) if isinstance(message, Question)), None)


def round_starts(messages: Sequence[Message]) -> list[int]:
    """Where each round starts: a question, or a reply with its results and hints. None is ever split."""
    return [at for at, message in enumerate(messages) if isinstance(message, Question | Reply)]


def split(messages: Sequence[Message], recent_tokens: int) -> tuple[Sequence[Message], Sequence[Message]]:
    """The old rounds, and the latest ones: as many as fit, and at least one."""
    starts = round_starts(messages) or [0]
    fitting = bisect_left(starts[:-1], True, key=lambda at: count_tokens(messages[at:]) <= recent_tokens)
    return messages[: starts[fitting]], messages[starts[fitting] :]


def from_round(messages: Sequence[Message], start: int) -> list[Message]:
    """The messages from there on, after the question that they answer."""
    question = task_in(messages[: start + 1])
    return [*([question] if question and question is not messages[start] else []), *messages[start:]]


def fitted(messages: Sequence[Message], budget_tokens: int) -> Sequence[Message]:
    """Drop the oldest rounds until the rest fit. If that is not enough, cut the latest results."""
    starts = round_starts(messages)
    if not starts or count_tokens(messages) <= budget_tokens:
        return messages
    notes = [each for each in messages[: starts[0]] if each.kind == "notes"]

    def kept_from(start: int) -> list[Message]:
        return [*notes, *from_round(messages, start)]

    first = bisect_left(starts[:-1], True, key=lambda at: count_tokens(kept_from(at)) <= budget_tokens)
    kept = _with_results_cut(kept_from(starts[first]), budget_tokens)
    if count_tokens(kept) <= budget_tokens:
        return kept
    bare = [each for each in from_round(messages, starts[-1]) if each.kind != "reminder"]
    return _with_results_cut(bare, budget_tokens)


def _with_results_cut(messages: Sequence[Message], budget_tokens: int) -> Sequence[Message]:
    if count_tokens(messages) <= budget_tokens:
        return messages
    task = task_in(messages) or Question("")

    def cut_to(length: int) -> list[Message]:
        return [_cut(each, task.text, length) if isinstance(each, ToolResult) else each for each in messages]

    lengths = range(max(budget_tokens, _SHORTEST_RESULT), _SHORTEST_RESULT, -_SHORTEST_RESULT)
    at = bisect_left(lengths, True, key=lambda length: count_tokens(cut_to(length)) <= budget_tokens)
    return cut_to(lengths[at] if at < len(lengths) else _SHORTEST_RESULT)


def _cut(result: ToolResult, task: str, length: int) -> ToolResult:
    """A result with a handle may be an excerpt with its matches at the end, so it is excerpted anew."""
    part = clip_to_tokens(result.text, length)
    if result.handle and len(part) < len(result.text):
        part = short_part(without_remarks(result.text), task, length)
    text = f"{part}\n(Cut here for lack of room.{how_to_read(result)})"
    return replace(result, text=text) if len(text) < len(result.text) else result


def unpaired_call(messages: Sequence[Message]) -> str | None:
    """The name of a tool whose call or result stands alone, which servers refuse."""
    waiting: dict[str, str] = {}
    for message in messages:
        if isinstance(message, ToolResult):
            if waiting.pop(message.call.id, None) is None:
                return message.call.name
        elif waiting:
            break
        elif isinstance(message, Reply):
            waiting = {call.id: call.name for call in message.calls}
    return next(iter(waiting.values()), None)
