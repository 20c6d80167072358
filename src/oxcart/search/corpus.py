"""An index's passages as arrays, scored by their words and by their meaning. Only changes are read again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oxcart.core.cancellation import current_cancellation
from oxcart.search.embeddings import Embedder
from oxcart.search.passage_index import Integers, PassageIndex
from oxcart.search.ranking import bm25, rarity
from oxcart.search.terms import can_be_a_part, content_terms, weighted_terms

Scores = NDArray[np.float32]

MOST_VECTORS = 200_000
"""They are held in memory. Later passages are found by keyword."""
_AT_ONCE = 8
_LOADED_AT_ONCE = 4096
_A_WORDS_START = 0.5
_FEW_WORDS = 2


class WordScores(NamedTuple):
    word: str
    places: Integers
    scores: Scores
    weight: float
    """About what a passage of the usual length gets for having the word once."""


class Corpus:
    """A passage's place is its position in `numbers`, and in every array of scores."""

    def __init__(self, index: PassageIndex) -> None:
        self.index = index
        self._rows = np.zeros((0, 3), np.int64)
        self._seen: dict[str, object] = {"changes": None, "removals": None}
        self._vector_rows: Integers
        """For each place, its row of `_vectors`, or -1."""
        self._forget_vectors("")

    @property
    def numbers(self) -> Integers:
        return self._rows[:, 0]

    def refresh(self) -> bool:
        """Whether anything had changed."""
        with self.index.transaction("DEFERRED"):
            state = {name: self.index.state(name) for name in self._seen}
            if state == self._seen:
                return False
            added = self.index.lengths_after(int(self.numbers.max(initial=0)))
            if state["removals"] != self._seen["removals"]:
                stays = np.isin(self.numbers, self.index.numbers())
                self._rows, self._vector_rows = self._rows[stays], self._vector_rows[stays]
        self._rows = np.asfortranarray(np.concatenate([self._rows, added]))
        self._vector_rows = np.concatenate([self._vector_rows, np.full(len(added), -1)])
        self._seen = state
        if self._vector_count > 2 * len(self._rows):  # most are of passages that have gone
            self._forget_vectors(self._model)
        return True

    def places_of(self, numbers: Integers) -> Integers:
        """What another process has only just added is left out."""
        return np.searchsorted(self.numbers, numbers[np.isin(numbers, self.numbers)])

    def by_words(self, query: str) -> Iterator[WordScores]:
        """BM25 for each word. One that nothing has, or that stands nearly alone, also starts longer words."""
        lengths, whole = self._rows[:, 1], content_terms(query)
        usual_length = max(1.0, lengths.sum() / max(1, len(lengths)))

        def scored(places: Integers, counts: Integers | int, share: float) -> Scores:
            weight = share * rarity(len(places), len(lengths))
            return np.asarray(weight * bm25(counts, lengths[places] / usual_length), np.float32)

        for word, share in weighted_terms(query).items():
            places, counts = np.unique(self.places_of(self.index.occurrences(word)), return_counts=True)
            weight = share * rarity(len(places), len(lengths)) if word in whole or len(places) else 0
            yield WordScores(word, places, scored(places, counts, share), weight)
            if word in whole and can_be_a_part(word) and (len(whole) <= _FEW_WORDS or not len(places)):
                longer = self.places_of(self.index.starting_with(word))
                is_new = ~np.isin(longer, places)
                yield WordScores(word, longer[is_new], scored(longer, 1, share * _A_WORDS_START)[is_new], 0)

    def by_meaning(self, query: str, embedder: Embedder) -> Scores:
        """Each passage's likeness to the query, or NaN if it has no vector."""
        self._load_vectors(embedder)
        likeness = np.full(len(self._rows), np.nan, np.float32)
        if (has_one := self._vector_rows >= 0).any():
            cosines = self._vectors[: self._vector_count] @ embedder.vectors_of([query])[0]
            likeness[has_one] = embedder.likeness(cosines[self._vector_rows[has_one]])
        return likeness

    def wanting_vectors(self) -> NDArray[np.bool_]:
        wants = self._rows[:, 2] > 0
        return np.asarray(wants & (np.cumsum(wants) <= MOST_VECTORS))

    def lacking_vectors(self, embedder: Embedder) -> NDArray[np.bool_]:
        self._load_vectors(embedder)
        return self.wanting_vectors() & (self._vector_rows < 0)

    def embed(self, numbers: Integers, embedder: Embedder) -> Iterator[int]:
        """Make and store these passages' vectors, a few at a time. Yields how many are done."""
        for start in range(0, len(numbers), _AT_ONCE):
            current_cancellation().check()
            batch = numbers[start : start + _AT_ONCE].tolist()
            texts = {number: each.entry.in_full for number in batch if (each := self.index.passage(number))}
            vectors = embedder.vectors_of(list(texts.values())).astype(np.float16) if texts else ()
            stored = zip(texts, (each.tobytes() for each in vectors), strict=True)
            self.index.put_vectors(stored, embedder.fingerprint)
            yield start + len(batch)

    def _forget_vectors(self, model: str) -> None:
        self._model, self._last_vector, self._vector_count = model, 0, 0
        self._vectors = np.zeros((0, 0), np.float32)
        self._vector_rows = np.full(len(self._rows), -1)

    def _load_vectors(self, embedder: Embedder) -> None:
        if self._model != embedder.fingerprint:
            self._forget_vectors(embedder.fingerprint)
        newest = self.numbers.max(initial=0)
        stored = self.index.vectors_after(self._last_vector, self._model)
        is_in_step = True
        while rows := stored.fetchmany(_LOADED_AT_ONCE):
            ids, numbers = (np.array([row[at] for row in rows]) for at in (0, 1))
            vectors = np.frombuffer(b"".join(row[2] for row in rows), np.float16).reshape(len(rows), -1)
            self._keep(self.places_of(numbers), vectors[np.isin(numbers, self.numbers)])
            # The vector of a passage that is not known yet must be read again.
            is_in_step = is_in_step and numbers.max() <= newest
            self._last_vector = int(ids[-1]) if is_in_step else self._last_vector

    def _keep(self, places: Integers, vectors: NDArray[np.float16]) -> None:
        start, end = self._vector_count, self._vector_count + len(vectors)
        if end > len(self._vectors):
            room = max(end, int(self.wanting_vectors().sum())) * 5 // 4
            kept, self._vectors = self._vectors[:start], np.zeros((room, vectors.shape[1]), np.float32)
            self._vectors[:start] = kept.reshape(start, vectors.shape[1])
        if len(vectors):
            self._vectors[start:end] = vectors
        self._vector_rows[places], self._vector_count = np.arange(start, end), end
