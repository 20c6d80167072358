"""Arithmetic as people type it, worked out in fractions so that 0.1 + 0.2 is 0.3."""

import ast
import decimal
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import shorten

MAX_CHARS = 2000
MAX_DIGITS = 1000

_PRECISE = decimal.Context(
    prec=50, Emax=MAX_DIGITS, traps=[decimal.Overflow, decimal.InvalidOperation, decimal.DivisionByZero]
)
_SIGNS = str.maketrans(
    {"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "^": "**", "π": "pi", "【": "(", "】": ")"}
)
_NUMBER = r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_DATE = re.compile(
    r"""["']?(?<![\d.])([12]\d{3})(?:([-/])(\d\d?)\2(\d\d?)(?![\d.])"""
    r"""| ?年 ?(\d\d?) ?月 ?(\d\d?) ?[日号])["']?"""
)
_PI = Fraction("3.14159265358979323846264338327950288")
_SCALES = {"万亿": 10**12, "亿": 10**8, "万": 10**4}

Value = Fraction | date


def evaluate(expression: str) -> tuple[Value, list[str]]:
    """The value, and notes on what the expression left in doubt."""
    if len(expression) > MAX_CHARS:
        raise ToolError(f"The expression is over the limit of {MAX_CHARS:,} characters.", ErrorCode.TOO_LARGE)
    notes: list[str] = []
    source = _as_python(expression, notes)
    try:
        return _Evaluator(source, notes).value_of(ast.parse(source, mode="eval").body), notes
    except (OverflowError, decimal.Overflow):
        raise _too_large() from None
    except ZeroDivisionError:
        reason = "it divides by zero"
    except (SyntaxError, RecursionError, MemoryError):
        reason = "it is not an arithmetic expression"
    except TypeError:
        reason = "a function or a date is used wrongly in it"
    except decimal.InvalidOperation:
        reason = "it has no real value"
    except ValueError as error:
        reason = str(error).replace("math domain error", "it has no real value")
    raise ToolError(f"Cannot calculate {shorten(expression)!r}: {reason}.", ErrorCode.INVALID_EXPRESSION)


def _too_large() -> ToolError:
    return ToolError(f"The result is too large: the limit is {MAX_DIGITS:,} digits.", ErrorCode.TOO_LARGE)


def _as_python(expression: str, notes: list[str]) -> str:
    # Before normalising, which would turn 5² into 52.
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", lambda raised: f"**({raised[0]})", expression)
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_SIGNS).split()).rstrip("=? ").lstrip("= ")
    text = re.sub(r"[$€£¥]|\bmath\.", "", text)
    if re.search(r"(?<![\d.])(?:0\d/\d\d|\d\d?/0\d|\d\d?\.\d\d?)[/.][12]\d{3}\b", text):
        raise ToolError("Write a date with its year first, as in 2025-03-01.", ErrorCode.INVALID_EXPRESSION)
    days = list(_DATE.finditer(text))
    # 2000-10-20 may be a subtraction, but nobody subtracts 06.
    is_dated = len(days) > 1 or re.search(r"[年天\"']|days?\b|[-/]0\d|^\d{4}-\d\d-\d\d ?[-+] ?\d+$", text)
    if days and not is_dated:
        notes.append(f"{days[0][0]} was taken for arithmetic. For a date, put it in quotes.")
    if days and is_dated:
        text = _DATE.sub(
            lambda day: f"date({day[1]}, {int(day[3] or day[5])}, {int(day[4] or day[6])})", text
        )
        text = re.sub(r"(?<=\d) ?(?:days?\b|天)", "", text)
    text = _without_thousands_marks(text, notes)
    text = re.sub(r"(?<![\w.])0+(?=\d)", "", text)
    text = re.sub(rf"({_NUMBER}) ?(万亿|万|亿)", lambda scaled: f"({scaled[1]}*{_SCALES[scaled[2]]})", text)
    text = re.sub(rf"({_NUMBER})(?:%(?! ?[\d(.])| %(?= ?(?:$|[)*/,]|of|[-+] )))", r"percent(\1)", text)
    text = re.sub(rf"√ ?({_NUMBER})", r"sqrt(\1)", text).replace("√", "sqrt")
    text = re.sub(rf"({_NUMBER}) ?°", r"radians(\1)", text)
    text = re.sub(r"(\d+)!(?!=)", r"factorial(\1)", text)
    text = re.sub(r"(?<=[\d)]) ?(?:x|of) ?(?=[\d(])", "*", text).replace(" mod ", " % ")
    return re.sub(rf"({_NUMBER}|\)) ?\(", r"\1*(", text)


def _without_thousands_marks(text: str, notes: list[str]) -> str:
    """In max(1,234) the comma parts two arguments; in sqrt(1,234) and max(1,234, 5) it does not."""
    open_calls: list[re.Match[str]] = []

    def replace(token: re.Match[str]) -> str:
        if token[0].endswith("("):
            open_calls.append(token)
        elif token[0] == ")":
            del open_calls[-1:]
        elif not open_calls or open_calls[-1][0][:-1].lower() not in _OF_SEVERAL:
            return token[0].replace(",", "")
        elif ", " in _own_arguments(text[open_calls[-1].end() :]):
            notes.append(f"{token[0]} was read as one number.")
            return token[0].replace(",", "")
        return token[0]

    return re.sub(r"(?<![\d.])\d{1,3}(?:,\d{3})+(?!\d)|[A-Za-z]*\(|\)", replace, text)


def _own_arguments(rest: str) -> str:
    """Up to the bracket that closes the call, without what inner brackets hold."""
    while (flatter := re.sub(r"\([^()]*\)", "", rest)) != rest:
        rest = flatter
    return rest.partition(")")[0]


def _decimal(value: Fraction) -> Decimal:
    return _PRECISE.divide(Decimal(value.numerator), Decimal(value.denominator))


def _whole(value: Fraction) -> int:
    if value.denominator != 1:
        raise ValueError(f"{float(value):g} must be a whole number")
    return value.numerator


def _small(value: Fraction) -> int:
    if abs(value) > 10 * MAX_DIGITS:
        raise _too_large()
    return _whole(value)


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    bits = max(base.numerator.bit_length(), base.denominator.bit_length())
    if exponent.denominator == 1 and abs(exponent) * bits < 8 * MAX_DIGITS:
        return base**exponent.numerator
    return _approximately(_PRECISE.power(_decimal(base), _decimal(exponent)))


def _approximately(value: Decimal) -> Fraction:
    # Fewer digits than were worked with, so that a cube root of 27 is 3.
    return Fraction(decimal.Context(prec=40, Emin=-MAX_DIGITS).plus(value))


def _round(value: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Halves go away from zero, as in a spreadsheet."""
    scale = Fraction(10) ** _small(places)
    return math.floor(abs(value) * scale + Fraction(1, 2)) / scale * (1 if value >= 0 else -1)


def _log(value: Fraction, base: Fraction | None = None) -> Fraction:
    if value <= 0:
        raise ValueError("it has no real value")
    divisor = Decimal(1) if base is None else _PRECISE.ln(_decimal(base))
    return _approximately(_PRECISE.divide(_PRECISE.ln(_decimal(value)), divisor))


def _in_floats(function: Callable[..., float]) -> Callable[..., Fraction]:
    return lambda *values: Fraction(f"{round(function(*map(float, values)), 15):.15g}")


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "round": _round,
    "floor": math.floor,
    "ceil": math.ceil,
    "pow": _power,
    "sqrt": lambda value: _power(value, Fraction(1, 2)),
    "cbrt": lambda value: _power(abs(value), Fraction(1, 3)) * (1 if value >= 0 else -1),
    "hypot": lambda *sides: _power(sum((side**2 for side in sides), Fraction(0)), Fraction(1, 2)),
    "exp": lambda value: _approximately(_PRECISE.exp(_decimal(value))),
    "ln": _log,
    "log": _log,
    "log10": lambda value: _log(value, Fraction(10)),
    "log2": lambda value: _log(value, Fraction(2)),
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "sum": lambda *values: sum(values),
    "mean": lambda *values: sum(values) / Fraction(len(values)),
    "factorial": lambda value: math.factorial(_small(value)),
    "comb": lambda total, chosen: math.comb(_small(total), _small(chosen)),
    "gcd": lambda *values: math.gcd(*map(_whole, values)),
    "lcm": lambda *values: math.lcm(*map(_whole, values)),
    "percent": lambda value: value / 100,
    "date": lambda *parts: date(*map(_small, parts)),
    "days": lambda start, end: (end - start).days,
    **{name: _in_floats(getattr(math, name)) for name in "sin cos tan asin acos atan degrees".split()},
    "radians": lambda value: value * _PI / 180,
}
_OF_SEVERAL = set("round pow hypot log min max sum mean comb gcd lcm date days".split())
_CONSTANTS = {"pi": _PI, "e": _approximately(_PRECISE.exp(1))}
_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}


class _Evaluator:
    def __init__(self, source: str, notes: list[str]) -> None:
        self.source = source
        self.notes = notes

    def value_of(self, node: ast.expr) -> Value:
        value = self._compute(node)
        if isinstance(value, date):
            return value
        number = Fraction(value.days if isinstance(value, timedelta) else value)
        if abs(number) >= 10**MAX_DIGITS:
            raise _too_large()
        return number if number.denominator < 10**MAX_DIGITS else _approximately(_decimal(number))

    def _compute(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=float()):  # from the text, since a float has already lost digits
                return _PRECISE.plus(Decimal(ast.get_source_segment(self.source, node) or ""))
            case ast.Constant(value=int(whole)) if not isinstance(whole, bool):
                return whole
            case ast.Name(id=name) if name.lower() in _CONSTANTS:
                return _CONSTANTS[name.lower()]
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return operator.mul(-1 if isinstance(sign, ast.USub) else 1, self.value_of(operand))
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](*self._operands(left, sign, right))
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name.lower() in _FUNCTIONS:
                if name.lower() == "log" and len(args) == 1:
                    self.notes.append("log is the natural logarithm; log10 is the common one.")
                items = args[0].elts if len(args) == 1 and isinstance(args[0], ast.List) else args
                return _FUNCTIONS[name.lower()](*map(self.value_of, items))
            case ast.Name(id=name) | ast.Call(func=ast.Name(id=name)):
                raise ValueError(f"{name} is not a known function or constant")
        raise SyntaxError

    def _operands(self, left: ast.expr, sign: ast.operator, right: ast.expr) -> tuple[Any, Any]:
        first, second = self.value_of(left), self.value_of(right)
        if isinstance(second, date) or not isinstance(sign, ast.Add | ast.Sub):
            return first, second
        if isinstance(first, date):
            return first, timedelta(days=_whole(second))
        if _is_percentage(right) and not _is_percentage(left) and first != 1:
            self.notes.append("A percentage that is added or subtracted is taken of the amount before it.")
            return first, first * second
        return first, second


def _is_percentage(node: ast.expr) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="percent")):
            return True
        case ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=right):
            return _is_percentage(right) and (_is_percentage(left) or ast.unparse(left) == "1")
    return False
