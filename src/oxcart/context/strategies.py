"""Ways to keep the context within its budget.

Each keeps the current task, and every call with its result. The instructions are not among the messages.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

from oxcart.context.excerpts import how_to_read
from oxcart.context.notes import notes_on, reminder
from oxcart.context.rounds import fitted, from_round, round_starts, split, task_in
from oxcart.context.services import count_tokens, summarise
from oxcart.core.errors import InputError
from oxcart.core.messages import Message, Question, ToolResult

# Shares of the room that the task leaves of the budget.
_LATEST_ROUNDS = 1 / 6
_NOTES = 1 / 5
_MASKS_WILL_DO = 3 / 5
"""If masking the old results gets the view down to this, no summary is asked for."""
_MASKS_MUST_DO = 4 / 5
"""The same limit where a summary was asked for and none came."""


@runtime_checkable
class ContextStrategy(Protocol):
    """Decides what the model sees of the messages.

    If it has `excerpts = True`, large results reach it as short parts, and the task is restated now and then.
    """

    def optimize(self, messages: Sequence[Message], budget_tokens: int) -> Sequence[Message]:
        """What the model is to see. If it differs from `messages`, later steps go on from it."""


class KeepAll:
    """Changes nothing. A prompt that does not fit ends the run."""

    def optimize(self, messages: Sequence[Message], budget_tokens: int) -> Sequence[Message]:
        return messages


class TokenBudget:
    """Drops the oldest rounds, as far as the budget demands."""

    def optimize(self, messages: Sequence[Message], budget_tokens: int) -> Sequence[Message]:
        return fitted(messages, budget_tokens)


@dataclass(frozen=True)
class SlidingWindow:
    """Keeps the latest rounds, and fewer if those do not fit. A round is a question, or a reply."""

    rounds: int = 10

    def __post_init__(self) -> None:
        if self.rounds < 1:
            raise InputError(f"rounds is {self.rounds}. It must be at least 1.")

    def optimize(self, messages: Sequence[Message], budget_tokens: int) -> Sequence[Message]:
        starts = round_starts(messages)
        latest = from_round(messages, starts[-self.rounds]) if len(starts) > self.rounds else messages
        return fitted(latest, budget_tokens)


class Summary:
    """At the budget, folds the old rounds into a summary."""

    def optimize(self, messages: Sequence[Message], budget_tokens: int) -> Sequence[Message]:
        return _compacted(messages, budget_tokens, masks_first=False)


class Lean:
    """The default. Any change makes the engine read on from there, so it compacts rarely, and by half."""

    excerpts = True

    def optimize(self, messages: Sequence[Message], budget_tokens: int) -> Sequence[Message]:
        return _compacted(messages, budget_tokens, masks_first=True)


def _compacted(messages: Sequence[Message], budget: int, *, masks_first: bool) -> Sequence[Message]:
    """Mask the old results or, if that is not enough or not wanted, fold the old rounds into notes."""
    task = task_in(messages)
    if task is None or count_tokens(messages) <= budget:
        return messages
    task_size = count_tokens([task])
    room = max(1, budget - task_size)
    as_read, latest = split(messages, int(room * _LATEST_ROUNDS))
    old, recent = ([each for each in part if each.kind != "reminder"] for part in (as_read, latest))
    if all(each.kind == "notes" or each is task for each in old):
        return fitted(messages, budget)
    masked = [each if each is task else _masked(each) for each in old if each.kind != "notes"]
    view = _with_reminder([*notes_on(old, task, int(room * _NOTES), folded=False), *masked, *recent])
    share = (count_tokens(view) - task_size) / room
    if masks_first and share <= _MASKS_WILL_DO:
        return view
    summary = summarise(as_read)  # which the engine has cached
    if not summary and share <= _MASKS_MUST_DO:
        return view
    notes = notes_on(old, task, int(room * _NOTES), summary=summary, folded=True)
    return fitted(_with_reminder([*notes, *from_round([*old, *recent], len(old))]), budget)


def _with_reminder(messages: list[Message]) -> list[Message]:
    return [*messages, *reminder(messages)]


def _masked(message: Message) -> Message:
    if isinstance(message, Question) and message.evidence:
        return replace(message, evidence="")
    if isinstance(message, ToolResult):
        mask = f"(Left out.{how_to_read(message)})"
        return replace(message, text=mask) if len(message.text) > 2 * len(mask) else message
    return message


STRATEGIES: dict[str, ContextStrategy] = {
    "lean": Lean(),
    "none": KeepAll(),
    "sliding_window": SlidingWindow(),
    "token_budget": TokenBudget(),
    "summary": Summary(),
}


def shows_excerpts(strategy: ContextStrategy) -> bool:
    return bool(getattr(strategy, "excerpts", False))


def strategy_of(given: object) -> ContextStrategy:
    found = STRATEGIES.get(given.replace("-", "_")) if isinstance(given, str) else given
    if isinstance(found, type) or not isinstance(found, ContextStrategy):
        raise InputError(
            f"{given!r} is not a context strategy. Choose among {', '.join(STRATEGIES)},"
            " or give an object with optimize(messages, budget_tokens)."
        )
    return found
