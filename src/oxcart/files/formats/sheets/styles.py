"""What a sheet shows that the values of its cells do not tell."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache

from oxcart.files.tables.numbers import UNIT

Place = tuple[int, int]
"""A row and a column, from 0."""


@dataclass
class SheetStyles:
    formats: dict[Place, str] = field(default_factory=dict)
    """Each is a `meaning_of` a number format."""
    struck: set[Place] = field(default_factory=set)
    comments: dict[Place, str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    merged: list[tuple[Place, Place]] | None = None
    """The corners of each range, for ods. calamine reads those of the other formats."""
    has_errors: bool = False
    formula_values: set[bytes] = field(default_factory=set)


@cache
def meaning_of(number_format: str) -> str:
    """Its zeros if it pads with them, as for a postcode; a percent sign; a unit or currency; or nothing."""
    form = unicodedata.normalize("NFKC", number_format.partition(";")[0])
    literal = r'\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|((?:\\.)+)|\[[^\]]*\]|[_*].'
    if re.fullmatch("00+", form):
        return form
    if "%" in (bare := re.sub(literal, "", form)):
        return "%"
    texts = ("".join(each).replace("\\", "").strip() for each in re.findall(literal, form))
    signs = (char for char in bare if unicodedata.category(char) == "Sc")
    return next((each for each in (*texts, *signs) if each != "%" and re.fullmatch(UNIT, each)), "")
