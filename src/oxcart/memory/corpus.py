"""The index's passages as arrays, for a search to scan. Only what has changed is read again."""

from collections import Counter
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from oxcart.core.cancellation import current_cancellation
from oxcart.memory.index import Index, Row
from oxcart.search.embeddings import Embedder, Vector

_SAME_SITTING_SECONDS = 600
_SAVED_AT_ONCE = 200
_ROW = np.dtype(list(zip(Row._fields, ("i8", "f4", "i4", "?", "?", "?", "f8", "i4"), strict=True)))


class Corpus:
    """Its arrays hold the passages in the order in which their memories were made."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.rows = np.zeros(0, _ROW)
        self.codes: dict[str, int] = {}
        """Of labels and workspaces, as `rows` holds them."""
        self.labels: Counter[str] = Counter()
        self.sittings: NDArray[np.int64] = np.zeros(0, np.int64)
        """Short passages that were added one soon after another share a number."""
        self._places = np.zeros(1, np.int64)
        self._seen: dict[str, object] = {"changes": None, "removals": None}
        self._vectors = np.zeros((0, 0), np.float32)
        """By passage number. A text that the model cannot read has zeros."""
        self._has_vector = np.zeros(0, bool)
        self._is_read = np.zeros(0, bool)

    def refresh(self) -> None:
        with self.index.transaction("DEFERRED"):
            state = {name: self.index.state(name) for name in self._seen}
            if state == self._seen:
                return
            added = self.index.rows_after(len(self._places) - 1)
            if state["removals"] != self._seen["removals"]:
                self.rows = self.rows[np.isin(self.rows["number"], self.index.numbers())]
        self.labels.update(row.label for row in added if row.label)
        coded = [(*row[:2], self._code(row.label), *row[3:-1], self._code(row.workspace)) for row in added]
        rows = np.concatenate([self.rows, np.array(coded, _ROW)])
        self.rows = rows = rows[np.argsort(rows["created"], kind="stable")]
        self._places = np.full(added[-1].number + 1 if added else len(self._places), -1)
        self._places[rows["number"]] = np.arange(len(rows))
        follows = (np.diff(rows["created"]) < _SAME_SITTING_SECONDS) & (np.diff(rows["workspace"]) == 0)
        follows &= rows["short"][1:] & rows["short"][:-1]
        self.sittings = np.concatenate([[0], np.cumsum(~follows)])[: len(rows)]
        self._seen = state

    def postings(self, word: str, *, as_a_start: bool = False) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The places that have it, and how often. What another process has only just added is left out."""
        numbers, counts = self.index.postings_from(word) if as_a_start else self.index.postings(word)
        is_known = numbers < len(self._places)
        places, counts = self._places[numbers[is_known]], counts[is_known]
        return places[places >= 0], counts[places >= 0]

    def likeness(self, vector: Vector) -> NDArray[np.float32]:
        """Each passage's cosine, or NaN if the model cannot read it."""
        numbers = self.rows["number"]
        cosines = (self._vectors[: len(self._places)] @ vector)[numbers]
        return np.where(self._is_read[numbers], cosines, np.float32("nan"))

    def embed(self, embedder: Embedder) -> None:
        """Load the vectors that are stored, and make the rest."""
        self._make_room(embedder.size)
        if lacking := self._lacking():
            for number, stored in self.index.vectors_from(min(lacking), embedder.fingerprint):
                if number < len(self._places):
                    self._keep(number, stored)
        waiting = iter(self._lacking())
        while numbers := list(islice(waiting, _SAVED_AT_ONCE)):
            current_cancellation().check()
            made = [(number, self._vector_for(number, embedder)) for number in numbers]
            self.index.put_vectors(made, embedder.fingerprint)
            for number, stored in made:
                self._keep(number, stored)

    def _vector_for(self, number: int, embedder: Embedder) -> bytes:
        _, text = self.index.passage(number) or ("", "")
        return embedder.vector_of(text).astype(np.float16).tobytes() if embedder.can_read(text) else b""

    def _keep(self, number: int, stored: bytes) -> None:
        self._has_vector[number] = True
        self._is_read[number] = len(stored) == 2 * self._vectors.shape[1]
        if self._is_read[number]:
            self._vectors[number] = np.frombuffer(stored, np.float16)

    def _lacking(self) -> list[int]:
        numbers = self.rows["number"]
        return list(map(int, numbers[~self._has_vector[numbers]]))

    def _make_room(self, size: int) -> None:
        if len(self._places) > len(self._vectors):
            more = (0, len(self._places) * 5 // 4 + 100 - len(self._vectors))
            self._vectors = np.pad(self._vectors.reshape(len(self._vectors), size), (more, (0, 0)))
            self._has_vector, self._is_read = np.pad(self._has_vector, more), np.pad(self._is_read, more)

    def _code(self, name: str) -> int:
        return self.codes.setdefault(name, len(self.codes))
