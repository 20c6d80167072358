"""A search of one store, with an embedding model if one is to be had."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import get_args

import numpy as np

from oxcart.core.errors import InputError, OxcartError
from oxcart.core.events import Progress
from oxcart.core.generators import report, reported
from oxcart.core.text import well_formed
from oxcart.memory.ranking import Mode, Timeline, ranked
from oxcart.memory.recalling import MemoryHit
from oxcart.memory.records import seconds_of
from oxcart.models.embedding_models import ensure
from oxcart.search.embeddings import Embedder, embedder_named

_LONGEST_QUERY = 4000


class Searcher:
    def __init__(self, model: str, note: Callable[[str], None]) -> None:
        self._model = model
        self._note = note
        self._embedder: Embedder | None = None
        self._has_failed = False

    def fetch_again(self) -> None:
        self._has_failed = False
        if embedder_named(self._model):
            with suppress(OxcartError):  # it is told when the model is next needed
                reported(ensure(self._model, insist=True))

    def embed(self, timeline: Timeline, seconds: float = math.inf) -> Embedder | None:
        """Make the vectors that are lacking, the newest first. Returns the model, unless there is none."""
        timeline.refresh()
        self._embedder = embedder = None if self._has_failed else embedder_named(self._model)
        if not (embedder and len(timeline.rows)):
            return None
        try:
            embedder.start()
            lacking = timeline.numbers[timeline.lacking_vectors(embedder)][::-1]
            deadline = time.monotonic() + seconds
            for done in timeline.embed(lacking, embedder):
                if done == len(lacking) or time.monotonic() > deadline:
                    break
                report(Progress("Indexing memory", done, len(lacking)))
        except OxcartError as error:
            self._note(f"Memory is searched by keyword alone, for lack of an embedding model. {error}")
            self._has_failed = True
            return None
        return embedder

    def search(
        self,
        timeline: Timeline,
        query: str,
        mode: Mode,
        workspace: str | None,
        *,
        only_told: bool = False,
        seconds: float = math.inf,
    ) -> Iterator[MemoryHit]:
        """Each passage that matches, the best first. `seconds` are for making vectors."""
        if mode not in get_args(Mode):
            raise InputError(f"There is no search mode {mode!r}. Choose among {', '.join(get_args(Mode))}.")
        timeline.refresh()
        if not (timeline.in_view(workspace, only_told=only_told).any() and query.strip()):
            return
        embedder = None if mode == "keyword" else self.embed(timeline, seconds)
        if mode == "vector" and not embedder:
            self._note("That search went by keyword, since there is no embedding model.")
        scores, likenesses = ranked(timeline, well_formed(query[:_LONGEST_QUERY]), mode, embedder)
        places = np.flatnonzero(~np.isnan(scores) & timeline.in_view(workspace, only_told=only_told))
        record_at = cache(timeline.index.record_at)
        # Of two that fit alike, the newer comes first.
        for place in places[np.lexsort((-timeline.ranks[places], -scores[places]))]:
            row = timeline.rows[place]
            stored = timeline.index.passage(int(row["number"]))
            if stored and (record := record_at(stored.path)):
                # Turns that were saved with only their day are told apart by their order.
                turn = float(row["created"]) + int(timeline.ranks[place]) / len(timeline.rows) * 1e-5
                moment = turn if record.conversation_id else seconds_of(record.updated_at)
                likeness = None if np.isnan(likenesses[place]) else float(likenesses[place])
                yield MemoryHit(record, float(scores[place]), stored.entry.text, likeness, moment)

    def close(self) -> None:
        self._embedder = None
