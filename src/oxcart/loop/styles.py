"""Ways of working. Each is a prompt and a dialect on the one loop."""

from dataclasses import dataclass

from oxcart.core.errors import InputError
from oxcart.core.guidance import Example
from oxcart.core.messages import ToolCall
from oxcart.models.dialects.base import Dialect
from oxcart.models.dialects.textual import Docstore, React, SelfAsk, StructuredChat


@dataclass(frozen=True)
class Style:
    name: str
    instructions: str = ""
    dialect: Dialect | None = None
    """Left out: the model's own."""
    examples: tuple[Example, ...] = ()
    """For a guided model."""
    parallel: bool = True
    """Whether one reply may make several calls."""
    plans: bool = False
    remembers: bool = False
    """An agent's runs are one conversation, unless they name another."""
    tools: tuple[str, ...] | None = None
    """The built-in tools that the style is made for. A programmer's own may take their places."""


_SMALL_TALK = (
    Example("Thanks, that helps!", "You're welcome."),
    Example("早上好！", "早上好！有什么可以帮你的？"),
)
_TWO_HOPS = Example(
    question="Which floor is the person who looks after the kiln on?",
    call=ToolCall("quick_search", {"query": "Who looks after the kiln?"}),
    result="The kiln is looked after by the studio technician.",
    then=(
        (
            ToolCall("quick_search", {"query": "Which floor is the studio technician on?"}),
            "The studio technician works on floor 3.",
        ),
    ),
    answer="Floor 3.",
)
_SEARCH_THEN_LOOK_UP = Example(
    question="When was the pier rebuilt?",
    call=ToolCall("Search", {"topic": "pier"}),
    result="[harbour/pier.md]\nThe pier is 240 m long. Its history is further down.",
    then=((ToolCall("Lookup", {"term": "rebuilt"}), "(1 of 1) It was rebuilt in 1962, after a storm."),),
    answer="In 1962.",
)

STYLES = {
    style.name: style
    for style in (
        Style("function_calls"),
        Style("single_call", "Make one tool call at a time.", parallel=False),
        Style("react", dialect=React()),
        Style("structured_chat", dialect=StructuredChat()),
        Style(
            "conversational",
            "This is a conversation. Reply to small talk in kind, and use a tool only when you need one.",
            examples=_SMALL_TALK,
            remembers=True,
        ),
        Style("plan_and_execute", plans=True),
        Style("self_ask", dialect=SelfAsk(), examples=(_TWO_HOPS,), tools=("quick_search",)),
        Style("docstore", dialect=Docstore(), examples=(_SEARCH_THEN_LOOK_UP,), tools=("Search", "Lookup")),
    )
}


def style_named(name: str | None) -> Style:
    style = STYLES.get(str(name or "function_calls").replace("-", "_"))
    if style is None:
        raise InputError(f"Unknown style {name!r}. Choose among {', '.join(STYLES)}.")
    return style
