"""The start of a prompt: instructions, tools and, for a guided model, the examples that suit its evidence.

A prefix with every example is slower at each step, and a small model then picks the wrong tool. So there are
a few, and each is saved once it has been read.
"""

from collections.abc import Sequence
from dataclasses import replace

from oxcart.answering import examples, own_tools
from oxcart.core.messages import Message, Question
from oxcart.core.model import Preamble
from oxcart.core.prompting import PromptSettings
from oxcart.loop.styles import Style
from oxcart.tools.toolbox import Toolbox

_MOST_LISTED = 8


def preamble_for(
    prompting: PromptSettings, style: Style, toolbox: Toolbox, *instructions: str | None
) -> Preamble:
    """Without the examples for the built-in tools."""
    unguided = own_tools.unguided(toolbox) if prompting.guided and not style.tools else []
    are_too_many = len(unguided) > _MOST_LISTED and prompting.uses("shortlist")
    unlisted = [tool.name for tool in unguided] if are_too_many else []
    others = f"More tools: {', '.join(unlisted)}." if unlisted else None
    # Listed, a helper would distract a guided model. It is offered when it is due.
    unlisted += [tool.name for tool in toolbox.helpers if prompting.guided]
    borrowed = own_tools.EXAMPLES if unguided else ()
    given = [example for tool in toolbox if tool.guide for example in tool.guide.examples]
    return Preamble(
        "\n".join(filter(None, [*instructions, others])),
        tuple(tool.spec for tool in (*toolbox, *toolbox.helpers)),
        (*borrowed, *style.examples, *given) if prompting.guided and prompting.uses("examples") else (),
        brief=frozenset(tool.name for tool in toolbox if tool.guide or tool.is_built_in),
        unlisted=frozenset(unlisted),
    )


def lasting_start(messages: Sequence[Message]) -> str:
    """The columns with which the first question's evidence starts. The next question may have the same."""
    first = messages[0] if messages else None
    return first.columns if isinstance(first, Question) and first.evidence.startswith(first.columns) else ""


def with_examples(preamble: Preamble, toolbox: Toolbox, messages: Sequence[Message]) -> Preamble:
    """By all the evidence of the conversation so far, so that its prefix changes twice at most."""
    asked = [each for each in messages if isinstance(each, Question)]
    groups = [(examples.ON_TEXT, examples.WITH_TEXT)] * any(each.has_text for each in asked)
    groups += [(examples.ON_TABLES, examples.WITH_TABLES)] * any(each.columns for each in asked)
    fitting = [
        *examples.ALWAYS,
        *(each for _, group in groups or [("", examples.WITH_NOTHING)] for each in group),
    ]
    built_in = {tool.name for tool in toolbox if tool.is_built_in}
    shown = [each for each in fitting if (each.call.name in built_in if each.call else groups or built_in)]
    instructions = "\n".join([preamble.instructions, *(advice for advice, _ in groups)])
    return replace(preamble, instructions=instructions, examples=(*shown, *preamble.examples))
