"""Keeping a server's secrets out of what it says, which goes to the model and into the journal."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote

from oxcart.core.text import well_formed

_SECRET_NAME = re.compile(
    r"(?i)key|token(?!s|i)|secret|passw|auth(?!or(?!iz))|credential|cookie|(?:^|_)(?:pat|pass|pwd)$"
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_ASSIGNMENT = re.compile(r"([\w-]+)=([^&;\s]+)")
_SHORTEST = 6
"""A shorter value, such as the `true` of `USE_AUTH`, would be found all over honest text."""


class Mask:
    """Writes `<NAME>` for each value."""

    def __init__(self, names_by_value: Mapping[str, str]) -> None:
        self._names = {
            spelling: name
            for value, name in names_by_value.items()
            for spelling in (value, json.dumps(value)[1:-1], quote(well_formed(value), ""), unquote(value))
        }
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda found: f"<{self._names[found[0]]}>", text)

    def throughout(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self(key): self.throughout(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self.throughout(member) for member in value]
        return self(value) if isinstance(value, str) else value


def masks_of(
    settings: Iterable[tuple[str, str]], headers: Mapping[str, str], texts: Iterable[str]
) -> tuple[Mask, Mask]:
    """One for results and one for errors. `texts` may hold a URL's password or a `key=value`.

    The first hides only what is plainly a secret: a result may well hold a folder or a region from `env`.
    """
    named = [(name, value.strip()) for name, value in settings]
    named += [(name, re.sub(r"(?i)^(bearer|basic|token) +", "", value)) for name, value in headers.items()]
    secrets = {value: name for name, value in named if _SECRET_NAME.search(name)}
    for text in texts:
        secrets |= dict.fromkeys(_URL_PASSWORD.findall(text), "password")
        secrets |= {value: name for name, value in _ASSIGNMENT.findall(text) if _SECRET_NAME.search(name)}
    in_results = {value: name for value, name in secrets.items() if len(value) >= _SHORTEST}
    in_errors = {value: name for name, value in named if len(value) >= _SHORTEST}
    in_errors |= {value: name for value, name in secrets.items() if len(value) > 2}
    return Mask(in_results), Mask(in_errors)
