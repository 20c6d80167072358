"""What the model may do next."""

from oxcart.agent import relevance, schema_guide
from oxcart.context.state import RunState
from oxcart.core.guidance import Offer
from oxcart.core.model import Preamble, Request
from oxcart.core.profile import Profile
from oxcart.core.text import is_chinese
from oxcart.tools.toolbox import Toolbox


def next_request(state: RunState, preamble: Preamble, profile: Profile, toolbox: Toolbox) -> Request:
    # Drops belong to the reply that followed them, once that one is kept.
    drops = [] if state.reply else state.drops
    if state.last_chance or "repeated_call" in drops:
        return Request(preamble, state.messages)
    if not profile.guided:
        return Request(preamble, state.messages, {tool.name: Offer() for tool in toolbox})
    if not profile.uses("narrowing"):
        return Request(preamble, state.messages, {tool.name: Offer() for tool in toolbox}, attempt=len(drops))
    evidence = state.situation.evidence
    gist = state.results[-1].gist if state.results else ()
    if gist and "unverified_figure" in drops:
        return Request(preamble, state.messages, only_answer=_result_alone(state))
    offered = harmless_offers(state, toolbox) if "unverified_figure" in drops else offers(state, toolbox)
    needed = {name: offer for name, offer in offered.items() if offer.needed}
    only_answer = evidence.text if evidence.found_nothing and not state.results else None
    if gist and is_chinese(state.started.prompt) and not state.results[-1].files:
        # Left free it drifts into English, and held to Chinese it names the wrong quantity.
        only_answer = _result_alone(state)
    return Request(
        preamble,
        state.messages,
        offers=needed or offered,
        may_answer=not needed and not {"unverified_figure", "failed_call"} & set(drops),
        only_answer=only_answer,
        # After these two the grammar differs, so the likeliest reply is a new one.
        attempt=sum(reason not in ("unverified_figure", "made_up_call") for reason in drops),
    )


def _result_alone(state: RunState) -> str:
    values = ", ".join(state.results[-1].gist)
    return f"结果是 {values}。" if is_chinese(state.started.prompt) else values


def offers(state: RunState, toolbox: Toolbox) -> dict[str, Offer]:
    situation = state.situation
    guided = {tool.name: tool.guide.offer(situation) for tool in toolbox if tool.guide}
    others = [tool for tool in toolbox if not tool.guide and tool.name in (state.shortlist or [tool.name])]
    offered = guided | schema_guide.offers(others, situation)
    return {
        name: offer for name, offer in offered.items() if offer is not None and name not in state.ruled_out
    }


def harmless_offers(state: RunState, toolbox: Toolbox) -> dict[str, Offer]:
    """Those that a model may be pressed into."""
    situation = state.situation
    unfit = {
        tool.name
        for tool in toolbox
        if not tool.guide and (schema_guide.may_act(tool) or not relevance.touches(tool.spec, situation))
    }
    return {name: offer for name, offer in offers(state, toolbox).items() if name not in unfit}
