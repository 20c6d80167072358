"""Guidance for a programmer's tools that bring none of their own."""

from collections.abc import Mapping
from dataclasses import replace

from oxcart.core.messages import Reply
from oxcart.core.model import Preamble
from oxcart.core.specs import ToolSpec
from oxcart.files.passages import Passage
from oxcart.search.ranking import close_to_best, rank
from oxcart.tools.toolbox import Toolbox

_MOST_LISTED = 8
_SHORTLIST = 4


def unguided(toolbox: Toolbox) -> list[ToolSpec]:
    return [tool.spec for tool in toolbox if not (tool.guide or tool.is_built_in)]


def too_many_to_list(toolbox: Toolbox) -> list[str]:
    names = [tool.name for tool in unguided(toolbox)]
    return names if len(names) > _MOST_LISTED else []


def unlisted_among(toolbox: Toolbox, preamble: Preamble) -> list[ToolSpec]:
    return [tool for tool in unguided(toolbox) if tool.name in preamble.unlisted]


def shortlist(tools: list[ToolSpec], question: str) -> tuple[ToolSpec, ...]:
    """Those to describe beside the question, the best last. The others stay on offer by their names."""
    about = {
        tool.name: " ".join([tool.name, tool.name, tool.description, *tool.properties]) for tool in tools
    }
    hits = close_to_best(
        rank((Passage(name, text) for name, text in about.items()), question)[:_SHORTLIST], 0.5
    )
    by_name = {tool.name: tool for tool in tools}
    return tuple(by_name[hit.passage.path] for hit in reversed(hits))


def without_repeats(reply: Reply, toolbox: Toolbox) -> Reply:
    """After its last call a small model may start over, so the reply ends where a call comes again."""
    defaults = {
        tool.name: {
            name: each["default"]
            for name, each in tool.spec.properties.items()
            if isinstance(each, Mapping) and "default" in each
        }
        for tool in toolbox
    }
    whole = [(call.name, defaults.get(call.name, {}) | call.args) for call in reply.calls]
    for at, call in enumerate(reply.calls):
        if whole[at] in whole[:at] and not toolbox.policy(call).repeatable:
            return replace(reply, calls=reply.calls[:at], overran=True)
    return reply
