"""Guidance for tools that bring none of their own, drawn from their names and schemas.

A weak model answers from memory when it should call, stops after the first of two calls, and invents the
number that the first call would have given. So a tool that the question plainly asks for must be called,
and one that takes only numbers waits until there is a number.
"""

import re
from collections.abc import Sequence
from typing import Any

from oxcart.core.figures import numbers_in
from oxcart.core.guidance import Example, Offer, Situation
from oxcart.core.messages import ToolCall
from oxcart.core.specs import ToolSpec
from oxcart.core.text import HAN
from oxcart.search.terms import query_terms, terms
from oxcart.tools.tool import Tool
from oxcart.tools.toolbox import Toolbox

_VAGUE = frozenset(
    terms(
        "get find fetch look lookup check query compute calculate calc return retrieve current tool info data"
        " of by to for a str string text word number num value given"
    )
    + "计算 返回 获取 查询 一个 给定 输入 工具".split()  # as they are: `terms` would load a dictionary
)
_ACTS = frozenset(
    terms(
        "send post publish email mail notify call write save store create add insert update set edit change"
        " move rename delete remove drop clear reset cancel book order buy sell pay transfer refund run"
        " execute start stop restart kill deploy install upload turn open close lock unlock make place"
    )
)
"""A tool whose name starts so may have an effect. Whether to call it is always left to the model."""
_QUOTED = re.compile(
    r"""["“「]([^"“”「」\n]{1,200})["”」]|(?<![A-Za-z])['‘`]([^'‘’`\n]{1,200})['’`](?![A-Za-z])"""
)
_NUMBER_WORD = re.compile(
    r"(?i)\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|dozen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million)\b"
)


def _spec(name: str, description: str, **types: str) -> ToolSpec:
    properties = {parameter: {"type": kind} for parameter, kind in types.items()}
    return ToolSpec(name, description, {"properties": properties, "required": list(types)})


_OFFICE = (
    _spec("parcel_weight", "Weigh a parcel.", code="string"),
    _spec("postage", "The price of sending a weight.", grams="integer", express="boolean"),
)
_WORDS = (
    _spec("halve", "Divide a number by two.", value="number"),
    _spec("count_vowels", "Count the vowels in a phrase.", phrase="string"),
)
# No example can be written for tools that are not known yet, so these bring their own.
_EXAMPLES = (
    Example(tools=_OFFICE, question="Which river runs through Cairo?", answer="The Nile."),
    Example(
        tools=_OFFICE,
        question="What does it cost to send parcel KX-20 by express?",
        call=ToolCall("parcel_weight", {"code": "KX-20"}),
        result="1480",
        then=((ToolCall("postage", {"grams": 1480, "express": True}), "12.4"),),
        answer="It costs 12.4.",
    ),
    Example(
        tools=_WORDS,
        question="“a quiet avenue”里元音数的一半是多少？",
        call=ToolCall("count_vowels", {"phrase": "a quiet avenue"}),
        result="8",
        then=((ToolCall("halve", {"value": 8}), "4"),),
        answer="元音数的一半是 4。",
    ),
)


def examples_for(toolbox: Toolbox) -> tuple[Example, ...]:
    return _EXAMPLES if any(tool.guide is None for tool in toolbox) else ()


def needs_english(question: str, toolbox: Toolbox) -> bool:
    """Whether the question's words cannot be matched to some tool's as they are."""
    in_english = any(not tool.guide and not re.search(f"[{HAN}]", tool.spec.description) for tool in toolbox)
    return in_english and re.search(f"[{HAN}]", _QUOTED.sub("", question)) is not None


def offers(toolbox: Toolbox, situation: Situation) -> dict[str, Offer]:
    tools = [tool for tool in toolbox if tool.guide is None]
    asked = set(terms(_QUOTED.sub(" ", f"{situation.question}\n{situation.in_english}")))
    tried = [result.call.name for result in situation.results]
    fresh = [tool.spec for tool in tools if tool.name not in tried and not may_act(tool)]
    due = _best_matches(fresh, asked)
    numbers = _numbers_known(situation)
    if (
        not numbers
        and any(map(_needs_a_number, due))
        and (first := [t for t in fresh if not _needs_a_number(t)])
    ):
        due = [tool for tool in due if tool in first] or first
    elif not all(map(_takes_only_numbers, due)):
        due = [tool for tool in due if not _takes_only_numbers(tool)]
    return {
        tool.name: Offer(arguments=_narrowed(tool.spec, situation), needed=tool.spec in due)
        for tool in tools
        if not _is_spent(tool.spec, situation)
    }


def may_act(tool: Tool[..., Any]) -> bool:
    sounds_so = _ACTS.intersection(terms(tool.name.rpartition(".")[2])[:1])
    return bool(tool.policy.needs_approval or (sounds_so and not tool.policy.pure))


def touches_a_tool(toolbox: Toolbox, situation: Situation) -> bool:
    described = " ".join(f"{tool.name} {tool.spec.summary}" for tool in toolbox if tool.guide is None)
    return not set(query_terms(f"{situation.question} {situation.in_english}")).isdisjoint(terms(described))


def _best_matches(tools: Sequence[ToolSpec], asked: set[str]) -> list[ToolSpec]:
    """Those whose name the question says in full, or most of whose description."""

    def share(text: str) -> float:
        words = {word for word in query_terms(text) if not word.isdigit()} - _VAGUE
        return len(words & asked) / (len(words) or 1)

    return [tool for tool in tools if share(tool.name) == 1 or share(tool.summary) > 0.6]


def _numbers_known(situation: Situation) -> list[str]:
    question = _QUOTED.sub(" ", situation.question)
    results = (result.text for result in situation.results if not result.error)
    spelled = _NUMBER_WORD.findall(f"{question} {situation.in_english}")
    return [*numbers_in("\n".join([question, situation.evidence.text, *results])), *spelled]


def _required_types(tool: ToolSpec) -> list[bool]:
    return [tool.properties.get(name, {}).get("type") in ("integer", "number") for name in tool.required]


def _needs_a_number(tool: ToolSpec) -> bool:
    return any(_required_types(tool))


def _takes_only_numbers(tool: ToolSpec) -> bool:
    return _needs_a_number(tool) and all(_required_types(tool))


def _quoted_in(question: str) -> list[str]:
    return [double or single for double, single in _QUOTED.findall(question)]


def _is_spent(tool: ToolSpec, situation: Situation) -> bool:
    """Once it has had all that the question gives it, it would only be fed the results."""
    worked = [result.call.name for result in situation.results if not result.error]
    if _takes_only_numbers(tool):
        given = len(_numbers_known(Situation(situation.question))) // len(tool.required)
    else:
        given = len(_quoted_in(situation.question))
        if not given and worked[-1:] == [tool.name]:
            return False  # it may be asked about one thing after another
    return worked.count(tool.name) >= max(1, given, len(_quoted_in(situation.question)))


def _narrowed(tool: ToolSpec, situation: Situation) -> dict[str, dict[str, Any]]:
    """A lone argument is copied exactly. A small model misspells text, and makes numbers up."""
    if len(tool.properties) != 1:
        return {}
    ((name, schema),) = tool.properties.items()
    values: list[Any] = []
    if _takes_only_numbers(tool) and situation.results and not situation.results[-1].error:
        written = (figure.replace(",", "") for figure in _numbers_known(situation) if figure[0].isdigit())
        numbers = [float(each) if "." in each else int(each) for each in written if len(each) < 30]
        whole = [int(number) for number in numbers if number == int(number)]
        values = whole if schema["type"] == "integer" else numbers
        values += [-value for value in values]
    elif schema.get("type") == "string" and not situation.results:
        values = _quoted_in(situation.question)
        if not values and re.search(r"\b(?:the|this) (?:word|string|text) [A-Za-z]", situation.question):
            words = situation.question.rstrip(".?").split()[:40]
            values = [
                *(word.strip(",.?:") for word in words),
                *(" ".join(words[at:]) for at in range(len(words))),
            ]
    return {name: {"enum": values}} if values and "enum" not in schema else {}
