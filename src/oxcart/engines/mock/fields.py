"""The `key: value` pairs in a plain request, on lines of their own or within a sentence."""

import re
from collections.abc import Collection

from oxcart.core.text import QUOTED

FENCED = re.compile(r"```\w*\n(.*?)\n?```", re.DOTALL)
_OF_SEVERAL_LINES = ("text", "content", "code")
_JOINT = re.compile(r"(?:[\s,;，；、]|\band\b){1,20}\Z")


def masked(text: str) -> str:
    """The text with quotes and fenced blocks blanked out. Positions in it stay the same."""
    for literal in (FENCED, QUOTED):
        text = literal.sub(lambda found: "\0" * len(found[0]), text)
    return text


def unquoted(text: str) -> str:
    literal = FENCED.fullmatch(text.strip()) or QUOTED.fullmatch(text.strip())
    return (literal[1] or literal[2]) if literal and literal[1] != "" else text.strip()


def fields_in(request: str, keys: Collection[str]) -> tuple[dict[str, str], str]:
    """The fields, and the rest of the request. A value lasts until the next key or the end of its line."""
    names = "|".join(map(re.escape, keys)) or "(?!)"
    # No space before `=`, since that is how a line of a program looks.
    starts = list(re.finditer(rf"(?<![A-Za-z0-9_./])({names})(?:[ \t]*[:：]|=)\s*", masked(request)))
    fields, rest, kept_from = {}, "", 0
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), len(request)], strict=False):
        value = request[start.end() : end]
        value = value if start[1] in _OF_SEVERAL_LINES else value.partition("\n")[0]
        rest, kept_from = rest + request[kept_from : start.start()], start.end() + len(value)
        if given := unquoted(_JOINT.sub("", value)):
            fields[start[1]] = given
    return fields, rest + request[kept_from:]
