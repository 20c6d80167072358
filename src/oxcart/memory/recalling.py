"""From search hits to what is worth a model's reading: what is relevant, whole, and within a budget."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from oxcart.memory.records import Record
from oxcart.search.ranking import CLOSE
from oxcart.search.terms import content_terms, is_found_in

_UNTELLING = re.compile("我们?|哪[一]?[天家年个位种里儿]?|几[点号个岁月]?|啥|多大|名字|时候|(?<=[住放停])在")
"""Stop words that must go before the text is cut, since jieba would join them to the words beside them."""
_NAME = re.compile(r"(?<=[^\s.!?] )[A-Z][\w-]+")
_CLOSE_TO_BEST = 0.7


@dataclass(frozen=True)
class MemoryHit:
    record: Record
    score: float
    passage: str
    """The part of the text that matched."""
    likeness: float | None = None
    """To the query, in meaning: 0 if they are unrelated, 1 if they are the same."""
    moment: float = 0.0
    """When it was said or last changed, in seconds."""

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def text(self) -> str:
        return self.record.text


@dataclass(frozen=True)
class Recollection:
    record: Record
    text: str
    """The whole memory, or a whole passage or turn of a long one."""
    moment: float

    @property
    def day(self) -> str:
        return f"{datetime.fromtimestamp(self.moment):%Y-%m-%d}"


@dataclass(frozen=True)
class Recalled:
    memories: list[Recollection]
    unknown_ids: list[str]
    folder: Path = Path()
    left_out: Sequence[str] = ()
    """The ids of those for which there was no room."""


def is_relevant(hit: MemoryHit, query: str) -> bool:
    """A search always has a best hit. This asks whether it is a good one."""
    asked, said = (content_terms(_UNTELLING.sub(" ", text)) for text in (query, hit.passage))
    shared = sum(is_found_in(word, said) for word in asked)
    if query.strip() in hit.passage or 0 < shared == len(asked):
        return True
    if any(name in hit.passage for name in _NAME.findall(query)):
        return True
    if hit.likeness is None:
        return shared > 0 and (shared >= len(asked) / 2 or shared >= max(2, len(said) / 2))
    return hit.likeness >= CLOSE or shared >= max(2, min(len(asked), len(said)) / 2)


def by_priority(hits: Sequence[MemoryHit]) -> list[MemoryHit]:
    """The best, then the newest of those that fit about as well, or a correction might be crowded out."""
    close = [hit for hit in hits[1:] if hit.score >= _CLOSE_TO_BEST * hits[0].score]
    return [*hits[:1], *sorted(close, key=lambda hit: -hit.moment), *hits[1 + len(close) :]]


def within_budget(groups: Sequence[Sequence[Recollection]], max_chars: int) -> list[Recollection]:
    """Whole memories, in each group's order. Each group has an equal share, and what others leave."""
    taken: set[int] = set()
    room = max_chars
    for share in (max_chars // len(groups), max_chars):
        for group in groups:
            left = min(share, room)
            for memory in group:
                if id(memory) not in taken and len(memory.text) <= left:
                    taken.add(id(memory))
                    left, room = left - len(memory.text), room - len(memory.text)
    return [memory for group in groups for memory in group if id(memory) in taken]
