"""A search of one store, with an embedding model if one is to be had."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property

import numpy as np

from oxcart.core.errors import OxcartError
from oxcart.core.text import is_chinese
from oxcart.memory.corpus import Corpus
from oxcart.memory.ranking import Mode, Ranked, can_read_query, ranked
from oxcart.memory.recalling import Hit
from oxcart.memory.records import seconds_of
from oxcart.models.embedding_files import embedding_files
from oxcart.search.embeddings import Embedder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
NO_MODEL = "none"
_LONGEST_QUERY = 4000


class Searcher:
    def __init__(self, model: str, note: Callable[[str], None]) -> None:
        self._model = model
        self._note = note

    @cached_property
    def _embedder(self) -> Embedder | None:
        if self._model == NO_MODEL:
            return None
        try:
            return Embedder(embedding_files(self._model))
        except OxcartError as error:
            self._note(f"Memory is searched by keyword alone, for lack of an embedding model. {error}")
            return None

    def fetch_again(self) -> None:
        vars(self).pop("_embedder", None)
        if self._model != NO_MODEL:
            with suppress(OxcartError):  # it is told when the model is next needed
                embedding_files(self._model, insist=True)

    def embed(self, corpus: Corpus) -> None:
        corpus.refresh()
        if len(corpus.rows) and self._embedder:
            corpus.embed(self._embedder)

    def search(
        self, corpus: Corpus, query: str, mode: Mode, workspace: str | None, *, only_told: bool = False
    ) -> Iterator[Hit]:
        """Each passage that matches, the best first."""
        corpus.refresh()
        if not (len(corpus.rows) and query.strip()):
            return iter(())
        query = query[:_LONGEST_QUERY]
        embedder = self._embedder_for(query, mode)
        if embedder:
            corpus.embed(embedder)
        ranking = ranked(corpus, query, mode, embedder)
        is_seen = ranking.is_hit & (corpus.rows["told"] | (not only_told))
        if workspace is not None:
            is_seen &= np.isin(
                corpus.rows["workspace"], [corpus.codes.get(each, -1) for each in ("", workspace)]
            )
        places = np.flatnonzero(is_seen)[::-1]  # of two that fit alike, the newer
        best_first = places[np.argsort(-ranking.scores[places], kind="stable")]
        return _hits(corpus, ranking, best_first)

    def _embedder_for(self, query: str, mode: Mode) -> Embedder | None:
        if mode == "keyword":
            return None
        is_known_to_fail = self._model == DEFAULT_MODEL and is_chinese(query)  # so it need not be fetched
        embedder = None if is_known_to_fail else self._embedder
        if embedder and can_read_query(embedder, query):
            return embedder
        if mode == "vector":
            self._note(f"That search went by keyword: the embedding model ({self._model}) cannot read it.")
        return None


def _hits(corpus: Corpus, ranking: Ranked, places: np.ndarray) -> Iterator[Hit]:
    record_at = cache(corpus.index.record_at)
    for place in places:
        row = corpus.rows[place]
        path, text = corpus.index.passage(int(row["number"])) or ("", "")
        if record := record_at(path):
            cosine = float(ranking.cosines[place])
            # Turns that were saved with only their day are told apart by their order.
            turn = float(row["created"]) + int(place) / len(corpus.rows) * 1e-5
            moment = turn if record.conversation_id else seconds_of(record.updated_at)
            likeness = None if math.isnan(cosine) else cosine
            yield Hit(record, float(ranking.scores[place]), text, likeness, moment, bool(row["told"]))
