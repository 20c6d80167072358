"""Figures that a model made up, and passed through a tool to come back as a result."""

import re
from decimal import Decimal

from oxcart.core.figures import Backing, figures_in, trusted_text
from oxcart.core.scope import scope_if_any

_CONSTANTS = set(map(Decimal, "0.5 0.25 24 30 52 60 100 180 360 365 1000 1024 3600 10000 1000000".split()))
_SMALL = 12


def invented_in(formula: str) -> list[str]:
    """Its numbers that nothing in the run backs, but for small and everyday ones. None outside a run."""
    if (scope := scope_if_any()) is None:
        return []
    said = Backing("\n".join(map(trusted_text, scope.messages)))
    invented = []
    for number in said.lacks(re.sub(r"(?<=\d)-(?=\d)", " - ", formula)):
        value = Decimal(number.replace(",", "")) if number[0].isdigit() else Decimal(0)
        is_usual = (
            value in _CONSTANTS or (value == int(value) and value <= _SMALL) or number.startswith("3.14")
        )
        # A rate may be written as a factor: 4% as 1.04, or 15% off as 0.85.
        as_percent = (f"{abs(each * 100).normalize():f}" for each in (value, value - 1) if value < 3)
        if not (is_usual or any(map(said.holds, as_percent))):
            invented.append(number)
    return invented


def typed_in(code: str, output: str) -> tuple[str, ...]:
    """The output's figures that stand in the code as they are, and that nothing else backs."""
    printed = set(figures_in(output))
    return tuple(each for each in invented_in(code) if each in printed)
