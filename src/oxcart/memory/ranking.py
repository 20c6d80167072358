"""How well each passage fits a query: by its words, by its meaning, and by the passages around it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from oxcart.core.text import HAN, mentions
from oxcart.memory.corpus import Corpus
from oxcart.memory.passages import words_sought
from oxcart.search.embeddings import Embedder
from oxcart.search.ranking import bm25, rarity
from oxcart.search.terms import can_be_a_part, content_terms

Mode = Literal["fused", "keyword", "vector"]
Scores = NDArray[np.float32]

# The weights were fitted on the English set in docs/benchmarks.md, and rounded.
_OWN_WORDS = 0.2
_WORDS_NEARBY = 0.3
_MEANING = 7.0
_NAMED_LABEL = 2.6
_QUESTION_BEFORE = 0.25

_A_WORDS_START = 0.5
_FEW_WORDS = 2

_NEIGHBOURS = (-2, -1, 0, 1, 2)
_LEAST_USES_OF_A_LABEL = 5
_RELATED, _NOT_UNRELATED = 0.25, 0.1
"""Cosines: enough for a hit, and enough for one whose neighbours match."""


@dataclass(frozen=True)
class Ranked:
    scores: Scores
    is_hit: NDArray[np.bool_]
    cosines: Scores
    """NaN where there is none."""


def ranked(corpus: Corpus, query: str, mode: Mode, embedder: Embedder | None) -> Ranked:
    if mode == "vector" and embedder:
        cosines = corpus.likeness(embedder.vector_of(query))
        return Ranked(cosines, ~np.isnan(cosines), cosines)
    subject, is_named = _without_labels(corpus, query)
    own, nearby = _by_words(corpus, subject)
    cosines = corpus.likeness(embedder.vector_of(subject)) if embedder else np.full_like(own, np.nan)
    # A passage that the model cannot read must not lose by that, so its words stand in for its meaning.
    stand_in = np.nan_to_num(cosines).max(initial=0) * own / (own.max(initial=0) or 1)
    match = _OWN_WORDS * own + _MEANING * np.where(np.isnan(cosines), stand_in, cosines)
    scores = match + _WORDS_NEARBY * nearby + _NAMED_LABEL * is_named
    is_reply = np.concatenate([[False], corpus.rows["asks"][:-1] & (np.diff(corpus.sittings) == 0)])
    scores += _QUESTION_BEFORE * is_reply * np.roll(match - match.mean(), 1)
    is_hit = (own > 0) | (cosines >= _RELATED) | ((is_named | (nearby > 0)) & (cosines >= _NOT_UNRELATED))
    return Ranked(scores, is_hit, cosines)


def can_read_query(embedder: Embedder, query: str) -> bool:
    """Even one Chinese word that the model lacks may be the one that matters."""
    return embedder.reads_chinese or not re.search(f"[{HAN}]", query)


def _without_labels(corpus: Corpus, query: str) -> tuple[str, NDArray[np.bool_]]:
    """A name that labels many passages says which are meant. Left in, it would drown the other words."""
    usual = (label for label, uses in corpus.labels.items() if uses >= _LEAST_USES_OF_A_LABEL)
    named = [label for label in usual if label.lower() in query.lower() and mentions(query, label)]
    subject = query
    for label in named:
        subject = re.sub(rf"(?i)(?<![a-z]){re.escape(label)}(?:['’]s)?(?![a-z])", "", subject)
    is_named = np.isin(corpus.rows["label"], [corpus.codes[label] for label in named])
    return subject if content_terms(subject) else query, is_named


def _postings(corpus: Corpus, query: str) -> Iterator[tuple[float, NDArray[np.int64], NDArray[np.int64]]]:
    """Each word's. One that no memory has, or that stands nearly alone, is also taken as a word's start."""
    whole = content_terms(query)
    for word in words_sought(query):
        places, counts = corpus.postings(word)
        yield 1.0, places, counts
        if word in whole and can_be_a_part(word) and (len(whole) <= _FEW_WORDS or not len(places)):
            longer, ones = corpus.postings(word, as_a_start=True)
            is_new = ~np.isin(longer, places)
            yield _A_WORDS_START, longer[is_new], ones[is_new]


def _by_words(corpus: Corpus, query: str) -> tuple[Scores, Scores]:
    """BM25; and the same, with each word counted if the passage or a neighbour has it."""
    lengths, sittings = corpus.rows["length"], corpus.sittings
    usual_length = lengths.mean()
    own, nearby = np.zeros((2, len(lengths)), np.float32)
    for weight, places, counts in _postings(corpus, query):
        scores = weight * rarity(len(places), len(lengths)) * bm25(counts, lengths[places] / usual_length)
        own[places] += scores
        best = np.zeros_like(nearby)
        for step in _NEIGHBOURS:
            near = np.clip(places + step, 0, len(lengths) - 1)
            np.maximum.at(best, near, (scores * (sittings[near] == sittings[places])).astype(np.float32))
        nearby += best
    return own, nearby
