"""A memory as the search sees it: passages that an embedding model can read whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from oxcart.core.text import estimate_tokens, sentences_in
from oxcart.memory.conversations import sections_in
from oxcart.memory.records import Record, seconds_of
from oxcart.search.passage_index import IndexEntry

_LONGEST = 1200
_SHORT_TOKENS = 120
_SECTION = re.compile(r"\n+(?=#{1,3} )")
_LABEL = re.compile(r"([^\W\d_]{2,20}(?: [A-Z][a-z]{1,20})?)(?:: |：)")


class Details(NamedTuple):
    """What ranking needs of a passage."""

    label: str = ""
    """Who says it or what it is about, as in "Ida: the gate sticks"."""
    workspace: str = ""
    asks: bool = False
    short: bool = False
    """A long passage explains itself, and a short one may need those around it."""
    told: bool = False
    """False for the questions and answers of a saved conversation, kept apart from what was told."""
    created: float = 0.0


def entries_of(record: Record) -> Iterator[IndexEntry]:
    def entry(text: str, created: float, *, told: bool) -> IndexEntry:
        label = found[1] if (found := _LABEL.match(text)) else ""
        asks, short = "?" in text or "？" in text, estimate_tokens(text) <= _SHORT_TOKENS
        return IndexEntry(text, Details(label, record.workspace, asks, short, told, created))

    created = seconds_of(record.created_at)
    if not record.conversation_id:
        text = record.text if record.title in record.text else f"{record.title}\n{record.text}"
        yield from (entry(each, created, told=True) for each in _by_section(text))
        return
    for section in sections_in(record.text):
        moment = max(created, seconds_of(section.heading))
        yield from (entry(each, moment, told=True) for each in _packed("\n".join(section.told)))
        yield from (entry(each, moment, told=False) for each in _packed_lines(section.exchange))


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
