"""Choosing the passages that are shown: enough to hold the answer, within a budget."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Literal

from oxcart.builtin.presenting import show_passages
from oxcart.core.text import clip_to_tokens, estimate_tokens
from oxcart.files.documents import Document
from oxcart.files.passages import Passage
from oxcart.search.findings import Findings
from oxcart.search.ranking import Hit, close_to_best

CLOSE_TO_BEST = 0.45
_BESIDE = 0.55
"""What a passage is worth for standing next to a hit, as a share of that hit."""


def from_document(
    document: Document, search: Callable[[], list[Hit]], budget: int
) -> tuple[list[Passage], Literal["whole", "start", "excerpts"]]:
    """Those to show, in their order, and how much of it they are."""
    start = list(islice(document.passages(), budget))
    opening = fitting(([each] for each in start), budget, in_order=True)
    if opening == start:
        return start, "whole"
    hits = close_to_best(search(), CLOSE_TO_BEST)[:budget]
    if not hits:
        return opening, "start"
    places = {passage: at for at, passage in enumerate(document.passages())}
    chosen = fitting(_with_their_tables(hits, list(places), budget), budget)
    return sorted(chosen, key=lambda each: places.get(each, 0)), "excerpts"


def _with_their_tables(
    hits: Sequence[Hit], passages: Sequence[Passage], budget: int
) -> Iterable[list[Passage]]:
    """A row comes with all of its table if that fits, and else with the first rows, which may be headers."""
    groups = (
        list(group) for heading, group in groupby(passages, lambda each: each.heading) if "|" in heading
    )
    tables = {row: table for table in groups for row in table}
    for hit in hits:
        if table := tables.get(hit.passage):
            fits = estimate_tokens(show_passages(table)) < budget
            yield table if fits else list(dict.fromkeys([table[0], hit.passage]))
        yield [hit.passage]


def from_search(found: Findings, hits: Sequence[Hit], budget: int) -> list[Passage]:
    """The best hits, and what stands beside the very best. Its file comes last, nearest the question."""
    worth = {hit.passage: hit.score for hit in hits}
    best = max(worth, key=worth.__getitem__)
    before, after = found.around.get(best, (None, None))
    for neighbour in filter(None, (before, after)):
        worth[neighbour] = min(0.99 * worth[best], worth.get(neighbour, 0) / 2 + _BESIDE * worth[best])
    close = (each for each in worth if worth[each] >= CLOSE_TO_BEST * worth[best])
    chosen = fitting(([each] for each in sorted(close, key=lambda each: -worth[each])), budget)
    files = list(dict.fromkeys(each.path for each in chosen))
    order = {before: -1, best: 0, after: 1}
    return sorted(
        chosen,
        key=lambda each: (-files.index(each.path), each.page or 0, each.line or 0, order.get(each, -2)),
    )


def fitting(groups: Iterable[list[Passage]], budget: int, *, in_order: bool = False) -> list[Passage]:
    """The groups that fit, and always something of the first. `in_order`: none after one that does not."""
    chosen: list[Passage] = []
    for group in groups:
        new = [each for each in group if each not in chosen]
        together = sorted([*chosen, *new], key=lambda each: (each.path, each.heading))
        if estimate_tokens(show_passages(together)) <= budget:
            chosen += new
        elif not chosen and len(group) == 1:
            return [replace(group[0], text=clip_to_tokens(group[0].text, max(budget, 200)))]
        elif in_order:
            break
    return chosen
