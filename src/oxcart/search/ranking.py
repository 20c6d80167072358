"""How passages are scored; and BM25 over those of one document, which needs no index."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from oxcart.core.cancellation import current_cancellation
from oxcart.files.passages import Passage
from oxcart.search.terms import folded, query_terms, terms

RELATED, CLOSE = 0.2, 0.4
"""Likenesses: a passage is a hit though it has none of the query's words; and it is on the same subject."""
_BARELY_RELATED, _MEANING = 0.15, 3.0
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    matched: frozenset[str]
    """The query's terms that the passage holds."""
    likeness: float = 0.0
    """To the query, in meaning: 0 if they are unrelated or it is not known, 1 if they are the same."""


def rank(passages: Iterable[Passage], query: str) -> list[Hit]:
    """The passages that share a term with the query, best first."""
    wanted = query_terms(query)
    if not wanted:
        return []
    # A cheap look first. A stem is the start of its word, but for a last i: "berri" is that of "berry".
    likely = re.compile("|".join(re.escape(term.removesuffix("i") or term) for term in wanted))
    candidates = []
    total = total_length = 0
    for total, passage in enumerate(passages, start=1):
        if total % 1000 == 0:
            current_cancellation().check()
        text = passage.with_heading
        total_length += len(text)
        if not likely.search(folded(text)):
            continue
        if counts := Counter(term for term in terms(text) if term in wanted):
            candidates.append((passage, counts, len(text)))
    spread = Counter(term for _, counts, _ in candidates for term in counts)
    hits = []
    for passage, counts, length in candidates:
        relative_length = length * total / total_length
        score = sum(rarity(spread[term], total) * bm25(counts[term], relative_length) for term in counts)
        hits.append(Hit(passage, score, frozenset(counts)))
    return sorted(hits, key=lambda hit: -hit.score)


def close_to_best(hits: Sequence[Hit], share: float) -> list[Hit]:
    """Those with at least this share of the first one's score."""
    return [hit for hit in hits if hit.score >= hits[0].score * share]


def worth_of(likeness: Any) -> Any:
    """What a likeness counts for, where having all of a query's words counts 1. It may be an array."""
    return _MEANING * (likeness - _BARELY_RELATED)


def rarity(found_in: int, total: int) -> float:
    return math.log(1 + (total - found_in + 0.5) / (found_in + 0.5))


def bm25(count: Any, relative_length: Any) -> Any:
    """The weight of a term that a passage has so often. Both may be numbers or arrays."""
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative_length)
    return count * (_SATURATION + 1) / (count + damping)
