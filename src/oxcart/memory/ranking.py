"""How well each passage fits a query: by its words, by its meaning, and by the passages around it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from oxcart.core.text import mentions, sentences_in
from oxcart.memory.timeline import Timeline
from oxcart.search.corpus import Scores, WordScores
from oxcart.search.embeddings import Embedder
from oxcart.search.ranking import RELATED
from oxcart.search.terms import content_terms, index_terms

Mode = Literal["fused", "keyword", "vector"]

# The weights were fitted on the sets in docs/benchmarks.md, and rounded.
_OWN_WORDS = 0.1
_MEANING = 5.0
_WORDS_NEARBY = 0.3
_BEST_NEARBY = 0.5
_NAMED_LABEL = 3.0
_QUESTION_BEFORE = 0.15
_ONLY_ASKS = -0.6
_IN_ONE_SENTENCE = 0.2
_IN_THE_OPENING = 0.15

_READ_CLOSELY = 10
_OPENING_BYTES = 60
_LEAST_USES_OF_A_LABEL = 5


@dataclass(frozen=True)
class Ranked:
    scores: Scores
    is_hit: NDArray[np.bool_]
    likeness: Scores
    """NaN where there is none."""


def ranked(timeline: Timeline, query: str, mode: Mode, embedder: Embedder | None) -> Ranked:
    if mode == "vector" and embedder:
        likeness = timeline.by_meaning(query, embedder)
        return Ranked(likeness, ~np.isnan(likeness), likeness)
    subject, is_named = _without_labels(timeline, query)
    words = list(timeline.by_words(subject))
    own, nearby = _by_words(timeline, words)
    likeness = timeline.by_meaning(subject, embedder) if embedder else np.full_like(own, np.nan)
    match = _OWN_WORDS * own + _MEANING * np.nan_to_num(likeness)
    (before, after), places, asks = timeline.neighbours, np.arange(len(own)), timeline.rows["asks"]
    best_nearby = match[[places, before, before[before], after, after[after]]].max(axis=0)
    scores = match + _WORDS_NEARBY * nearby + _BEST_NEARBY * best_nearby + _NAMED_LABEL * is_named
    scores += _QUESTION_BEFORE * (asks[before] & (before != places)) * (match - match.mean())[before]
    scores += _ONLY_ASKS * (asks & (after != places))
    best = np.lexsort((-timeline.ranks, -scores))[:_READ_CLOSELY]
    texts = (timeline.index.passage(number) for number in timeline.numbers[best].tolist())
    closer = scores[best] + [_for_placing(each.entry.text, words) if each else 0 for each in texts]
    # They only change places, so that their scores stay comparable with the others'.
    scores[best[np.argsort(-closer, kind="stable")]] = scores[best]
    is_hit = (own > 0) | (likeness >= RELATED) | ((is_named | (nearby > 0)) & ~np.isnan(likeness))
    return Ranked(scores, is_hit, likeness)


def _without_labels(timeline: Timeline, query: str) -> tuple[str, NDArray[np.bool_]]:
    """A name that labels many passages says which are meant. Left in, it would drown the other words."""
    usual = (label for label, uses in timeline.labels.items() if uses >= _LEAST_USES_OF_A_LABEL)
    named = [label for label in usual if label.lower() in query.lower() and mentions(query, label)]
    subject = query
    for label in named:
        subject = re.sub(rf"(?i)(?<![a-z]){re.escape(label)}(?:['’]s)?(?![a-z])", "", subject)
    is_named = np.isin(timeline.rows["label"], [timeline.codes[label] for label in named])
    return subject if content_terms(subject) else query, is_named


def _for_placing(text: str, words: Sequence[WordScores]) -> float:
    """An answer's words stand together, and a passage's subject stands first."""

    def weight_in(part: str) -> float:
        held = set(index_terms(part))
        return sum(each.weight for each in words if each.word in held)

    opening = text.encode()[:_OPENING_BYTES].decode(errors="ignore")
    return _IN_ONE_SENTENCE * max(
        map(weight_in, sentences_in(text)), default=0
    ) + _IN_THE_OPENING * weight_in(opening)


def _by_words(timeline: Timeline, words: Sequence[WordScores]) -> tuple[Scores, Scores]:
    """BM25; and the same, with each word counted if the passage or one of two on either side has it."""
    own, nearby = np.zeros((2, len(timeline.rows)), np.float32)
    for _, places, scores, _ in words:
        own[places] += scores
        best = np.zeros_like(nearby)
        best[places] = scores
        for beside in timeline.neighbours:
            for near in (beside[places], beside[beside[places]]):
                np.maximum.at(best, near, scores)
        nearby += best
    return own, nearby
