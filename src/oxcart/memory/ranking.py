"""How well each passage fits a query: by its words, by its meaning, and by the passages around it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from oxcart.core.text import mentions, sentences_in
from oxcart.memory.index import Details, Index
from oxcart.search.corpus import Corpus, Scores, WordScores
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
_SAME_SITTING_SECONDS = 600
_ROW = np.dtype([("number", "i8"), *zip(Details._fields, ("i4", "i4", "?", "?", "?", "f8"), strict=True)])


class Timeline(Corpus):
    """A memory's passages, with when and by whom each was said, and what was said around it."""

    index: Index

    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self.rows = np.zeros(0, _ROW)
        """Each place's details."""
        self.codes: dict[str, int] = {}
        """Of labels and workspaces, as `rows` holds them."""
        self.labels: Counter[str] = Counter()
        self.ranks = np.zeros(0, np.int64)
        """Each place's, in the order in which the memories were made."""
        self.neighbours = np.zeros((2, 0), np.int64)
        """The places before and after each, where short passages came one soon after another; or itself."""

    def refresh(self) -> bool:
        if not super().refresh():
            return False
        known = self.rows[np.isin(self.rows["number"], self.numbers)]
        new = self.numbers[len(known) :].tolist()
        # One that another process has removed meanwhile is blank, and never shown.
        details = dict(self.index.details_of(new[0], new[-1])) if new else {}
        added = [Details(*details.get(number, ())) for number in new]
        self.labels.update(each.label for each in added if each.label)
        coded = [
            (number, self._code(each.label), self._code(each.workspace), *each[2:])
            for number, each in zip(new, added, strict=True)
        ]
        self.rows = np.concatenate([known, np.array(coded, _ROW)])
        self._link()
        return True

    def in_view(self, workspace: str | None, *, only_told: bool) -> np.ndarray:
        is_seen: np.ndarray = self.rows["told"] | (not only_told)
        if workspace is not None:
            is_seen &= np.isin(self.rows["workspace"], [self.codes.get(each, -1) for each in ("", workspace)])
        return is_seen

    def _link(self) -> None:
        order = np.argsort(self.rows["created"], kind="stable")
        rows = self.rows[order]
        follows = (np.diff(rows["created"]) < _SAME_SITTING_SECONDS) & (np.diff(rows["workspace"]) == 0)
        follows &= rows["short"][1:] & rows["short"][:-1]
        earlier, later = order[:-1][follows], order[1:][follows]
        self.ranks = np.argsort(order)
        self.neighbours = np.tile(np.arange(len(rows)), (2, 1))
        self.neighbours[0, later], self.neighbours[1, earlier] = earlier, later

    def _code(self, name: str) -> int:
        return self.codes.setdefault(name, len(self.codes))


def ranked(timeline: Timeline, query: str, mode: Mode, embedder: Embedder | None) -> tuple[Scores, Scores]:
    """Each passage's score, NaN if it is no hit; and its likeness, NaN if it has no vector."""
    if mode == "vector" and embedder:
        likeness = timeline.by_meaning(query, embedder)
        return likeness, likeness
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
    return np.where(is_hit, scores, np.nan), likeness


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
    in_one_sentence = max(map(weight_in, sentences_in(text)), default=0)
    return _IN_ONE_SENTENCE * in_one_sentence + _IN_THE_OPENING * weight_in(opening)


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
