"""Keeping a server's secrets out of what it says, which goes to the model and into the journal."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

from oxcart.tools.mcp.config import McpServerConfig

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
            for spelling in (value, json.dumps(value)[1:-1], quote(value, safe=""), unquote(value))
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


def mask_for_results(server: McpServerConfig) -> Mask:
    """Only what is plainly a secret: a result may well hold a folder or a region that `env` names."""
    return Mask({value: name for value, name in _secrets(server).items() if len(value) >= _SHORTEST})


def mask_for_errors(server: McpServerConfig) -> Mask:
    settings = {value: name for name, value in _settings(server) if len(value) >= _SHORTEST}
    return Mask(settings | _secrets(server))


def _secrets(server: McpServerConfig) -> dict[str, str]:
    found = {value: name for name, value in _settings(server) if _SECRET_NAME.search(name)}
    for text in (server.url, *server.args, *server.env.values(), *server.headers.values()):
        found |= dict.fromkeys(_URL_PASSWORD.findall(text), "password")
        found |= {value: name for name, value in _ASSIGNMENT.findall(text) if _SECRET_NAME.search(name)}
    return {value: name for value, name in found.items() if len(value) > 2}


def _settings(server: McpServerConfig) -> Iterator[tuple[str, str]]:
    for name, value in (*server.variables.items(), *server.env.items()):
        yield name, value.strip()
    for name, value in server.headers.items():
        yield name, re.sub(r"(?i)^(bearer|basic|token) +", "", value)
