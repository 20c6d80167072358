"""What is done about a reply that cannot be read, or that goes in circles."""

from dataclasses import dataclass, replace
from itertools import count

from oxcart.context.state import RunState
from oxcart.core.errors import ErrorCode
from oxcart.core.events import HintGiven, ModelReplied, Status
from oxcart.core.messages import Reply, ToolCall, ToolResult
from oxcart.core.prompting import PromptSettings
from oxcart.tools.toolbox import Toolbox

_LONGEST_CYCLE = 3
RETRIES = 2
LAST_CHANCE = "No more tool calls are possible. Answer now from what you have, and say what is still unknown."


def vetted(replied: ModelReplied, state: RunState, *, parallel: bool) -> ModelReplied:
    """The reply with unique call ids, or with the problem that keeps it from being used."""
    reply = replied.reply
    if state.awaiting == "format" and reply.generated and (reply.calls or reply.problem):
        reply = replace(reply, text=reply.generated.text, calls=(), problem=None)
    elif reply.cut_off and (reply.calls or not reply.text or reply.problem):
        reply = replace(
            reply, calls=(), problem="The reply was cut off, so nothing was run. Keep it shorter."
        )
    elif not (reply.text or reply.calls or reply.problem):
        reply = replace(reply, problem="The reply was empty. Call a tool, or answer.")
    if len(reply.calls) > 1 and not parallel:
        reply = replace(reply, calls=reply.calls[:1], overran=True)
    # Nine letters and digits, which is all that Mistral's servers accept.
    fresh = (f"call{number:05}" for number in count(len(state.call_ids) + 1))
    calls: list[ToolCall] = []
    for call in reply.calls:
        while not call.id or call.id in state.call_ids or any(call.id == each.id for each in calls):
            call = replace(call, id=next(fresh))
        calls.append(call)
    return replace(replied, reply=replace(reply, calls=tuple(calls)))


def may_correct(state: RunState, prompting: PromptSettings) -> bool:
    return prompting.uses("guards") and not state.last_chance and state.awaiting != "format"


def correction(state: RunState, prompting: PromptSettings) -> HintGiven | None:
    """What the model is told about a reply that cannot be read, or that goes in circles."""
    reply = state.reply
    if reply is None or not may_correct(state, prompting):
        return None
    if reply.problem:
        if state.unreadable_in_a_row <= RETRIES:
            return HintGiven(reply.problem)
        return HintGiven(LAST_CHANCE, last_chance=Status.UNREADABLE_REPLY)
    if reply.calls and not state.pending_calls and sum(each.was_caught for each in _rounds(state)) > 1:
        return HintGiven(LAST_CHANCE, last_chance=Status.REPEATED_CALLS)
    return None


def is_repeat(state: RunState, toolbox: Toolbox) -> bool:
    """Whether the latest calls complete a cycle for the second time, with nothing new learnt in it."""
    if not state.pending_calls or any(toolbox.policy(call).repeatable for call in state.pending_calls):
        return False
    rounds = _rounds(state)
    if len(rounds) > 1 and ErrorCode.INTERRUPTED in rounds[1].errors:
        return False
    for length in range(1, len(rounds) // 2 + 1):
        # Each round with the one a cycle before it. The first is the latest, which has no results yet.
        pairs = list(zip(rounds, rounds[length:], strict=False))
        same_calls = all(a.has_calls_of(b) for a, b in pairs[:length])
        if same_calls and all(a.has_results_of(b) for a, b in pairs[1 : length + 1] if a.has_calls_of(b)):
            return True
    return False


@dataclass(frozen=True)
class _Round:
    calls: list[tuple[str, dict[str, object]]]
    texts: set[str]
    errors: set[ErrorCode]

    def has_calls_of(self, other: "_Round") -> bool:
        return len(self.calls) == len(other.calls) and all(call in other.calls for call in self.calls)

    def has_results_of(self, other: "_Round") -> bool:
        return self.was_caught or other.was_caught or self.texts == other.texts

    @property
    def was_caught(self) -> bool:
        """Whether a call was refused as a repeat."""
        return ErrorCode.REPEATED_CALL in self.errors


def _rounds(state: RunState) -> list[_Round]:
    """The last few replies with calls, each with its results, the latest first."""
    rounds: list[_Round] = []
    results: list[ToolResult] = []
    for message in reversed(state.turn):
        if isinstance(message, ToolResult):
            results.append(message)
        elif isinstance(message, Reply) and message.calls:
            calls = [(call.name, call.args) for call in message.calls]
            errors = {each.error.code for each in results if each.error}
            rounds.append(_Round(calls, {each.text for each in results}, errors))
            results = []
            if len(rounds) == 2 * _LONGEST_CYCLE:
                break
    return rounds
