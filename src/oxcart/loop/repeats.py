"""Noticing a model that goes in circles: the same call again, or A-B-A-B."""

from dataclasses import dataclass, field

from oxcart.context.state import RunState
from oxcart.core.errors import ErrorCode
from oxcart.core.messages import Reply, ToolResult
from oxcart.tools.toolbox import Toolbox

_LONGEST_CYCLE = 3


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
