"""What is done about a reply that cannot stand."""

from dataclasses import replace

from oxcart.agent.figures import figures_in, unverified
from oxcart.agent.steering import offers
from oxcart.context.state import RunState
from oxcart.core.errors import ErrorCode
from oxcart.core.events import AttemptDropped, DropReason, HintGiven, ModelReplied
from oxcart.core.messages import Reply
from oxcart.core.profile import Profile
from oxcart.tools.toolbox import Toolbox

RETRIES = 2

_BADLY_WRITTEN = {
    ErrorCode.UNKNOWN_TOOL,
    ErrorCode.INVALID_ARGUMENTS,
    ErrorCode.INVALID_EXPRESSION,
    ErrorCode.INVALID_SQL,
    ErrorCode.CODE_FAILED,
}


def vetted(replied: ModelReplied, state: RunState) -> ModelReplied:
    """The reply with unique call ids, or with the problem that keeps it from being used."""
    reply = replied.reply
    if reply.cut_off and (reply.calls or not reply.text or reply.problem):
        reply = replace(
            reply, calls=(), problem="The reply was cut off, so nothing was run. Keep it shorter."
        )
    elif not (reply.text or reply.calls or reply.problem):
        reply = replace(reply, problem="The reply was empty. Call a tool, or answer.")
    taken = {call.id for message in state.messages if isinstance(message, Reply) for call in message.calls}
    calls = []
    for position, call in enumerate(reply.calls, start=1):
        if not call.id or call.id in taken:
            call = replace(
                call, id=f"call_{len(state.started.earlier_runs)}_{state.usage.model_calls}_{position}"
            )
        taken.add(call.id)
        calls.append(call)
    return replace(replied, reply=replace(reply, calls=tuple(calls)))


def correction(state: RunState, profile: Profile, toolbox: Toolbox) -> AttemptDropped | HintGiven | None:
    """A weak model repeats an error as its answer, so it never sees one that a new sample might avoid."""
    reply = state.reply
    if reply is None or state.last_chance or not profile.guards:
        return None
    if profile.guided:
        reason = _reason_to_drop(reply, state, profile, toolbox)
        return AttemptDropped(reason) if reason else None
    if reply.problem and state.unreadable_in_a_row <= RETRIES:
        return HintGiven(reply.problem)
    return None


def _reason_to_drop(reply: Reply, state: RunState, profile: Profile, toolbox: Toolbox) -> DropReason | None:
    if _repeats_last_call(reply, state) and "repeated_call" not in state.drops:
        return "repeated_call"
    if len(state.drops) >= RETRIES:
        return None
    if reply.problem:
        return "unreadable_reply"
    if any(result.error and result.error.code in _BADLY_WRITTEN for result in state.reply_results):
        return "failed_call"
    if not reply.calls and not state.drops and not state.results and profile.figure_check:
        # With no figure and no file to start from it is general knowledge, which no tool could confirm.
        computable = figures_in(state.started.prompt) or state.situation.sources
        if computable and offers(state, toolbox) and unverified(reply.text, state.messages):
            return "unverified_figure"
    return None


def _repeats_last_call(reply: Reply, state: RunState) -> bool:
    if not reply.calls or state.reply_results or state.running or not state.results:
        return False
    earlier, call = state.results[-1].call, reply.calls[0]
    return (earlier.name, earlier.args) == (call.name, call.args)
