"""Cutting text where no word or figure is cut in two."""

import re

from oxcart.core.text import clip_to_tokens

_SENTENCE = re.compile(
    r"""
    \S[^\n]{0,240}?(?:
        [.!?](?<!\b[DMS][rst].)(?<!\bMrs.)["']?,?(?=\s+[^\sa-z0-9]|\\n)  # not at "Dr. Ott" or "approx. 40"
        | [。！？；]
        | [}\]],  # the end of a record
        | $
    )
    | \S[^\n]{0,240}(?:[\s，、]|,(?!\d{3}))  # a longer one is cut between words, and not within 12,345
    | \S[^\n]{0,240}
    """,
    re.MULTILINE | re.VERBOSE,
)
_BREAKS = (("\n", "。"), (". ",), (" ", "，"))
"""Where to cut a text, the best first."""


def sentences_in(text: str) -> list[str]:
    """The text's sentences. Where it has none, its lines, its records or stretches of limited length."""
    return [sentence.strip() for sentence in _SENTENCE.findall(text)]


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))


def whole_words(text: str, limit: int) -> str:
    """The text's start, up to `limit` tokens, cut between words where that is possible."""
    start = clip_to_tokens(text, limit)
    if len(start) == len(text):
        return text
    for breaks in _BREAKS:
        end = max(map(start.rfind, breaks))
        if end >= len(start) // 2:
            return start[: end + 1]
    return start
