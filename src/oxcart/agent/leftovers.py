"""Noticing that a question lists more things than a reply's calls deal with."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from oxcart.agent.relevance import touches
from oxcart.agent.schema_guide import may_act
from oxcart.context.state import RunState
from oxcart.core.figures import Backing
from oxcart.core.messages import ToolCall
from oxcart.core.profile import Profile
from oxcart.search.terms import terms
from oxcart.tools.toolbox import Toolbox

_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_WITH_UNIT = re.compile(
    rf"(?<![\w.])(?P<item>(?P<sign>[$€£¥])?{_NUMBER} ?(?P<kind>(?(sign)|(?:%|[a-z]+\b))))"
)
_WITH_LABEL = re.compile(rf"\b(?P<kind>[a-z]{{3,}}) (?:of |is )?\(?(?P<item>{_NUMBER})")
_ITEM = rf"""["']?(?:[$€£¥]?{_NUMBER}%?|[A-Z][\w.-]*(?: [A-Z][\w.-]*)*)["']?"""
_LIST = re.compile(rf"(?<![\w']){_ITEM}(?:, {_ITEM})*,? and {_ITEM}")
_NO_KIND = set("and or to in for with at of on is as by the from".split())


def has_too_few_calls(state: RunState, profile: Profile, toolbox: Toolbox) -> bool:
    """Asked about three things, a weak model looks up one and makes up the others."""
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
    return is_plain and left_over(state.started.prompt, calls) > 0


def left_over(question: str, calls: Sequence[ToolCall]) -> int:
    """How many things the calls lack, of a kind of which they have some."""
    given = " ".join(str(value) for call in calls for value in call.args.values())
    figures, words = Backing(given), set(terms(given))

    def is_given(item: str) -> bool:
        is_name = any(map(str.isupper, item))
        return not words.isdisjoint(terms(item)) if is_name else not figures.lacks(item)

    dealt_with = ([is_given(item) for item in items] for items in _things_of_a_kind(question))
    return max((each.count(False) for each in dealt_with if any(each)), default=0)


def _things_of_a_kind(question: str) -> Iterator[set[str]]:
    """Those of one list, with one unit, or after one word."""
    yield from (set(re.findall(_ITEM, listed)) for listed in _LIST.findall(question))
    for pattern in (_WITH_UNIT, _WITH_LABEL):
        by_kind = defaultdict(set)
        for found in pattern.finditer(question):
            if found["kind"] not in _NO_KIND:
                by_kind[found["kind"].removesuffix("s")].add(found["item"])
        yield from by_kind.values()
