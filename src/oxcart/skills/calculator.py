"""The `calculator` tool."""

import re
from datetime import date
from decimal import Context, Decimal
from fractions import Fraction

from oxcart.core.grammar import Grammar, one_of, optional, repeat
from oxcart.core.guidance import Example, Offer, Situation
from oxcart.core.messages import ToolCall
from oxcart.skills.arithmetic import evaluate
from oxcart.skills.presenting import show_number
from oxcart.skills.resources import is_settled
from oxcart.tools.results import ToolOutput

_LONGEST_EXACT = Context(prec=60)


def _expression() -> Grammar:
    """Arithmetic that parses. It is bounded, since a small model can go on adding for ever."""
    number = Grammar('[0-9]{1,18} ("." [0-9]{1,12})?')
    sign = optional(" ") + one_of("+-*/^") + optional(" ")
    operand = number
    for _ in range(3):
        inner = optional("-") + operand + repeat(sign + operand, 0, 11)
        operand = one_of([number, "pi", optional("sqrt") + "(" + inner + ")"])
    day = Grammar('[12] [0-9]{3} "-" [01] [0-9] "-" [0-3] [0-9]')
    arithmetic = optional("-") + operand + repeat(sign + operand, 0, 19)
    return one_of([arithmetic, "days(" + day + ", " + day + ")"])


class Calculator:
    """Do exact arithmetic. Has + - * / ^ %, sqrt, round, log, and days(2024-01-31, 2024-06-01).

    Args:
        expression: For example (120 - 80) / 80 * 100
    """

    name = "calculator"
    examples = (
        Example(
            question="A jacket was 1,240 and is now 930. By what percent did it drop?",
            call=ToolCall(name, {"expression": "(1240-930)/1240*100"}),
            result="25",
            answer="It dropped by 25%.",
        ),
        Example(
            evidence="[club/fees.md]\nA court is 14.5 an hour. Rackets are 3 each. A coach is 28 an hour.",
            question="What would 6 hours on a court and 2 rackets come to?",
            call=ToolCall(name, {"expression": "6*14.5+2*3"}),
            result="93",
            answer="The court and rackets come to 93.",
        ),
    )

    def __call__(self, expression: str) -> ToolOutput:
        value, notes = evaluate(expression)
        result = str(value) if isinstance(value, date) else _as_json(value)
        text = show_number(result) if isinstance(result, float) else str(result)
        return ToolOutput({"result": result}, text, notes=tuple(notes))

    def offer(self, situation: Situation) -> Offer | None:
        known = [situation.question, situation.evidence.text, *(result.text for result in situation.results)]
        if is_settled(situation) or not re.search(r"\d", "".join(known)):
            return None
        return Offer(text=_expression())


def _as_json(value: Fraction) -> int | float | str:
    """A number where JSON's doubles can carry it, and its digits as a string where they would change it."""
    if value.denominator == 1:
        return value.numerator
    digits = _LONGEST_EXACT.divide(Decimal(value.numerator), Decimal(value.denominator))
    is_exact = Fraction(digits) == value and len(digits.as_tuple().digits) <= 30
    if not 1e-300 < abs(value) < 1e300 or (is_exact and Decimal(repr(float(value))) != digits):
        return str(digits)
    return float(value)
