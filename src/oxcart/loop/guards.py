"""What is done about a reply that cannot be read, or that goes in circles."""

from dataclasses import dataclass, field, replace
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


def correction(state: RunState, prompting: PromptSettings) -> HintGiven | None:
    """What the model is told about a reply that cannot be read, or that goes in circles."""
    reply = state.reply
    if reply is None or state.last_chance or state.awaiting == "format" or not prompting.uses("guards"):
        return None
    if reply.problem:
        if state.unreadable_in_a_row <= RETRIES:
            return HintGiven(reply.problem)
        return HintGiven(LAST_CHANCE, last_chance=Status.UNREADABLE_REPLY)
    if reply.calls and not state.pending_calls and times_caught(state) > 1:
        return HintGiven(LAST_CHANCE, last_chance=Status.REPEATED_CALLS)
    return None


@dataclass
class _Round:
    reply: Reply
    results: list[ToolResult] = field(default_factory=list)

    def has_calls_of(self, other: "_Round") -> bool:
        mine, theirs = ([(call.name, call.args) for call in each.reply.calls] for each in (self, other))
        return len(mine) == len(theirs) and all(call in theirs for call in mine)

    def has_results_of(self, other: "_Round") -> bool:
        caught = self.was_caught or other.was_caught
        return caught or {each.text for each in self.results} == {each.text for each in other.results}

    def failed_with(self, code: ErrorCode) -> bool:
        return any(result.error and result.error.code == code for result in self.results)

    @property
    def was_caught(self) -> bool:
        """Whether a call was refused as a repeat."""
        return self.failed_with(ErrorCode.REPEATED_CALL)


def is_repeat(state: RunState, toolbox: Toolbox) -> bool:
    """Whether the latest calls complete a cycle for the second time, with nothing new learnt in it."""
    if not state.pending_calls or any(toolbox.policy(call).repeatable for call in state.pending_calls):
        return False
    latest, *earlier = _rounds(state)
    if earlier and earlier[0].failed_with(ErrorCode.INTERRUPTED):
        return False
    for length in range(1, min(_LONGEST_CYCLE, (len(earlier) + 1) // 2) + 1):
        pairs = list(zip(earlier[:length], earlier[length:], strict=False))
        same_calls = latest.has_calls_of(earlier[length - 1]) and all(
            a.has_calls_of(b) for a, b in pairs[: length - 1]
        )
        if same_calls and all(a.has_results_of(b) for a, b in pairs if a.has_calls_of(b)):
            return True
    return False


def times_caught(state: RunState) -> int:
    return sum(each.was_caught for each in _rounds(state))


def _rounds(state: RunState) -> list[_Round]:
    """The last few replies with calls, each with its results, the latest first."""
    rounds: list[_Round] = []
    results: list[ToolResult] = []
    for message in reversed(state.turn):
        if isinstance(message, ToolResult):
            results.append(message)
        elif isinstance(message, Reply) and message.calls:
            rounds.append(_Round(message, results))
            results = []
            if len(rounds) == 2 * _LONGEST_CYCLE:
                break
    return rounds
