"""From search hits to what is worth a model's reading: relevant, current, and within a budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from oxcart.core.sentences import sentences_in
from oxcart.memory.conversations import ASKED, NOT_KEPT, SAID, TURN_HEADING, UNSOURCED, parts_of
from oxcart.memory.records import Record, day_of, seconds_of
from oxcart.memory.statements import relation
from oxcart.search.terms import content_terms

_CLOSE_IN_MEANING = 0.4
_LEAST_CHARS = 80


@dataclass(frozen=True)
class Hit:
    record: Record
    score: float
    passage: str
    """The part of the text that matched best."""
    likeness: float | None = None
    """Its cosine to the query, where the embedding model could read both."""

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def text(self) -> str:
        return self.record.text

    @property
    def day(self) -> str:
        turn = TURN_HEADING.search(self.passage)
        return turn[1] if turn else day_of(self.record.updated_at)


@dataclass(frozen=True)
class Recollection:
    record: Record
    text: str
    """As much as is shown."""
    day: str
    truncated: bool = False


@dataclass(frozen=True)
class Recalled:
    memories: list[Recollection]
    unknown_ids: list[str]


def is_relevant(hit: Hit, query: str) -> bool:
    """A search always has a best hit. This asks whether it is a good one."""
    asked, said = content_terms(query), content_terms(hit.passage)
    shared = len(asked & said)
    has_its_words = shared > len(asked) / 2 or (shared >= 2 and shared >= min(len(asked), len(said)) / 2)
    return has_its_words or (hit.likeness or 0) >= _CLOSE_IN_MEANING


def current(hits: Sequence[Hit], *, unsourced: bool) -> list[Recollection]:
    """Without what a newer one repeats or contradicts. `unsourced`: with answers that rested on nothing."""
    newer: list[str] = []
    kept: dict[str, str] = {}
    for hit in sorted(hits, key=lambda hit: (hit.day, seconds_of(hit.record.updated_at)), reverse=True):
        lines = _worth_showing(hit, unsourced=unsourced)
        standing = [line for each in lines if (line := _not_superseded(each, newer))]
        newer += [sentence for text in _told_in(lines) for sentence in sentences_in(text)]
        if any(not line.startswith((ASKED, "#")) for line in standing):
            kept[hit.id] = "\n".join(standing)
    return [Recollection(hit.record, kept[hit.id], hit.day) for hit in hits if hit.id in kept]


def _told_in(lines: Sequence[str]) -> list[str]:
    """What the user stated. A model's answer overrules nothing."""
    return [text for label, text in map(parts_of, lines) if label in ("", SAID)]


def _worth_showing(hit: Hit, *, unsourced: bool) -> list[str]:
    lines = [line for line in hit.passage.split("\n") if line.strip()]
    if not hit.record.conversation_id:
        return lines
    told = _told_in(lines)
    later = _told_in(hit.text.partition(hit.passage)[2].split("\n"))
    corrections = [each for each in later if any(relation(each, old) == "contradiction" for old in told)]
    if corrections:
        return [
            SAID + corrections[-1],
            *(each for line in told if (each := _not_superseded(line, corrections))),
        ]
    left_out = (NOT_KEPT,) if unsourced else (NOT_KEPT, UNSOURCED)
    return [line for line in lines if not (line.startswith(left_out) or TURN_HEADING.match(line))]


def _not_superseded(line: str, newer: Sequence[str]) -> str:
    label, text = parts_of(line)
    for sentence in sentences_in(text) if label != ASKED else ():
        if any(relation(each, sentence) == "contradiction" or each == sentence for each in newer):
            text = text.replace(sentence, "")
    return label + text.rstrip() if text.strip() else ""


def fairly(groups: Sequence[Sequence[Recollection]], max_chars: int) -> list[Recollection]:
    """Each group gets an equal share, and so does each memory within it. What one leaves, the others get."""
    shares = _shares([sum(len(each.text) for each in group) for group in groups], max_chars)
    return [each for group, share in zip(groups, shares, strict=True) for each in _within(group, share)]


def _within(group: Sequence[Recollection], room: int) -> list[Recollection]:
    """Rather the first few than a scrap of each."""
    while len(group) > 1 and sum(min(len(each.text), _LEAST_CHARS) for each in group) > room:
        group = group[: min(len(group) - 1, room)]
    shares = _shares([len(each.text) for each in group], room)
    return [_cut(each, share) for each, share in zip(group, shares, strict=True) if share]


def _cut(memory: Recollection, length: int) -> Recollection:
    if len(memory.text) <= length:
        return memory
    # Half of a figure would be a wrong one.
    return replace(memory, text=memory.text[: length - 1].rstrip("0123456789.,-") + "…", truncated=True)


def _shares(sizes: Sequence[int], room: int) -> list[int]:
    shares = [0] * len(sizes)
    for done, at in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[at] = min(sizes[at], room // (len(sizes) - done))
        room -= shares[at]
    return shares
