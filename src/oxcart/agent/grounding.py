"""Noticing a call that is made up. A weak model would sooner call the wrong tool than none."""

from collections.abc import Iterator
from typing import Any

from oxcart.agent import relevance
from oxcart.agent.schema_guide import numbers_known
from oxcart.context.state import RunState
from oxcart.core.figures import Backing, trusted_text
from oxcart.core.guidance import Situation
from oxcart.core.messages import ToolCall
from oxcart.core.specs import ToolSpec
from oxcart.search.terms import terms


def is_made_up(call: ToolCall, tool: ToolSpec, state: RunState) -> bool:
    """A tool that fits the question may be given what follows from it, such as 90 minutes for 1.5 hours.

    So only numbers out of thin air count against it. Any other tool must be given what was said.
    """
    said = "\n".join([*map(trusted_text, state.messages), state.in_english or ""])
    required = list(_values_in([call.args.get(name) for name in tool.required]))
    numbers = [value for value in required if not isinstance(value, str)]
    if relevance.touches(tool, state.situation):
        return bool(numbers) and not numbers_known(Situation(said))
    words = set(terms(said))
    is_said = all(words.intersection(terms(value)) for value in required if isinstance(value, str))
    return not is_said or bool(Backing(said).lacks(" ".join(map(str, numbers))))


def _values_in(value: Any) -> Iterator[str | float]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _values_in(each)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield value
