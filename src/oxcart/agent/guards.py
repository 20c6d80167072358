"""What is done about a reply that cannot stand."""

from dataclasses import replace
from itertools import count

from oxcart.agent import grounding, relevance, repeats
from oxcart.agent.steering import harmless_offers
from oxcart.context.state import RunState
from oxcart.core.errors import ErrorCode
from oxcart.core.events import AttemptDropped, DropReason, HintGiven, ModelReplied, Status
from oxcart.core.figures import figures_in, numbers_in, unverified
from oxcart.core.messages import Reply, ToolCall
from oxcart.core.profile import Profile
from oxcart.core.text import texts_to_work_on
from oxcart.search.terms import terms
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
    # Nine letters and digits, which is all that Mistral's servers accept.
    fresh = (f"call{number:05}" for number in count(len(state.call_ids) + 1))
    calls: list[ToolCall] = []
    for call in reply.calls:
        while not call.id or call.id in state.call_ids or any(call.id == each.id for each in calls):
            call = replace(call, id=next(fresh))
        calls.append(call)
    return replace(replied, reply=replace(reply, calls=tuple(calls)))


def correction(state: RunState, profile: Profile, toolbox: Toolbox) -> AttemptDropped | HintGiven | None:
    """What to do about the latest reply: drop it, answer it with a hint, or nothing.

    A guided model's bad reply is dropped where a new sample might do better, since such a model would
    repeat an error message as its answer.
    """
    reply = state.reply
    if reply is None or state.last_chance or state.awaiting == "format" or not profile.uses("guards"):
        return None
    if profile.guided and (reason := _reason_to_drop(reply, state, profile, toolbox)):
        return AttemptDropped(reason)
    if reply.problem:
        if state.unreadable_in_a_row <= RETRIES:
            return HintGiven(reply.problem)
        return HintGiven(LAST_CHANCE, last_chance=Status.UNREADABLE_REPLY)
    if reply.calls and not state.pending_calls and repeats.times_caught(state) > 1:
        return HintGiven(LAST_CHANCE, last_chance=Status.REPEATED_CALLS)
    return (
        _request_for_check(reply, state, toolbox)
        if profile.uses("figure_check") and not profile.guided
        else None
    )


def _reason_to_drop(reply: Reply, state: RunState, profile: Profile, toolbox: Toolbox) -> DropReason | None:
    untouched = not (state.reply_results or state.running)
    if untouched and "repeated_call" not in state.drops and repeats.is_repeat(state, toolbox):
        return "repeated_call"
    if len(state.drops) >= RETRIES:
        return None
    if reply.problem:
        return "unreadable_reply"
    if reply.calls and profile.uses("narrowing") and _is_made_up(reply, state, toolbox):
        return "made_up_call"
    if any(result.error and result.error.code in _BADLY_WRITTEN for result in state.reply_results):
        return "failed_call"
    if not reply.calls and state.awaiting is None and _is_no_answer(reply.text, state, toolbox):
        return "no_answer"
    is_first_try = set(state.drops) <= {"made_up_call"}
    may_retry = is_first_try and not reply.calls and state.awaiting != "plan" and profile.uses("figure_check")
    if may_retry and unverified(reply.text, state.messages) and _could_do_better(state, toolbox):
        return "unverified_figure"
    return None


def _is_made_up(reply: Reply, state: RunState, toolbox: Toolbox) -> bool:
    """Guided tools are judged by their results, and all others before they are run."""
    if state.reply_results:
        harmless = {tool.name for tool in toolbox if tool.guide and tool.policy.concurrent}
        has_another = len([tool for tool in toolbox if tool.guide]) > 1
        return not state.pending_calls and all(
            result.call.name in harmless
            and (result.unverified or (has_another and grounding.skips_a_number(result, state)))
            for result in state.reply_results
        )
    tools = relevance.unguided(toolbox)
    is_under_way = state.running or any(call.id in state.verdicts for call in reply.calls)
    return not is_under_way and all(
        call.name in tools and grounding.is_made_up(call, tools[call.name], state) for call in reply.calls
    )


def _is_no_answer(text: str, state: RunState, toolbox: Toolbox) -> bool:
    """Meaning to call a tool, a weak model may answer with the call, its arguments, or advice to make it."""
    names = relevance.unguided(toolbox).keys()
    if state.results or not names:
        return False
    if text.casefold().startswith(tuple(f"{name.casefold()}(" for name in names)):
        return True
    offered = harmless_offers(state, toolbox).keys() & names
    is_echo = set(terms(text)) <= set(terms(state.started.prompt))
    return any(is_echo or (name in text and not name.isalpha()) for name in offered)


def _could_do_better(state: RunState, toolbox: Toolbox) -> bool:
    """Whether another try might replace an unverified figure with one that a tool gives."""
    situation, question = state.situation, state.started.prompt
    if situation.results and situation.results[-1].gist:
        return not situation.results[-1].unverified
    # With no figure, text, file or tool to start from it is general knowledge, which no tool can confirm.
    has_start = bool(figures_in(question) or texts_to_work_on(question) or situation.sources)
    offered = harmless_offers(state, toolbox)
    may_reread = any(tool.name in offered for tool in toolbox.helpers)
    return may_reread or any(has_start or tool.guide is None for tool in toolbox if tool.name in offered)


def _request_for_check(reply: Reply, state: RunState, toolbox: Toolbox) -> HintGiven | None:
    """Ask a native model, once, to check its unverified figures, unless they are general knowledge."""
    situation = state.situation
    is_answer = not (reply.calls or reply.cut_off) and state.awaiting != "plan"
    doubted = unverified(reply.text, state.messages) if is_answer and "check" not in state.requests else []
    has_start = numbers_in(situation.question) or situation.sources or situation.results
    if not (doubted and has_start and list(toolbox)):
        return None
    return HintGiven(
        f"No file or tool result backs {', '.join(doubted[:5])}. Get it with a tool if one can give it."
        " Otherwise give your whole answer again, saying what it rests on.",
        asks_for="check",
    )
