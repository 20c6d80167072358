"""A memory as the search sees it: passages that an embedding model can read whole."""

import re
from collections.abc import Iterator

from oxcart.core.sentences import sentences_in
from oxcart.core.text import estimate_tokens
from oxcart.search.terms import character_pairs, query_terms, terms

_LONGEST = 1200
_SHORT_TOKENS = 120
_SECTION = re.compile(r"\n+(?=#{1,3} )")
_LABEL = re.compile(r"([^\W\d_]{2,20}(?: [A-Z][a-z]{1,20})?)(?:: |：)")
_MOST_PAIRS = 48


def passages_of(text: str) -> list[str]:
    """Each section is one, so that a turn which is added to a conversation leaves the others as they are."""
    passages: list[str] = []
    for section in _SECTION.split(text.strip()):
        if passages and "\n" not in passages[-1] and passages[-1].startswith("#"):
            section = f"{passages.pop()}\n{section}"  # a heading with nothing under it
        passages += _packed(section)
    return passages


def _packed(section: str) -> Iterator[str]:
    pieces: list[str] = []
    for line in section.split("\n"):
        pieces += sentences_in(line) if len(line) > _LONGEST else [line]
    passage = ""
    for piece in pieces:
        if passage and len(passage) + len(piece) > _LONGEST:
            yield passage.rstrip()
            passage = ""
        passage += f"{piece}\n"
    if passage.strip():
        yield passage.rstrip()


def label_of(passage: str) -> str:
    """Who says it or what it is about, as in "Ida: the gate sticks"."""
    found = _LABEL.match(passage)
    return found[1] if found else ""


def is_short(passage: str) -> bool:
    """A long passage explains itself, and a short one may need those around it."""
    return estimate_tokens(passage) <= _SHORT_TOKENS


def words_of(passage: str) -> list[str]:
    return terms(passage) + character_pairs(passage)


def words_sought(query: str) -> list[str]:
    return list(dict.fromkeys(query_terms(query) + character_pairs(query)[:_MOST_PAIRS]))
