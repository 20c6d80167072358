"""What the model may do next."""

from oxcart.agent import relevance, schema_guide
from oxcart.context.state import RunState
from oxcart.core.guidance import Offer
from oxcart.core.model import Preamble, Request
from oxcart.core.profile import Profile
from oxcart.core.text import is_chinese
from oxcart.tools.toolbox import Toolbox

_NO_TOOL = "No tool was called: none fits the request, or a detail that it needs is missing."
_NO_TOOL_IN_CHINESE = "没有调用工具：没有合适的工具，或者缺少它需要的信息。"


def next_request(state: RunState, preamble: Preamble, profile: Profile, toolbox: Toolbox) -> Request:
    # If a reply stands, `state.drops` came before it and have no bearing on this request.
    drops = [] if state.reply else state.drops
    if state.last_chance or "repeated_call" in drops:
        return Request(preamble)
    if not profile.guided:
        return Request(preamble, offers=_all(preamble))
    if not profile.uses("narrowing"):
        return Request(preamble, offers=_all(preamble), attempt=len(drops))
    last_drop = drops[-1] if drops else None
    # To press a model is to forbid it an answer, so that it must call a tool. One that has just made up a
    # call is pressed only if some tool has a guide.
    may_rest = last_drop == "made_up_call" and not any(tool.guide for tool in toolbox)
    is_pressed = last_drop == "no_answer" or ("unverified_figure" in drops and not may_rest)
    if is_pressed and state.results and state.results[-1].gist:
        return Request(preamble, only_answer=_result_alone(state))
    if is_pressed:
        offered = harmless_offers(state, toolbox)
    else:
        offered = {name: offer for name, offer in offers(state, toolbox).items() if not offer.in_reserve}
    if last_drop == "no_answer" and not offered:
        answer = _NO_TOOL_IN_CHINESE if is_chinese(state.started.prompt) else _NO_TOOL
        return Request(preamble, only_answer=answer)
    if last_drop == "too_few_calls":
        calls = state.dropped_calls
        offered = {calls[0].name: Offer(needed=True, several=True, at_least=len(calls) + 1)}
    needed = {name: offer for name, offer in offered.items() if offer.needed}
    must_call = bool(needed or is_pressed or last_drop == "failed_call")
    acting = {tool.name for tool in toolbox if schema_guide.may_act(tool)}
    return Request(
        preamble,
        offers=needed or offered,
        # A tool that may have an effect is never forced, not even as one choice of several.
        may_answer=not must_call or not acting.isdisjoint(needed or offered),
        only_answer=_only_answer(state),
        # After any other drop the grammar differs, so the likeliest reply is a new one.
        attempt=sum(reason in ("unreadable_reply", "failed_call") for reason in drops),
    )


def _all(preamble: Preamble) -> dict[str, Offer]:
    return {tool.name: Offer() for tool in preamble.tools}


def _only_answer(state: RunState) -> str | None:
    """The answer, where Oxcart can word it better than the model would."""
    evidence = state.situation.evidence
    if not state.results:
        return evidence.text if evidence.found_nothing else None
    latest = state.results[-1]
    # Left free, the model drifts into English; held to Chinese, it names the wrong quantity.
    is_chinese_result = latest.gist and not latest.files and is_chinese(state.started.prompt)
    return _result_alone(state) if is_chinese_result else None


def _result_alone(state: RunState) -> str:
    values = ", ".join(state.results[-1].gist)
    return f"结果是 {values}。" if is_chinese(state.started.prompt) else values


def offers(state: RunState, toolbox: Toolbox) -> dict[str, Offer]:
    situation = state.situation
    guided = {tool.name: tool.guide.offer(situation) for tool in (*toolbox, *toolbox.helpers) if tool.guide}
    shortlist = state.shortlist or [tool.name for tool in toolbox]
    others = [tool for tool in toolbox if not tool.guide and tool.name in shortlist]
    offered = guided | schema_guide.offers(others, situation)
    return {
        name: offer for name, offer in offered.items() if offer is not None and name not in state.ruled_out
    }


def harmless_offers(state: RunState, toolbox: Toolbox) -> dict[str, Offer]:
    """The offers that a model may be forced to take: those with no effect that are guided or relevant."""
    situation = state.situation
    unfit = {
        tool.name
        for tool in toolbox
        if schema_guide.may_act(tool) or not (tool.guide or relevance.words_shared(tool.spec, situation))
    }
    return {name: offer for name, offer in offers(state, toolbox).items() if name not in unfit}
