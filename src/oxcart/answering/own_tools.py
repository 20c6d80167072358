"""Guidance for a programmer's tools that bring none. The examples use made-up tools, to suit any agent."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from oxcart.core.guidance import Example
from oxcart.core.messages import Reply, ToolCall, ToolSpec
from oxcart.files.passages import Passage
from oxcart.search.ranking import close_to_best, rank
from oxcart.tools.toolbox import Toolbox

_SHORTLIST = 4


def _spec(name: str, description: str, optional: Collection[str] = (), **parameters: Any) -> ToolSpec:
    required = [parameter for parameter in parameters if parameter not in optional]
    return ToolSpec(name, description, {"properties": parameters, "required": required})


def _param(kind: str, description: str = "", **details: Any) -> dict[str, Any]:
    return {"type": kind, "description": description, **details}


_OFFICE = (
    _spec("parcel_weight", "Weigh a parcel.", code=_param("string")),
    _spec(
        "postage",
        "The price of sending a weight.",
        ["express"],
        grams=_param("integer"),
        express=_param("boolean"),
    ),
)
_GARDEN = (
    _spec(
        "garden.seeds_needed",
        "Count the seeds to buy for a crop.",
        ["loss_rate", "soil"],
        crop=_param("string", "The vegetable to sow."),
        rows=_param("integer", "How many rows."),
        loss_rate=_param("number", "The share that fails to sprout."),
        soil=_param("string", enum=["sand", "clay", "loam"]),
    ),
)
_WORDS = (
    _spec("halve", "Divide a number by two.", value=_param("number")),
    _spec("count_vowels", "Count the vowels in a phrase.", phrase=_param("string")),
)
_HALL = (
    _spec(
        "hall.reserve",
        "Reserve a room of the village hall.",
        ["chairs"],
        room=_param("string"),
        day=_param("string"),
        hours=_param("integer"),
        chairs=_param("integer"),
    ),
    _spec(
        "minutes.search",
        "Retrieve what the council decided.",
        topic=_param("string", "What the decision was about."),
        year=_param("integer"),
    ),
)

EXAMPLES = (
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
        tools=_OFFICE,
        question="And the postage for 200, 650 and 900 grams?",
        call=ToolCall("postage", {"grams": 200}),
        result="2.1",
        then=((ToolCall("postage", {"grams": 650}), "4.6"), (ToolCall("postage", {"grams": 900}), "5.8")),
        at_once=True,
        answer="2.1, 4.6 and 5.8.",
    ),
    Example(
        tools=_GARDEN,
        question="How many seeds do I need for three rows of leek in clay and 8 of radish, if 15% fail?",
        call=ToolCall("garden.seeds_needed", {"crop": "leek", "rows": 3, "loss_rate": 0.15, "soil": "clay"}),
        result="210",
        then=((ToolCall("garden.seeds_needed", {"crop": "radish", "rows": 8, "loss_rate": 0.15}), "940"),),
        at_once=True,
        answer="210 leek seeds and 940 radish seeds.",
    ),
    Example(
        tools=_GARDEN,
        question="How much will 6 rows of beans cost to water?",
        answer="I have no tool for that.",
    ),
    Example(
        tools=_HALL,
        question="Reserve the annex for two hours on Friday.",
        call=ToolCall("hall.reserve", {"room": "annex", "day": "Friday", "hours": 2}),
        result="reserved",
        answer="The annex is reserved.",
    ),
    Example(tools=_HALL, question="Who designed the Sydney Opera House?", answer="Jørn Utzon."),
    Example(
        tools=_HALL,
        question="Find the decision on the roof in 2019. Also, do the same for parking and fees in 2021.",
        call=ToolCall("minutes.search", {"topic": "roof", "year": 2019}),
        result="mend it",
        then=tuple(
            (ToolCall("minutes.search", {"topic": topic, "year": 2021}), result)
            for topic, result in [("parking", "free"), ("fees", "frozen")]
        ),
        at_once=True,
        answer="The roof is to be mended, parking is free and fees are frozen.",
    ),
    # Last, or the model starts with the outer tool and guesses what the inner one would give.
    Example(
        tools=_WORDS,
        question="“a quiet avenue”里元音数的一半是多少？",
        call=ToolCall("count_vowels", {"phrase": "a quiet avenue"}),
        result="8",
        then=((ToolCall("halve", {"value": 8}), "4"),),
        answer="元音数的一半是 4。",
    ),
    Example(
        tools=_WORDS,
        question='What is half of the number of vowels in the phrase "an old oak"?',
        call=ToolCall("count_vowels", {"phrase": "an old oak"}),
        result="4",
        then=((ToolCall("halve", {"value": 4}), "2"),),
        answer="It is 2.",
    ),
)


def unguided(toolbox: Toolbox) -> list[ToolSpec]:
    return [tool.spec for tool in toolbox if not (tool.guide or tool.is_built_in)]


def shortlist(tools: list[ToolSpec], question: str) -> tuple[ToolSpec, ...]:
    """Those to describe beside the question, the best last. The others stay on offer by their names."""
    by_text = {
        Passage(tool.name, " ".join([tool.name, tool.name, tool.description, *tool.properties])): tool
        for tool in tools
    }
    hits = close_to_best(rank(by_text, question)[:_SHORTLIST], 0.5)
    return tuple(by_text[hit.passage] for hit in reversed(hits))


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
