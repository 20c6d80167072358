"""The `calculator` tool: one formula, or named steps of which the last is the result."""

import re
from datetime import date
from decimal import Context, Decimal
from fractions import Fraction

from oxcart.builtin.arithmetic import MAX_CHARS, Value, evaluate
from oxcart.builtin.invention import invented_in
from oxcart.builtin.presenting import show_number
from oxcart.builtin.resources import BuiltinTool
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.figures import figures_in
from oxcart.tools.results import ToolOutput

_STEP = re.compile(r"\s*([^\W\d]\w*)\s*=(?!=)(.*\S.*)")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*(?![\w(])")
_LONGEST_EXACT = Context(prec=60)


def steps_in(expression: str) -> list[tuple[str, str]]:
    """Each step's name and formula. A plain formula is one step with no name."""
    lines = [line for line in expression.split("\n") if line.strip()]
    named = [_STEP.fullmatch(line) for line in lines]
    if not any(named) or len(expression) > MAX_CHARS:
        return [("", expression)]
    return [(step[1], step[2]) if step else ("", line) for step, line in zip(named, lines, strict=True)]


def _evaluate_steps(expression: str) -> tuple[Value, list[str]]:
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


class Calculator(BuiltinTool):
    """Do exact arithmetic. Has + - * / ^ %, sqrt, round, log, and days(2024-01-31, 2024-06-01).

    Args:
        expression: For example (120 - 80) / 80 * 100. Or named steps, one a line: jars = 14 * 20
    """

    name = "calculator"

    def __call__(self, expression: str) -> ToolOutput:
        value, notes = _evaluate_steps(expression)
        result = str(value) if isinstance(value, date) else _as_json(value)
        text = show_number(result) if isinstance(result, float) else str(result)
        # Exact arithmetic on a number that the model made up is still made up.
        doubted = tuple(figures_in(text)) if invented_in(without_step_names(expression)) else ()
        return ToolOutput({"result": result}, text, notes=tuple(notes), gist=(text,), unverified=doubted)


def _as_json(value: Fraction) -> int | float | str:
    """A number where JSON's doubles can carry it, and its digits as a string where they would change it."""
    if value.denominator == 1:
        return value.numerator
    digits = _LONGEST_EXACT.divide(Decimal(value.numerator), Decimal(value.denominator))
    is_exact = Fraction(digits) == value and len(digits.as_tuple().digits) <= 30
    if not 1e-300 < abs(value) < 1e300 or (is_exact and Decimal(repr(float(value))) != digits):
        return str(digits)
    return float(value)
