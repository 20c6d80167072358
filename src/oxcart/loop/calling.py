"""The calls that a reply asks for: refused, held for approval, or run, side by side where tools allow it."""

from collections.abc import Callable, Generator
from itertools import islice, takewhile

from oxcart.context.state import INTERRUPTED, RunState
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.events import CallJudged, Event, ToolStarted
from oxcart.core.messages import ToolCall, ToolResult
from oxcart.core.prompting import PromptSettings
from oxcart.core.scope import Scope
from oxcart.loop import guards
from oxcart.tools.results import failed
from oxcart.tools.toolbox import Toolbox

Approver = Callable[[ToolCall], bool | str]
"""Returns `True` for yes. `False` is a no, and so is a string, which the model is given as the reason."""

NOBODY_THERE = "Nobody is there to approve it."
_MOST_AT_ONCE = 8


def awaits_verdict(state: RunState, prompting: PromptSettings, toolbox: Toolbox) -> bool:
    if not state.pending_calls:
        return False
    call = state.pending_calls[0]
    return _is_unjudged(call, state, toolbox) and not _refusal(call, state, prompting, toolbox)


def judged(call: ToolCall, verdict: bool | str) -> CallJudged:
    return CallJudged(call, verdict is True, verdict if isinstance(verdict, str) else "")


def run_next(
    state: RunState, prompting: PromptSettings, toolbox: Toolbox, scope: Scope
) -> Generator[Event | ToolResult, None, None]:
    """Refuse the first pending call, or run it and those after it that may run beside it."""

    def may_join(call: ToolCall) -> bool:
        is_clear = not (_is_unjudged(call, state, toolbox) or _refusal(call, state, prompting, toolbox))
        return toolbox.policy(call).concurrent and is_clear

    first = state.pending_calls[0]
    if refusal := _refusal(first, state, prompting, toolbox):
        yield failed(first, refusal)
        return
    calls = list(islice(takewhile(may_join, state.pending_calls), _MOST_AT_ONCE)) or [first]
    yield from map(ToolStarted, calls)
    yield from toolbox.execute_all(calls, scope)


def _is_unjudged(call: ToolCall, state: RunState, toolbox: Toolbox) -> bool:
    return call.id not in state.verdicts and toolbox.needs_approval(call, state.messages)


def _refusal(
    call: ToolCall, state: RunState, prompting: PromptSettings, toolbox: Toolbox
) -> ToolError | None:
    """Why the call must not be run, if there is a reason."""
    if call.id in state.running and not toolbox.policy(call).idempotent:
        return ToolError(INTERRUPTED, ErrorCode.INTERRUPTED)  # running it again could repeat its effect
    verdict = state.verdicts.get(call.id)
    if verdict and not verdict.approved:
        return ToolError(
            f"The user refused this call, so it was not run. {verdict.reason}".strip(), ErrorCode.DENIED
        )
    if prompting.uses("guards") and guards.is_repeat(state, toolbox):
        message = (
            "This call was already made, and its result is above. Answer from that, or try something else."
        )
        return ToolError(message, ErrorCode.REPEATED_CALL)
    return None
