"""Numbers as people write them."""

import re
import unicodedata
from decimal import Decimal
from typing import Literal, NamedTuple

DecimalMark = Literal[".", ","]

_CURRENCY = (
    r"(?:[A-Z]{1,3})?[$€£¥₹₩₽₺₫฿₪₴₱₦]|USD|EUR|GBP|CNY|RMB|JPY|CHF|HKD|AUD|CAD|SEK|NOK|DKK|PLN|INR|CZK|HUF|RON|TRY"
    r"|BRL|MXN|NZD|SGD|TWD|KRW|ZAR|AED|RUB|zł|Kč|Ft|kr\.?|Fr\.|Rs\.?|лв\.?|руб\.?|грн\.?"
)
UNIT = (
    rf"{_CURRENCY}|[%‰]|°[CF]|[kmµμ]?g|[kcm]?m[23]?|m?[lL]|m?s|min|h|kWh|[KMGT]B|pcs"
    "|[美欧日港]?元|[块円원]|[件个台人次天米吨克箱只份]|千克|公斤|公里|小时|分钟"
)
_SCALES = {
    "千": 10**3,
    "万": 10**4,
    "萬": 10**4,
    "百万": 10**6,
    "千万": 10**7,
    "亿": 10**8,
    "億": 10**8,
    "万亿": 10**12,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "bn": 10**9,
}
_NUMBER = re.compile(
    rf"(?P<sign>[-+(])? ?(?P<currency>{_CURRENCY})? ?(?P<inner_sign>[-(])?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,40}[0-9])?)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    r" ?(?P<scale>万亿|[百千]万|[万萬亿億]|千(?!克)|thousand|[mb]illion|bn)?"
    rf"(?: ?(?P<unit>{UNIT})|(?<= )(?P<word>[a-z]{{2,10}}|[CD][Rr]))?(?P<end>[-)])?"
)
_DIGITS = {
    mark: re.compile(
        rf"(0?|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{3}})+"
        r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})"  # lakhs and crores
        rf"(?:[{mark}]([0-9]+))?"
    )
    for mark, other in ((".", ","), (",", "."))
}
_LOOKALIKES = str.maketrans("−–’", "--'")
_MOST_DIGITS = 15
"""A longer whole number is a card or identity number."""
_LARGEST_POWER = 290
"""Further out, a number with its scale would be stored as infinity or as zero."""


class Number(NamedTuple):
    with_point: Decimal | None
    """The value if the decimal mark is a point; `None` if it cannot be."""
    with_comma: Decimal | None
    unit: str
    scaled: bool

    def value(self, mark: DecimalMark) -> Decimal | None:
        return self.with_point if mark == "." else self.with_comma


def parse_number(text: str) -> Number | None:
    """Both readings of a number. A code with leading zeros, or a telephone number, has none."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    found = _NUMBER.fullmatch(text)
    if found is None:
        return None
    signs = (found["sign"] or "") + (found["inner_sign"] or "") + (found["end"] or "")
    digits = found["digits"]
    if signs not in ("", "+", "-", "()") or (
        digits.isdigit() and len(digits) > (9 if signs == "+" else _MOST_DIGITS)
    ):
        return None
    if digits.isdigit() and (found["exponent"] or "").isalnum():
        return None  # 12E3 is an article's code; a program writes 12E+3 or 1.2e4
    factor = _SCALES.get(found["scale"], 1) * (-1 if signs in ("-", "()") else 1)
    with_point, with_comma = (_value(digits, mark, found["exponent"] or "", factor) for mark in ".,")
    if with_point is None and with_comma is None:
        return None
    return Number(
        with_point, with_comma, found["currency"] or found["unit"] or found["word"] or "", abs(factor) > 1
    )


def _value(digits: str, mark: str, exponent: str, factor: int) -> Decimal | None:
    found = _DIGITS[mark].fullmatch(digits)
    if found is None:
        return None
    whole = found[1] if found[1].isdigit() else re.sub(r"\D", "", found[1]) or "0"
    value = Decimal(f"{whole}.{found[2] or ''}{exponent}")
    if value and abs(value.adjusted()) > _LARGEST_POWER:
        return None
    return value if factor == 1 else value * factor
