"""The `calculator` tool."""

import re
from datetime import date
from decimal import Context, Decimal
from fractions import Fraction

from oxcart.core.figures import Backing, figures_in, numbers_in, trusted_text
from oxcart.core.grammar import Grammar, literal, one_of, optional, repeat
from oxcart.core.guidance import Example, Offer, Situation
from oxcart.core.messages import ToolCall
from oxcart.core.scope import scope_if_any
from oxcart.core.text import HAN
from oxcart.skills import cues
from oxcart.skills.arithmetic import evaluate
from oxcart.skills.presenting import show_number
from oxcart.skills.resources import is_a_lookup, is_settled
from oxcart.tools.results import ToolOutput

_CONSTANTS = set(map(Decimal, "0.5 0.25 24 30 52 60 180 360 365 1000 1024 3600 10000 1000000".split()))
_RATE = re.compile(r"(?i)(\d[\d.]*) ?(?:[%％折分]|per ?cent|cents?\b|pence|p\b|cm\b|厘米)")
_AMOUNT = r"\d+(?:,\d{3})*(?:\.\d+)?"
_UNIT_PRICES = (
    re.compile(rf"每(?P<unit>[{HAN}]{{1,3}}?)[ *为是]*(?P<amount>{_AMOUNT})\** ?元"),
    re.compile(rf"(?P<amount>{_AMOUNT})\**(?: ?\w+)?(?: per | an? | ?[/每] ?)(?P<unit>[a-z]+|[{HAN}])"),
)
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
    arithmetic = one_of([optional("-") + operand + repeat(sign + operand, 1, 19), "sqrt(" + inner + ")"])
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
            question="A pond has 350 lilies, and gains 8% each week. How many after 14 weeks?",
            call=ToolCall(name, {"expression": "350*(1+0.08)^14"}),
            result="1028.0178",
            answer="About 1028.",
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
        doubted = tuple(figures_in(text)) if _has_invented_number(expression) else ()
        return ToolOutput({"result": result}, text, notes=tuple(notes), gist=(text,), unverified=doubted)

    def offer(self, situation: Situation) -> Offer | None:
        known = [situation.question, situation.evidence.text, *(result.text for result in situation.results)]
        if is_settled(situation) or not re.search(r"\d", "".join(known)):
            return None
        days = cues.dates_in(situation.question)
        if len(days) == 2 and re.search(r"(?i)\bdays\b|天", situation.question):
            return Offer(text=literal(f"days({min(days)}, {max(days)})"), needed=True)
        if products := _prices_times_quantities(situation):
            return Offer(text=one_of(products), needed=True)
        return Offer(text=_expression(), in_reserve=is_a_lookup(situation))


def _prices_times_quantities(situation: Situation) -> list[str]:
    """Where the question asks for that and brings no number, each price with each amount of its unit."""
    question, evidence = situation.question, situation.evidence.text
    if not cues.asks_for_price_times_quantity(question) or numbers_in(cues.without_rounding(question)):
        return []
    # Of a list price and an agreed one, the one whose clause has the question's word for it.
    qualifier = re.search(r"(\w+) (?:unit )?(?:price|rate)|(..)的?单?价", question.replace("the ", ""))
    clauses = re.split(r"[，。；\n]|[,.;] ", evidence)
    meant = [each for each in clauses if qualifier and (qualifier[1] or qualifier[2]) in each]
    prices = _unit_prices("\n".join(meant))
    return [
        f"{price['amount']}*{quantity}".replace(",", "")
        for price in prices or _unit_prices(evidence)
        for quantity in re.findall(rf"({_AMOUNT})\** ?{price['unit']}(?:s|(?![a-z]))", evidence)
    ]


def _unit_prices(text: str) -> list[re.Match[str]]:
    return [price for pattern in _UNIT_PRICES for price in pattern.finditer(text)]


def _has_invented_number(expression: str) -> bool:
    """Exact arithmetic on a number that the model made up is still made up."""
    if (scope := scope_if_any()) is None:
        return False
    said = "\n".join(map(trusted_text, scope.messages))
    in_hundredths = Backing(" ".join(_RATE.findall(said)))
    for number in Backing(said).lacks(re.sub(r"(?<=\d)-(?=\d)", " - ", expression)):
        value = Decimal(number.replace(",", "")) if number[0].isdigit() else Decimal(0)
        # A rate may be written as a factor: 4% as 1.04, or 15% off as 0.85.
        as_percent = (f"{abs(each * 100).normalize():f}" for each in (value, value - 1))
        is_usual = value in _CONSTANTS or (value == int(value) and value <= 12) or number.startswith("3.14")
        is_usual |= value == 100 and cues.HUNDREDTHS.search(said) is not None
        if not (is_usual or any(map(in_hundredths.holds, as_percent))):
            return True
    return False


def _as_json(value: Fraction) -> int | float | str:
    """A number where JSON's doubles can carry it, and its digits as a string where they would change it."""
    if value.denominator == 1:
        return value.numerator
    digits = _LONGEST_EXACT.divide(Decimal(value.numerator), Decimal(value.denominator))
    is_exact = Fraction(digits) == value and len(digits.as_tuple().digits) <= 30
    if not 1e-300 < abs(value) < 1e300 or (is_exact and Decimal(repr(float(value))) != digits):
        return str(digits)
    return float(value)
