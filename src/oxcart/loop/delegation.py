"""Tools that hand work to a model: a prompt template, and another agent."""

import re
from collections.abc import Callable
from string import Formatter
from typing import Any, Unpack

from oxcart.core.errors import InputError, ToolError
from oxcart.core.events import RunResult
from oxcart.core.figures import unverified
from oxcart.core.messages import Question
from oxcart.core.scope import current_scope
from oxcart.core.text import shorten
from oxcart.tools.results import ToolOutput
from oxcart.tools.tool import Options, Tool


def prompt_tool(
    template: str, /, *, model: str | None = None, **options: Unpack[Options]
) -> Tool[..., ToolOutput]:
    """A tool that fills in the template's `{fields}` and returns what a model says to it.

    `model` is a role, a named profile or a model. Left out, or a role that nobody fills: the agent's own.
    """
    try:
        parts = list(Formatter().parse(template))
    except ValueError as error:
        raise InputError(f"The template cannot be read: {error}. Write {{{{ for a brace.") from None
    fields = list(dict.fromkeys(field for _, field, _, _ in parts if field is not None))
    if not options.get("name") or not fields or not all(re.fullmatch(r"[^\W\d]\w*", each) for each in fields):
        raise InputError(
            "A prompt tool needs name=, and a template with {named} fields. Write {{ for a brace."
        )

    def ask(**values: Any) -> ToolOutput:
        prompt = template.format(**values)
        replied = current_scope().ask(prompt, model)
        text = replied.reply.text
        notes = ("The reply was cut off.",) if replied.reply.cut_off else ()
        doubted = tuple(unverified(text, [Question(prompt)]))
        return ToolOutput(text, text, notes=notes, usage=replied.usage, unverified=doubted)

    defaults: Options = {
        "description": shorten(template, 200),
        "schema": {"properties": {field: {"type": "string"} for field in fields}, "required": fields},
        "timeout": None,
    }
    return Tool(ask, **defaults | options)


def agent_tool(run: Callable[[str], RunResult], options: Options) -> Tool[[str], ToolOutput]:
    def delegate(task: str) -> ToolOutput:
        """Hand a task to an assistant, which sees nothing of this conversation."""
        result = run(task)
        if not result.answer:
            raise ToolError(f"The assistant gave no answer. {result.error}")
        return ToolOutput(
            result.answer if result.output is None else result.output,
            result.answer,
            sources=tuple(result.sources),
            notes=(*result.notes, *result.doubts, *filter(None, [result.error])),
            files=tuple(result.files),
            usage=result.usage,
            unverified=tuple(result.unverified),
        )

    defaults: Options = {"timeout": None}
    return Tool(delegate, **defaults | options)
