"""Noticing that a question lists more things than a reply's calls deal with.

Asked about three things, a weak model looks up one and makes up the others. It is then held to one call
more, which is kept only if it takes up one of the things that were left.
"""

import re
from collections.abc import Sequence

from oxcart.agent.relevance import touches
from oxcart.agent.schema_guide import may_act
from oxcart.context.state import RunState
from oxcart.core.figures import Backing, figures_in
from oxcart.core.messages import Reply, ToolCall
from oxcart.core.profile import Profile
from oxcart.search.terms import terms
from oxcart.tools.toolbox import Toolbox

_JOINS = re.compile(
    r"(?i)\b(?:and|also|then|another|second|same|respectively|both|each|as well|compare)\b|[;、和]|分别"
)
_NAME = re.compile(r"(?<=[a-z,] )['\"(]?([A-Z][\w.-]+(?: [A-Z][\w.-]*)*)")
_LIST = re.compile(r"\b[a-z-]+(?:, [a-z-]+)+,? and [a-z-]+")


def has_too_few_calls(state: RunState, profile: Profile, toolbox: Toolbox) -> bool:
    calls = state.pending_calls
    is_wanted = profile.guided and profile.uses("guards") and profile.uses("narrowing")
    is_late = state.results or state.running or state.verdicts or state.last_chance
    if not (calls and is_wanted) or is_late or "too_few_calls" in state.drops:
        return False
    called = {call.name for call in calls}
    # With a second tool in play, the rest may be meant for that one.
    tools = [
        tool
        for tool in toolbox
        if tool.name in called or (not tool.guide and touches(tool.spec, state.situation))
    ]
    is_plain = len(tools) == 1 and not (tools[0].guide or may_act(tools[0]))
    return is_plain and bool(_left_over(state.started.prompt, calls, toolbox))


def new_or_dropped_reply(reply: Reply, state: RunState, toolbox: Toolbox) -> Reply:
    """After a drop for too few calls: the new reply if it covers more, and otherwise the dropped calls."""
    if state.reply or state.drops[-1:] != ["too_few_calls"]:
        return reply
    before, now = (
        _left_over(state.started.prompt, each, toolbox) for each in (state.dropped_calls, reply.calls)
    )
    if reply.calls and not reply.cut_off and now < before:
        return reply
    return Reply(calls=state.dropped_calls)


def _left_over(question: str, calls: Sequence[ToolCall], toolbox: Toolbox) -> set[str]:
    """The question's figures, names and list items that no call mentions.

    Each of the three kinds counts only if the calls mention some of that kind.
    """
    if not _JOINS.search(question):
        return set()
    given = " ".join(str(value) for call in calls for value in call.args.values())
    given_words, called = set(terms(given)), {call.name for call in calls}
    described = set(terms(" ".join(str(tool.spec) for tool in toolbox if tool.name in called)))
    lacking = set(Backing(given).lacks(question))
    left = lacking if lacking != set(figures_in(question)) else set()
    lists = (re.split(",? and |, ", listed) for listed in _LIST.findall(question))
    for things in (_NAME.findall(question), *lists):
        lacking = {thing for thing in things if given_words.isdisjoint(terms(thing))}
        if lacking != set(things):
            left |= {thing for thing in lacking if not described.issuperset(terms(thing))}
    return left
