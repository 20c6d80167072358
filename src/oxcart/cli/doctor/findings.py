"""What a check reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from oxcart.core.errors import OxcartError

REINSTALL = "Install Oxcart again, with pip's --force-reinstall."


@dataclass(frozen=True)
class Diagnosis:
    state: Literal["ok", "warning", "fault"]
    text: str
    """Unless all is well, it ends with the remedy, as every error of Oxcart's does."""


def findings_of(check: Iterable[Diagnosis]) -> list[Diagnosis]:
    """An error ends the check, and is its last finding."""
    found = []
    try:
        for finding in check:
            found.append(finding)
    except OxcartError as error:
        found.append(Diagnosis("fault", str(error)))
    except OSError as error:
        found.append(Diagnosis("fault", f"{error}. Check that path and its permissions."))
    except ImportError as error:
        found.append(Diagnosis("fault", f"{error}. {REINSTALL}"))
    return found
