"""An embedding model on the embedded engine, in a process of its own."""

import weakref
from collections.abc import Sequence
from pathlib import Path

from oxcart.models.engines.llama_process import LlamaProcess
from oxcart.models.gguf_header import read_header

_MOST_TOKENS = 256
"""The engine keeps a megabyte for each, with a large vocabulary."""


class Encoder:
    def __init__(self, model: Path) -> None:
        self._process = LlamaProcess(read_header(model), _MOST_TOKENS, None, 1)
        self.close = weakref.finalize(self, self._process.close)

    @property
    def is_running(self) -> bool:
        return self._process.is_running

    def encode(self, texts: Sequence[str]) -> list[list[float]]:
        """Of length 1."""
        reply = self._process.client.post("/v1/embeddings", {"input": list(map(self._fitting, texts))})
        return [each["embedding"] for each in reply["data"]]

    def _fitting(self, text: str) -> str | list[int]:
        most = self._process.context_size - 1
        if len(text.encode()) < most / 2:
            return text or " "
        tokens: list[int] = self._process.client.post("/tokenize", {"content": text, "add_special": True})[
            "tokens"
        ]
        return [*tokens[:-1][: most - 1], tokens[-1]]
