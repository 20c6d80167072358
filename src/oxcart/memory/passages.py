"""A memory as the search sees it: passages that an embedding model can read whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from oxcart.core.sentences import sentences_in
from oxcart.core.text import estimate_tokens
from oxcart.memory.conversations import sections_in
from oxcart.memory.records import Record, seconds_of
from oxcart.search.terms import character_pairs, last_characters, query_terms, terms

_LONGEST = 1200
_SHORT_TOKENS = 120
_SECTION = re.compile(r"\n+(?=#{1,3} )")
_LABEL = re.compile(r"([^\W\d_]{2,20}(?: [A-Z][a-z]{1,20})?)(?:: |：)")
_MOST_PAIRS = 48


class Passage(NamedTuple):
    text: str
    created: float
    told: bool
    """False for the questions and answers of a saved conversation, kept apart from what was told."""


def passages_of(record: Record) -> Iterator[Passage]:
    created = seconds_of(record.created_at)
    if not record.conversation_id:
        text = record.text if record.title in record.text else f"{record.title}\n{record.text}"
        yield from (Passage(each, created, True) for each in _by_section(text))
        return
    for section in sections_in(record.text):
        moment = max(created, seconds_of(section.heading))
        yield from (Passage(each, moment, True) for each in _packed("\n".join(section.told)))
        yield from (Passage(each, moment, False) for each in _packed_lines(section.exchange))


def _by_section(text: str) -> list[str]:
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
    return _packed_lines(pieces)


def _packed_lines(pieces: list[str]) -> Iterator[str]:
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
    return terms(passage) + character_pairs(passage) + last_characters(passage)


def words_sought(query: str) -> list[str]:
    return list(dict.fromkeys(query_terms(query) + character_pairs(query)[:_MOST_PAIRS]))
