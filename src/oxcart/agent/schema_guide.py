"""Guidance for tools that bring none of their own, drawn from their names and schemas.

A weak model answers from memory when it should call, stops after the first of two calls, and invents the
number that the first call would have given. So a tool that the question plainly asks for must be called,
and one that takes only numbers waits until there is a number.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from oxcart.agent.relevance import asked_for, fits, without_outdone, words_shared
from oxcart.core.figures import NUMBER_WORD, numbers_in
from oxcart.core.guidance import Offer, Situation
from oxcart.core.specs import ToolSpec
from oxcart.core.text import HAN, QUOTED, quoted_in
from oxcart.search.terms import terms
from oxcart.tools.tool import Tool
from oxcart.tools.toolbox import Toolbox

_POLITE = re.compile(r"(?i)^\W*(?:(?:please|now|(?:can|could|will|would) you|help me(?: to)?)\W+)*")
_RECENT_RESULTS = 20


def needs_english(question: str, toolbox: Toolbox) -> bool:
    """Whether the question's words cannot be matched to some tool's as they are."""
    in_english = any(not tool.guide and not re.search(f"[{HAN}]", tool.spec.description) for tool in toolbox)
    return in_english and re.search(f"[{HAN}]", QUOTED.sub("", question)) is not None


def offers(tools: Sequence[Tool[..., Any]], situation: Situation) -> dict[str, Offer]:
    due = _due(tools, situation)
    return {
        tool.name: Offer(arguments=_narrowed(tool.spec, situation), needed=tool.spec in due, several=True)
        for tool in tools
        if not _is_spent(tool.spec, situation)
    }


def _due(tools: Sequence[Tool[..., Any]], situation: Situation) -> list[ToolSpec]:
    """The tools of which one must be called before an answer."""
    tried = [result.call.name for result in situation.results]
    fresh = [tool.spec for tool in tools if tool.name not in tried and not may_act(tool)]
    due = asked_for(fresh, situation) or [tool for tool in fresh if not tried and fits(tool, situation)]
    if not due:
        return []
    best = max(words_shared(tool, situation) for tool in due)
    rivals = [tool for tool in tools if not tried and words_shared(tool.spec, situation) >= best]
    if any(map(may_act, rivals)):
        return []
    if not numbers_known(situation) and any(map(_needs_a_number, due)):
        first = [tool for tool in fresh if not _needs_a_number(tool)]
        return [tool for tool in due if tool in first] or first
    if not all(map(_takes_only_numbers, due)):
        due = [tool for tool in due if not _takes_only_numbers(tool)]
    least = max(words_shared(tool, situation) for tool in due)
    better = [tool.spec for tool in rivals if words_shared(tool.spec, situation) > least]
    return without_outdone([*due, *better], situation)


def left_undone(tools: Iterable[Tool[..., Any]], situation: Situation) -> list[Tool[..., Any]]:
    """Tools with an effect that the message orders outright, as "Book the hut" does `book_hut`.

    There are none once any such tool was called, since that may have been another way to do it.
    """
    acting = [tool for tool in tools if not tool.guide and may_act(tool)]
    if not acting or {tool.name for tool in acting} & {result.call.name for result in situation.results}:
        return []
    order = _POLITE.sub("", QUOTED.sub(" ", situation.in_english or situation.question))
    words = terms(order)
    names = [(tool, _name_words(tool)) for tool in acting]
    return [tool for tool, name in names if name[:1] == words[:1] and set(name) <= set(words)]


def _name_words(tool: Tool[..., Any]) -> list[str]:
    return terms(tool.name.rpartition(".")[2])


def may_act(tool: Tool[..., Any]) -> bool:
    return bool(tool.policy.needs_approval) or not tool.policy.read_only


def numbers_known(situation: Situation) -> list[str]:
    question = QUOTED.sub(" ", situation.question)
    results = (result.text for result in situation.results[-_RECENT_RESULTS:] if not result.error)
    spelled = NUMBER_WORD.findall(f"{question} {situation.in_english}")
    return [*numbers_in("\n".join([question, situation.evidence.text, *results])), *spelled]


def _is_numeric(tool: ToolSpec, parameter: str) -> bool:
    return tool.properties.get(parameter, {}).get("type") in ("integer", "number")


def _needs_a_number(tool: ToolSpec) -> bool:
    return any(_is_numeric(tool, name) for name in tool.required)


def _takes_only_numbers(tool: ToolSpec) -> bool:
    return _needs_a_number(tool) and all(_is_numeric(tool, name) for name in tool.required)


def _is_spent(tool: ToolSpec, situation: Situation) -> bool:
    """Whether the tool has been called for every input in the question. Next it would be fed results."""
    worked = [result.call.name for result in situation.results if not result.error]
    if _takes_only_numbers(tool):
        given = len(numbers_known(Situation(situation.question))) // len(tool.required)
    else:
        given = len(quoted_in(situation.question))
        if not given and worked[-1:] == [tool.name]:
            return False  # it may be asked about one thing after another
    return worked.count(tool.name) >= max(1, given, len(quoted_in(situation.question)))


def _narrowed(tool: ToolSpec, situation: Situation) -> dict[str, dict[str, Any]]:
    """For a tool with one parameter: an enum of the values in the question and the results.

    Left free, a small model misspells text and makes numbers up.
    """
    if len(tool.properties) != 1:
        return {}
    ((name, schema),) = tool.properties.items()
    values: list[Any] = []
    if _takes_only_numbers(tool) and situation.results and not situation.results[-1].error:
        written = (figure.replace(",", "") for figure in numbers_known(situation) if figure[0].isdigit())
        numbers = [float(each) if "." in each else int(each) for each in written if len(each) < 30]
        whole = [int(number) for number in numbers if number == int(number)]
        values = whole if schema["type"] == "integer" else numbers
        values += [-value for value in values]
    elif schema.get("type") == "string" and not situation.results:
        values = [text for text in quoted_in(situation.question) if text != tool.name]
        if not values and re.search(r"\b(?:the|this) (?:word|string|text) [A-Za-z]", situation.question):
            words = situation.question.rstrip(".?").split()[:40]
            values = [
                *(word.strip(",.?:") for word in words),
                *(" ".join(words[at:]) for at in range(len(words))),
            ]
    return {name: {"enum": values}} if values and "enum" not in schema else {}
