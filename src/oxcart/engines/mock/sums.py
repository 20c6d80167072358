"""The arithmetic in a plain request."""

import re
import unicodedata

_SIGNS = {
    r"(?<=\d),(?=\d{3}(?!\d))": "",
    r"\bplus\b|加上?": "+",
    r"\bminus\b|减去?|−": "-",
    r"\bdivided by\b|除以|÷": "/",
    r"\btimes\b|\bmultiplied by\b|乘[以上]?|×|(?<=[\d)]) ?x ?(?=[\d(])": "*",
    r" ?\bto the power of\b ?": "^",
    r" ?(?:\bsquared\b|的平方(?!根))": "^2",
    r"(\d[\d.]*) ?% of ": r"\1/100*",
    r"square root of (\d[\d.]*\d|\d)|(\d[\d.]*) ?的平方根": r"sqrt(\1\2)",
}
_ARITHMETIC = re.compile(r"(?:[\d.()+\-*/^% ]|(?:sqrt|log|round|abs|days|min|max)\(|\bpi\b|, ?(?=[\d-]+\)))+")
_IS_A_SUM = re.compile(r"[\d)i] *(?:[+\-*/^%]|\*\*) *[\d(a-z.-]|[a-z]\(")
_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d)?|\d{4}/\d\d?/\d\d?|\d\d?/\d\d?/\d{4}")


def expression_in(text: str) -> str | None:
    """The longest run of it. A date or a lone number is none."""
    text = unicodedata.normalize("NFKC", text.replace("²", "^2").replace("³", "^3"))
    for words, sign in _SIGNS.items():
        text = re.sub(words, sign, text, flags=re.IGNORECASE)
    runs = (run.strip().rstrip(". ") for run in _ARITHMETIC.findall(text))
    sums = [run for run in runs if _IS_A_SUM.search(run) and not _DATE.fullmatch(run)]
    return max(sums, key=len, default=None)
