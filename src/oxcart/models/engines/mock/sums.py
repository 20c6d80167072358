"""The arithmetic in a plain request."""

import re
import unicodedata

CALCULATE = re.compile(r"(?i)\b(?:calculate|compute|evaluate|work out)\b|算")

_N = r"((?<![\d.])\d+(?:\.\d+)?)"
_SIGNS = {
    r"(?<=\d),(?=\d{3}(?!\d))": "",
    rf"(?:sum of |\badd ){_N} (?:and|to) {_N}": r"\1+\2",
    rf"(?:product of |\bmultiply ){_N} (?:and|by) {_N}": r"\1*\2",
    rf"\bdivide {_N} by {_N}": r"\1/\2",
    rf"{_N} ?[和与] ?{_N} ?[的之]和": r"\1+\2",
    rf"{_N} ?[和与] ?{_N} ?[的之]乘?积": r"\1*\2",
    r"\bplus\b|\badd\b|加上?": "+",
    r"\bminus\b|\bsubtract\b|减去?|−": "-",
    r"\bdivided? by\b|除以|÷": "/",
    r"\btimes\b|\bmultipl(?:ied|y) by\b|乘[以上]?|×|(?<=[\d)]) ?x ?(?=[\d(])": "*",
    r" ?\bto the power of\b ?": "^",
    rf" ?的 ?{_N} ?次[方幂]": r"^\1",
    r" ?(?:\bsquared\b|的平方(?!根))": "^2",
    r" ?(?:\bcubed\b|的立方(?!根))": "^3",
    r" ?的阶乘": "!",
    rf"{_N} ?% of ": r"\1/100*",
    rf"(?<=[\d)]) ?的 ?{_N} ?%": r"*\1/100",
    rf"square root of {_N}|{_N} ?的平方根|根号 ?{_N}": r"sqrt(\1\2\3)",
}
_THEN = re.compile(r"(?i)[ ,]{0,4}(?:(?:and )?then|然后再?|再) *(?=[-+*/])")
_FUNCTIONS = "sqrt|cbrt|log(?:10|2)?|ln|exp|pow|round|floor|ceil|abs|min|max|sum|mean|a?(?:sin|cos|tan)"
_ARITHMETIC = re.compile(
    rf"(?:(?<![A-Za-z])(?:(?:{_FUNCTIONS}|factorial|gcd|lcm|comb|radians|degrees|days)\(|pi(?![A-Za-z]))"
    r"|[\d.()+\-*/^% ]|(?<=\d)[eE](?=[-+]?\d)|(?<=\d)!(?= *[-+*/])"
    r"|(?<=[\d)i]),(?=(?:[^()\n]|\([^()]*\)){0,200}\)))+"
)
_IS_A_SUM = re.compile(r"[\d)i!] *(?:[+\-*/^%]|\*\*|//) *[\d(a-z.-]|[a-z]\d*\(")
_DATE = re.compile(r"\d{4}([-/])\d\d?\1\d\d?|\d\d?/\d\d?/\d{4}")
_MONTH_OR_RANGE = re.compile(r"\d+-\d+")


def expression_in(text: str, *, is_asked_for: bool = False) -> str | None:
    """The longest stretch of arithmetic in the text. A date or a lone number does not count."""
    is_asked_for |= bool(CALCULATE.search(text) or not re.search(r"(?i)\b(?!what|is)[a-z]|[月年日天]", text))
    text = unicodedata.normalize("NFKC", text.replace("²", "^2").replace("³", "^3"))
    for words, sign in _SIGNS.items():
        text = re.sub(words, sign, text, flags=re.IGNORECASE)
    first, *later = _THEN.split(text)
    runs = (run.strip(", ").rstrip(". ") for run in _ARITHMETIC.findall(first))
    sums = [
        run
        for run in runs
        if _IS_A_SUM.search(run)
        and not _DATE.fullmatch(run)
        and (is_asked_for or not _MONTH_OR_RANGE.fullmatch(run))
    ]
    expression = max(sums, key=len, default=None)
    if expression is None:
        return None
    for step in filter(None, map(_ARITHMETIC.match, later)):
        expression = f"({expression}) {step[0].rstrip('. ')}"
    return expression
