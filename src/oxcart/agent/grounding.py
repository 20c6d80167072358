"""What a weak model makes up when it calls a tool.

It would sooner call the wrong tool than none, fills in every option, and after its last call starts over.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

from oxcart.agent import relevance
from oxcart.agent.schema_guide import numbers_known
from oxcart.context.state import RunState
from oxcart.core.figures import Backing, numbers_in, trusted_text
from oxcart.core.guidance import Situation
from oxcart.core.messages import Message, Reply, ToolCall, ToolResult
from oxcart.core.specs import ToolSpec
from oxcart.search.terms import terms
from oxcart.tools.toolbox import Toolbox

_STATED_DEFAULT = re.compile(r"(?i)\bdefault(?:s to| is|:) (\S+?)[.)]*(?:\s|$)")


def is_made_up(call: ToolCall, tool: ToolSpec, state: RunState) -> bool:
    """Whether the call's required arguments have no basis in what was said.

    A tool that fits the question may be given what follows from it, such as 90 minutes for 1.5 hours, so
    only numbers out of thin air count against it. Any other tool must be given what was said.
    """
    said = _said(state)
    required = [call.args.get(name) for name in tool.required]
    if relevance.touches(tool, state.situation):
        has_number = any(not isinstance(value, str) for value in _values_in(required))
        return has_number and not numbers_known(Situation(said))
    return not all(_is_in(value, said) for value in _values_in(required))


def skips_a_number(result: ToolResult, state: RunState) -> bool:
    """Whether a calculation that rests on the question alone leaves out one of the question's numbers.

    Years do not count. Nor do numbers up to 4, which may be a count of decimal places.
    """
    if not result.gist or state.situation.sources or len(state.results) > 1 or state.history:
        return False
    written = [Decimal(number.replace(",", "")) for number in numbers_in(str(result.call.args))]
    used = Backing(" ".join(f"{each} {abs(each - 1)}" for each in written))  # 4% may be written as 1.04
    unused = (
        Decimal(each.replace(",", "")) for each in used.lacks(state.started.prompt) if each[0].isdigit()
    )
    return any(each > 4 and not 1900 <= each <= 2100 for each in unused)


def trimmed(reply: Reply, state: RunState, toolbox: Toolbox) -> Reply:
    """The reply without optional arguments that nothing asks for, and cut before its first repeated call."""
    tools = relevance.unguided(toolbox)
    calls: list[ToolCall] = []
    for call in reply.calls:
        if tool := tools.get(call.name):
            call = _without_unasked_options(call, tool, _said(state))
        earlier = [_chosen(each, tool) for each in calls if each.name == call.name]
        if _chosen(call, tool) in earlier and not toolbox.policy(call).repeatable:
            break
        calls.append(call)
    return reply if tuple(calls) == reply.calls else replace(reply, calls=tuple(calls), overran=True)


def _without_unasked_options(call: ToolCall, tool: ToolSpec, said: str) -> ToolCall:
    def is_asked(name: str, value: Any, schema: Mapping[str, Any]) -> bool:
        words = relevance.telling_words(name)
        if isinstance(value, bool):  # the tool's own words are said whether or not the switch is wanted
            words |= relevance.telling_words(schema.get("description", "")).difference(terms(tool.name))
        is_named = not words.isdisjoint(terms(said))
        return is_named or "enum" in schema or any(_is_in(each, said) for each in _values_in(value))

    options = {name: schema for name, schema in tool.properties.items() if name not in tool.required}
    args = {
        name: value
        for name, value in call.args.items()
        if name not in options or is_asked(name, value, options[name])
    }
    return replace(call, args=args)


def _chosen(call: ToolCall, tool: ToolSpec | None) -> dict[str, Any]:
    """The arguments, but for those that only spell out a default."""
    schemas = tool.properties if tool else {}
    return {name: value for name, value in call.args.items() if not _is_default(value, schemas.get(name, {}))}


def _is_default(value: Any, schema: Mapping[str, Any]) -> bool:
    if "default" in schema:
        return bool(schema["default"] == value)
    stated = _STATED_DEFAULT.search(schema.get("description", ""))
    return stated is not None and stated[1].strip("'\"").casefold() == str(value).casefold()


def _said(state: RunState) -> str:
    """The text in view that an argument may come from. Earlier answers count: the user has read them."""

    def text_of(message: Message) -> str:
        is_answer = isinstance(message, Reply) and not message.calls
        return message.text if is_answer or message.kind == "notes" else trusted_text(message)

    return "\n".join([*map(text_of, state.view.messages), state.in_english or ""])


def _is_in(value: str | float, said: str) -> bool:
    if isinstance(value, str):
        is_abbreviation = value.isupper() and value.isalpha() and len(value) <= 3
        return is_abbreviation or value in said or not set(terms(value)).isdisjoint(terms(said))
    return not Backing(said).lacks(str(value))


def _values_in(value: Any) -> Iterator[str | float]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _values_in(each)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield value
