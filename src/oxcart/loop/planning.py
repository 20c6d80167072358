"""Plan-and-execute: a plan before the first call, and a new one after a call that failed."""

import re

from oxcart.context.state import RunState
from oxcart.core.events import HintGiven, PlanMade
from oxcart.core.grammar import Grammar, optional
from oxcart.core.model import Form

_MOST_REVISIONS = 2
_PLAN = "First, write a plan: a short numbered list of the steps that you will take. Call no tool yet."
_REVISE = "That step failed. Write a new plan for what is left, as a short numbered list. Call no tool yet."
_CARRY_OUT = "Now carry out the plan, one step at a time, and then answer: {}"
_STEP = re.compile(
    r"^[\s*#]*?(?:(?:Step |第|步骤 ?)?[\d一二三四五六七八九]{1,2}步?[.):：、]\**|[-*] )\s*(\S.*)",
    re.MULTILINE,
)


def _numbered_list(number: int = 1) -> Grammar:
    step = f"{number}. " + Grammar(r"[^\n]{3,160}")
    return step if number == 5 else step + optional("\n" + _numbered_list(number + 1))


FORM = Form(grammar=_numbered_list())


def next_event(state: RunState) -> HintGiven | PlanMade | None:
    plans = state.requests.count("plan")
    if state.last_chance:
        return None
    if not plans:
        return HintGiven(_PLAN, asks_for="plan")
    if state.awaiting == "plan" and state.reply is None:
        has_planned = state.plan and state.turn[-1].text != _REVISE
        return HintGiven(_CARRY_OUT.format(state.started.prompt), asks_for="action") if has_planned else None
    if state.reply is None or state.pending_calls:
        return None
    if state.awaiting == "plan" and not state.reply.calls:
        steps = tuple(step.strip() for step in _STEP.findall(state.reply.text))
        return PlanMade(steps or (state.reply.text,), revised=plans > 1) if state.reply.text else None
    if plans <= _MOST_REVISIONS and any(result.error for result in state.reply_results):
        return HintGiven(_REVISE, asks_for="plan")
    return None


def if_out_of_view(state: RunState) -> str | None:
    """The plan again, once a compaction has taken it out."""
    in_view = (all(step in each.text for step in state.plan) for each in state.view.own)
    if not state.plan or state.awaiting == "plan" or any(in_view):
        return None
    return "\n".join(["The plan is still:", *(f"{at}. {step}" for at, step in enumerate(state.plan, 1))])
