"""Texts as vectors. The model is fetched and started only when one is needed."""

import threading
import weakref
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oxcart.core.generators import reported
from oxcart.core.system.storage import models_folder
from oxcart.models.embedding_models import NO_MODEL, Encoder, ensure, find

Vectors = NDArray[np.float32]

_UNRELATED = (
    "Why do cats purr?",
    "The bridge was repainted in spring.",
    "Interest is paid every quarter.",
    "Who won the final?",
    "把土豆切成小块。",
    "明天有大雾吗？",
)
_shared: "weakref.WeakValueDictionary[object, Embedder]" = weakref.WeakValueDictionary()
_sharing = threading.Lock()


def embedder_named(name: str) -> "Embedder | None":
    """One process serves all who hold it, and ends when the last lets go."""
    with _sharing:
        return None if name == NO_MODEL else _shared.setdefault((name, models_folder()), Embedder(name))


class Embedder:
    def __init__(self, name: str) -> None:
        self.name = name
        self._encoder: Encoder | None = None
        self._starting = threading.Lock()

    @property
    def fingerprint(self) -> str:
        """Changes with the model. Empty until that is on disk."""
        path = find(self.name)
        return f"{path}:{path.stat().st_size}:{path.stat().st_mtime_ns}" if path else ""

    def start(self) -> Encoder:
        with self._starting:
            if not (self._encoder and self._encoder.is_running):
                self._encoder = Encoder(reported(ensure(self.name)))
            return self._encoder

    def vectors_of(self, texts: Sequence[str]) -> Vectors:
        return np.array(self.start().encode(texts), np.float32)

    def likeness(self, cosines: Vectors) -> Vectors:
        """0 for unrelated texts and 1 for the same. Their cosine is 0.05 in one model and 0.55 in another."""
        return (cosines - self._floor) / (1 - self._floor)

    @cached_property
    def _floor(self) -> float:
        vectors = self.vectors_of(_UNRELATED)
        return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
