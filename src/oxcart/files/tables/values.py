"""The cells that a question may speak of. They are shown to the model, which decides what was meant."""

import re
from collections.abc import Iterable

from oxcart.core.text import HAN, mentions

_WORD = re.compile(rf"[^\W_{HAN}]{{3,}}|[{HAN}]{{2,}}")
_MOST_WORDS = 40
_SHOWN = 3
_COMMON = frozenset(
    "the and for was were what which who how many much that with from has have had are not".split()
)


def words_to_find(question: str) -> list[str]:
    """In lower case. Chinese gives its pairs of characters, and a plural its singular."""
    words = []
    for word in _WORD.findall(question.lower()):
        is_han = re.match(f"[{HAN}]", word)
        words += (
            [word[at : at + 2] for at in range(len(word) - 1)]
            if is_han
            else [_singular(word)] * (word not in _COMMON)
        )
    return list(dict.fromkeys(words))[:_MOST_WORDS]


def matched(question: str, cells: Iterable[str], names: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that the question spells out, and failing that, those that share the most words with it.

    A word that is among the `names` of the table and its columns is likelier to mean those.
    """
    cells = [cell for cell in cells if len(cell.strip()) > 1]
    whole = [cell for cell in cells if any(mentions(question, cell.strip() + end) for end in ("", "s", "es"))]
    # A code such as IN is no word, unless it is written so.
    whole = [cell for cell in whole if cell in question or (len(cell) > 2 and cell.lower() not in _COMMON)]
    whole = [cell for cell in whole if cell not in _COMMON]
    if whole:
        return tuple(sorted(whole, key=len, reverse=True)[: 2 * _SHOWN]), ()
    asked = set(words_to_find(question)).difference(words_to_find(names))
    shared = {cell: len(asked.intersection(words_to_find(cell))) for cell in cells}
    most = max(shared.values(), default=0)
    return (), tuple(cell for cell in cells if shared[cell] == most > 0)[:_SHOWN]


def _singular(word: str) -> str:
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word
