"""From search hits to what is worth a model's reading: relevant, current, and within a budget."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from oxcart.core.errors import OxcartError
from oxcart.files.workspace import Workspace
from oxcart.memory.conversations import ASKED, NOT_KEPT, SAID, TURN_HEADING, UNSOURCED, parts_of
from oxcart.memory.records import Record, day_of, seconds_of
from oxcart.memory.statements import clauses_in, relation
from oxcart.search.terms import content_terms

_UNTELLING = re.compile("我们?|哪[一]?[天家年个位种里儿]?|几[点号个岁月]?|啥|多大|名字|时候|(?<=[住放停])在")
"""Pronouns and question words. They go first, since jieba would join them to the words beside them."""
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
    def heading(self) -> str:
        """Two memories under different headings may both be true, however alike their words."""
        if self.record.conversation_id:
            return ""
        first_line = self.passage.partition("\n")[0]
        return first_line if first_line.startswith("#") else self.record.title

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
    folder: Path = Path()
    left_out: Sequence[str] = ()
    """The ids of those for which the budget had no room."""


def is_relevant(hit: Hit, query: str) -> bool:
    """A search always has a best hit. This asks whether it is a good one."""
    asked, said = (content_terms(_UNTELLING.sub(" ", text)) for text in (query, hit.passage))
    shared = len(asked & said)
    if hit.likeness is None:
        return shared > 0 and (shared >= len(asked) / 2 or shared >= max(2, len(said) / 2))
    return hit.likeness >= _CLOSE_IN_MEANING or shared >= max(2, min(len(asked), len(said)) / 2)


def without_superseded(hits: Sequence[Hit], *, unsourced: bool) -> list[Recollection]:
    """Without what a newer one repeats or contradicts. `unsourced`: with answers that rested on nothing."""
    newer: list[tuple[str, str]] = []
    kept: dict[str, str] = {}
    for hit in sorted(hits, key=lambda hit: (hit.day, seconds_of(hit.record.updated_at)), reverse=True):
        lines = _worth_showing(hit, unsourced=unsourced)
        rivals = [text for heading, text in newer if not (heading and hit.heading) or heading == hit.heading]
        standing = [line for each in lines if (line := _not_superseded(each, rivals))]
        newer += [(hit.heading, clause) for clause in _told_in(lines)]
        if any(not line.startswith((ASKED, "#")) and line != hit.heading for line in standing):
            kept[hit.id] = "\n".join(standing)
    return [Recollection(hit.record, kept[hit.id], hit.day) for hit in hits if hit.id in kept]


def _told_in(lines: Sequence[str]) -> list[str]:
    """The clauses that the user stated. A model's answer overrules nothing."""
    stated = (text for label, text in map(parts_of, lines) if label in ("", SAID))
    return [clause.text for text in stated for clause in clauses_in(text)]


def _worth_showing(hit: Hit, *, unsourced: bool) -> list[str]:
    lines = [line for line in hit.passage.split("\n") if line.strip()]
    if not hit.record.conversation_id:
        return lines
    told, later = _told_in(lines), _told_in(hit.text.partition(hit.passage)[2].split("\n"))
    corrections = [each for each in later if any(relation(each, old) == "contradiction" for old in told)]
    if corrections:
        still_true = filter(None, (_not_superseded(each, corrections) for each in told))
        return [SAID + each for each in (*still_true, corrections[-1])]
    if _rests_on_a_changed_file(hit.record):
        return [line for line in lines if line.startswith(SAID)]
    left_out = (NOT_KEPT,) if unsourced else (NOT_KEPT, UNSOURCED)
    return [line for line in lines if not (line.startswith(left_out) or TURN_HEADING.match(line))]


def _rests_on_a_changed_file(record: Record) -> bool:
    if not (record.workspace and record.files):
        return False
    try:
        workspace = Workspace(record.workspace)
    except OxcartError:
        return True
    return any(workspace.version_of(path) != version for path, version in record.files.items())


def _not_superseded(line: str, newer: Sequence[str]) -> str:
    label, text = parts_of(line)
    clauses = [] if label == ASKED else list(clauses_in(text))
    for clause in reversed(clauses):
        if any(each == clause.text or relation(each, clause.text) == "contradiction" for each in newer):
            text = text[: clause.start] + text[clause.start + len(clause.text) :]
    return label + text.strip() if re.search(r"\w", text) else ""


def within_budget(groups: Sequence[Sequence[Recollection]], max_chars: int) -> list[Recollection]:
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
