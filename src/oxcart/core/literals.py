"""Values as models write them: JSON, or nearly.

Only what is certain is forgiven: Python's spellings, Chinese punctuation, bare keys, trailing commas and
line breaks in strings. Repair libraries also finish a value that was cut off, which would run half a call.
"""

import json
import math
import re
from collections.abc import Callable
from typing import Any

_DEEPEST = 60
_SPACE = re.compile(r"\s*")
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_SCALAR = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,999})(\.[0-9]*)?([eE][-+]?[0-9]{1,3})?|[A-Za-z]{4,5})(?![\w.])")
_BARE_KEY = re.compile(r"[^\W\d][\w-]{0,100}(?=\s*[:：])")
_KEYWORD = re.compile(r"\s*([\w-]{1,100})\s*=(?!=)")
_STRINGS = {
    '"""': re.compile(r'"""((?:[^"\\]|\\.|"(?!""))*+)"""', re.DOTALL),
    "'''": re.compile(r"'''((?:[^'\\]|\\.|'(?!''))*+)'''", re.DOTALL),
    '"': re.compile(r'"((?:[^"\\]|\\.)*+)"', re.DOTALL),
    "'": re.compile(r"'((?:[^'\\]|\\.)*+)'", re.DOTALL),
    # Chinese quotes may nest, as in “通知：“春游”改期”.
    "“": re.compile(r"“((?:[^“”\\]|\\.|“[^“”]*+”)*+)”", re.DOTALL),
    "‘": re.compile(r"‘([^‘’]*+)’"),
}
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\x[0-9a-fA-F]{2}|\\.", re.DOTALL)
_BARE_PATH = re.compile(r"[A-Za-z]:\\(?![\\nrtbf\"'/u])")
"""A Windows path whose backslashes were plainly not escaped."""
_ESCAPED = dict(zip("nrtbf\"'\\/", "\n\r\t\b\f\"'\\/", strict=True))
_BRACKETS = {"{": "}", "｛": "｝", "[": "]", "(": ")"}


class Malformed(ValueError):
    """The message completes "The call cannot be read: …"."""


class Scanner:
    def __init__(self, text: str, position: int = 0, *, closed_by: str | None = None) -> None:
        """`closed_by` is a tag that proves the writer had finished, and so closes any open bracket."""
        self.text = text
        self.position = position
        self._closed_by = closed_by

    def take(self, *choices: str) -> bool:
        """Skip spaces, and then one of the choices if it is there."""
        self._match(_SPACE)
        taken = next((choice for choice in choices if self.text.startswith(choice, self.position)), "")
        self.position += len(taken)
        return bool(taken)

    def sees(self, *choices: str) -> bool:
        self._match(_SPACE)
        return self.text.startswith(choices, self.position)

    @property
    def at_end(self) -> bool:
        self._match(_SPACE)
        return self.position == len(self.text)

    def value(self, depth: int = 0) -> Any:
        if depth > _DEEPEST:
            raise Malformed("it is nested too deeply")
        for opener, closer in _BRACKETS.items():
            if self.take(opener):
                if opener in "{｛":
                    return dict(self._items(self._member, closer, depth + 1))
                return self._items(self.value, closer, depth + 1)
        for quote, pattern in _STRINGS.items():
            if self.sees(quote):
                if string := self._match(pattern):
                    return string[1] if _BARE_PATH.match(string[1]) else _ESCAPE.sub(_unescaped, string[1])
                raise Malformed("a string is not closed")
        if scalar := self._match(_SCALAR):
            if not scalar[0].isalpha():
                return _finite(scalar[0]) if scalar[1] or scalar[2] else int(scalar[0])
            if scalar[0].lower() in _WORDS:
                return _WORDS[scalar[0].lower()]
        raise self._expected("a value")

    def arguments(self, closer: str | None = ")") -> tuple[list[Any], dict[str, Any]]:
        """`1, key="value"`, up to the closer or, without one, to the end."""
        positional, named = [], {}
        while not (self.take(closer) if closer else self.at_end):
            if keyword := self._match(_KEYWORD):
                named[keyword[1]] = self.value()
            else:
                positional.append(self.value())
            if not self.take(",", "，") and not (self.sees(closer) if closer else self.at_end):
                raise self._expected("a comma")
        return positional, named

    def _member(self, depth: int) -> tuple[str, Any]:
        bare = self._match(_BARE_KEY)
        key = bare[0] if bare else self.value(depth)
        if not isinstance(key, str | int) or not self.take(":", "："):
            raise self._expected("a key and a colon")
        return str(key), self.value(depth)

    def _items(self, read: Callable[[int], Any], closer: str, depth: int) -> list[Any]:
        items = []
        while not self.take(closer):
            items.append(read(depth))
            if not (self.take(",", "，") or self.sees(closer)):
                if self._closed_by and self.sees(self._closed_by):
                    break
                raise self._expected(f"a comma or {closer}")
        return items

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.position)
        self.position = found.end() if found else self.position
        return found

    def _expected(self, what: str) -> Malformed:
        if self.at_end:
            return Malformed("it is not closed")
        return Malformed(f"{what} should come before {self.text[self.position : self.position + 20]!r}")


def read_literal(text: str) -> Any:
    """The one value that the text is."""
    scanner = Scanner(text)
    value = scanner.value()
    if not scanner.at_end:
        raise Malformed("text follows its value")
    return value


def _finite(number: str) -> float:
    if math.isinf(value := float(number)):  # which no JSON could carry on to a server or a page
        raise Malformed("a number is too large")
    return value


def _unescaped(escape: re.Match[str]) -> str:
    if len(escape[0]) == 2:
        return _ESCAPED.get(escape[0][1], escape[0])  # \d in a regular expression means what it says
    characters: str = json.loads('"' + escape[0].replace("\\x", "\\u00") + '"')
    return characters.encode(errors="replace").decode()
