"""What is done about a reply that cannot stand."""

from dataclasses import replace
from itertools import count

from oxcart.context.state import RunState
from oxcart.core.events import HintGiven, ModelReplied, Status
from oxcart.core.messages import ToolCall
from oxcart.core.prompting import PromptSettings
from oxcart.loop import repeats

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
    if reply.calls and not state.pending_calls and repeats.times_caught(state) > 1:
        return HintGiven(LAST_CHANCE, last_chance=Status.REPEATED_CALLS)
    return None
