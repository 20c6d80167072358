"""What is done about a reply that cannot stand."""

from dataclasses import replace
from itertools import count

from oxcart.agent import repeats
from oxcart.agent.figures import figures_in, unverified
from oxcart.agent.schema_guide import touches_a_tool
from oxcart.agent.steering import harmless_offers
from oxcart.context.state import RunState
from oxcart.core.errors import ErrorCode
from oxcart.core.events import AttemptDropped, DropReason, HintGiven, ModelReplied, Status
from oxcart.core.messages import Reply
from oxcart.core.profile import Profile
from oxcart.tools.toolbox import Toolbox

RETRIES = 2
LAST_CHANCE = "No more tool calls are possible. Answer now from what you have, and say what is still unknown."

_BADLY_WRITTEN = {
    ErrorCode.UNKNOWN_TOOL,
    ErrorCode.INVALID_ARGUMENTS,
    ErrorCode.INVALID_EXPRESSION,
    ErrorCode.INVALID_SQL,
    ErrorCode.CODE_FAILED,
}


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
    taken = {call.id for message in state.messages if isinstance(message, Reply) for call in message.calls}
    # Nine letters and digits, which is all that Mistral's servers accept.
    fresh = (f"call{number:05}" for number in count(state.usage.model_calls + len(taken) + 1))
    calls = []
    for call in reply.calls:
        while not call.id or call.id in taken:
            call = replace(call, id=next(fresh))
        taken.add(call.id)
        calls.append(call)
    return replace(replied, reply=replace(reply, calls=tuple(calls)))


def correction(state: RunState, profile: Profile, toolbox: Toolbox) -> AttemptDropped | HintGiven | None:
    """A weak model repeats an error as its answer, so it never sees one that a new sample might avoid."""
    reply = state.reply
    if reply is None or state.last_chance or state.awaiting == "format" or not profile.guards:
        return None
    if profile.guided and (reason := _reason_to_drop(reply, state, profile, toolbox)):
        return AttemptDropped(reason)
    if reply.problem:
        if state.unreadable_in_a_row <= RETRIES:
            return HintGiven(reply.problem)
        return HintGiven(LAST_CHANCE, last_chance=Status.UNREADABLE_REPLY)
    if reply.calls and not state.pending_calls and repeats.times_caught(state) > 1:
        return HintGiven(LAST_CHANCE, last_chance=Status.REPEATED_CALLS)
    return None


def _reason_to_drop(reply: Reply, state: RunState, profile: Profile, toolbox: Toolbox) -> DropReason | None:
    untouched = not (state.reply_results or state.running)
    if untouched and "repeated_call" not in state.drops and repeats.is_repeat(state, toolbox):
        return "repeated_call"
    if len(state.drops) >= RETRIES:
        return None
    if reply.problem:
        return "unreadable_reply"
    if any(result.error and result.error.code in _BADLY_WRITTEN for result in state.reply_results):
        return "failed_call"
    if (
        not reply.calls
        and not state.drops
        and not state.results
        and profile.figure_check
        and state.awaiting != "plan"
    ):
        # With no figure, file or tool to start from it is general knowledge, which no tool could confirm.
        situation = state.situation
        computable = figures_in(situation.question) or situation.sources or touches_a_tool(toolbox, situation)
        if computable and harmless_offers(state, toolbox) and unverified(reply.text, state.messages):
            return "unverified_figure"
    return None
