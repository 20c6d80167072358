"""The `calculator` tool."""

from datetime import date
from decimal import Context, Decimal
from fractions import Fraction

from oxcart.core.figures import figures_in
from oxcart.skills.invention import invented_in
from oxcart.skills.presenting import show_number
from oxcart.skills.steps import evaluate_steps, without_step_names
from oxcart.tools.results import ToolOutput

_LONGEST_EXACT = Context(prec=60)


class Calculator:
    """Do exact arithmetic. Has + - * / ^ %, sqrt, round, log, and days(2024-01-31, 2024-06-01).

    Args:
        expression: For example (120 - 80) / 80 * 100. Or named steps, one a line: jars = 14 * 20
    """

    name = "calculator"

    def __call__(self, expression: str) -> ToolOutput:
        value, notes = evaluate_steps(expression)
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
