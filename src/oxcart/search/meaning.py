"""When a folder's vectors are made: before a search that needs them and has few to wait for, or when idle."""

import sqlite3
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import Cancelled, OxcartError
from oxcart.core.events import Progress
from oxcart.core.generators import report
from oxcart.core.system.idle import wait_until_idle
from oxcart.search.corpus import Corpus, Scores
from oxcart.search.embeddings import Embedder
from oxcart.search.passage_index import Integers, PassageIndex

LABEL = "Indexing by meaning"
_MOST_WAITED_FOR = 3000
_MOST_SECONDS = 20.0
_SECONDS_TO_JUDGE = 1.5
_FEW = 8
"""So many passages are no wait."""


class Meaning:
    def __init__(self, embedder: Embedder, index_file: Path) -> None:
        self._embedder = embedder
        self._index_file = index_file
        self._background: threading.Thread | None = None
        self._stop = Cancellation()

    def scores(
        self, corpus: Corpus, query: str, among: NDArray[np.bool_], *, is_needed: bool
    ) -> tuple[Scores | None, str]:
        """Each passage's likeness, once most have a vector; and what to tell of those that have none."""
        wanted = int((corpus.wanting_vectors() & among).sum())
        try:
            lacking = self._lacking(corpus, among)
            is_in_use = 2 * len(lacking) <= wanted
            if 0 < len(lacking) <= (_MOST_WAITED_FOR if is_needed else _FEW * is_in_use):
                self._embed_if_quick(corpus, lacking)
                lacking = self._lacking(corpus, among)
            likeness = corpus.by_meaning(query, self._embedder) if 2 * len(lacking) <= wanted else None
        except OxcartError as error:
            return None, f"The folder was searched by keyword alone, for lack of an embedding model. {error}"
        if not len(lacking):
            return likeness, ""
        self._start_in_background()
        return likeness, "Search by meaning is not ready for all of the folder. `oxcart index` makes it so."

    def embed_all(self, corpus: Corpus) -> None:
        lacking = self._lacking(corpus, True)
        for done in corpus.embed(lacking, self._embedder):
            report(Progress(LABEL, done, len(lacking)))

    def close(self) -> None:
        self._stop.cancel()
        if self._background:
            self._background.join(1)

    def _lacking(self, corpus: Corpus, among: NDArray[np.bool_] | bool) -> Integers:
        return corpus.numbers[corpus.lacking_vectors(self._embedder) & among]

    def _embed_if_quick(self, corpus: Corpus, lacking: Integers) -> None:
        self._embedder.start()
        started = time.monotonic()
        for done in corpus.embed(lacking, self._embedder):
            report(Progress(LABEL, done, len(lacking)))
            seconds = time.monotonic() - started
            if seconds > _SECONDS_TO_JUDGE and seconds * len(lacking) / done > _MOST_SECONDS:
                break

    def _start_in_background(self) -> None:
        if not (self._background and self._background.is_alive()):
            self._background = threading.Thread(target=self._embed_when_idle, daemon=True)
            self._background.start()

    def _embed_when_idle(self) -> None:
        self._stop.make_current()
        with suppress(Cancelled, OxcartError, sqlite3.Error):  # the next search meets the fault, and tells it
            self._stop.sleep(2)
            wait_until_idle()
            if not self._index_file.exists():
                return
            with closing(PassageIndex(self._index_file)) as index:
                corpus = Corpus(index)
                corpus.refresh()
                for _ in corpus.embed(self._lacking(corpus, True), self._embedder):
                    wait_until_idle()
