"""How text that is raised, struck, ticked or set in a symbol font is written, whatever the format."""

import re
from collections.abc import Iterable

from oxcart.core.text import HAN
from oxcart.files.tables.numbers import parse_number

CJK = f"{HAN}\u3001-\u30ff\uff01-\uff60"
"""The characters between which no space is written, for use inside a regular expression's brackets."""
SYMBOL_CODES = "\uf020-\uf0ff"
"""Those that only a symbol font uses, likewise."""
AS_ABOVE = "(merged)"
"""Stands for an amount that is merged over several rows, in all but the first."""
_SYMBOL = str.maketrans(
    "".join(map(chr, [*range(0x20, 0x7F), *range(0xA0, 0xE6)])),
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
    "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
)
_FONTS = {
    "symbol": _SYMBOL,
    "wingdings": str.maketrans(" (*JLlnopqrx\x9f¡§¨Øßàèûüýþ", " ☎✉☺☹●■☐☐☐☐☒•○▪☐➢←→→✗✓☒☑"),
    "wingdings2": str.maketrans(" OPQRST£", " ✗✓☒☑☒☒☐"),
}


def is_symbol_font(font: str) -> bool:
    return _family(font) in _FONTS


def in_font(text: str, font: str, codes: str = f" -\xff{SYMBOL_CODES}") -> str:
    """A symbol font draws μ for "m", or for that code plus 0xF000. A sign that is not known shows as such."""
    if (signs := _FONTS.get(_family(font))) is None:
        return text
    return re.sub(f"[{codes}]", lambda found: chr(signs.get(ord(found[0]) & 0xFF, 0xFFFD)), text)


def raised(text: str) -> str:
    """Or 480 with a footnote's 2 would read as 4802. The "th" of 4th needs no mark."""
    return f"^{text}" if text.strip() and not text.strip().isalpha() else text


def struck(text: str) -> str:
    return f"~~{text}~~" if text.strip() else text


def box(is_ticked: bool) -> str:
    return "☒" if is_ticked else "☐"


def joined(lines: Iterable[str]) -> str:
    """The lines of a cell or a paragraph as one. 100 above 200 must not read as 100 200, a number."""
    parts: list[str] = []
    for line in filter(None, lines):
        last = parts[-1] if parts else ""
        seam = last[-2 if last.endswith("-") else -1 :] + line[0]
        if not last or re.fullmatch(rf"[{CJK}]{{2}}|.?\u00ad.|\w-\w", seam):
            parts.append(line)
        else:
            parts += ["; " if parse_number(last) and parse_number(line) else " ", line]
    return "".join(parts).replace("\u00ad", "")


def merged_down(text: str, column: int) -> str:
    """What a merged cell leaves in the rows below. An amount would be counted again, so it is not."""
    is_an_id = column == 0 and text.isdigit()
    return AS_ABOVE if parse_number(text) and not is_an_id else text


def letters(number: int) -> str:
    """As lists count: a to z, and then aa, bb."""
    return chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)


def roman(number: int) -> str:
    text = ""
    values = (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1)
    for value, sign in zip(values, "m cm d cd c xc l xl x ix v iv i".split(), strict=True):
        text, number = text + sign * (number // value), number % value
    return text


def _family(font: str) -> str:
    return font.rpartition("+")[2].lower().replace(" ", "").removesuffix("mt").removesuffix("-regular")
