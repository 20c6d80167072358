"""A calculation in named steps, one a line, of which the last is the result."""

import re
from datetime import date

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.skills.arithmetic import MAX_CHARS, Value, evaluate

_STEP = re.compile(r"\s*([^\W\d]\w*)\s*=(?!=)(.*\S.*)")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*(?![\w(])")


def steps_in(expression: str) -> list[tuple[str, str]]:
    """Each step's name and formula. A plain formula is one step with no name."""
    lines = [line for line in expression.split("\n") if line.strip()]
    named = [_STEP.fullmatch(line) for line in lines]
    if not any(named) or len(expression) > MAX_CHARS:
        return [("", expression)]
    return [(step[1], step[2]) if step else ("", line) for step, line in zip(named, lines, strict=True)]


def evaluate_steps(expression: str) -> tuple[Value, list[str]]:
    values: dict[str, str] = {}
    notes: list[str] = []
    for name, formula in steps_in(expression):
        try:
            value, noted = evaluate(_NAME.sub(lambda found: values.get(found[0], found[0]), formula))
        except ToolError as error:
            if not name or error.code != ErrorCode.INVALID_EXPRESSION:
                raise
            raise ToolError(f"In the step {name}: {error}", error.code) from None
        notes += noted
        values[name] = (
            f"date({value.year}, {value.month}, {value.day})" if isinstance(value, date) else f"({value})"
        )
    return value, list(dict.fromkeys(notes))


def without_step_names(expression: str) -> str:
    """The 2019 of fees_2019 is no number of the calculation."""
    names = {name for name, _ in steps_in(expression)}
    return _NAME.sub(lambda found: " " if found[0] in names else found[0], expression)
