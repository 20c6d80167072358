"""The embedding model's file, fetched or converted once."""

import hashlib
import os
import time
import weakref
from collections.abc import Generator, Sequence
from pathlib import Path

from oxcart.core.errors import ModelError
from oxcart.core.events import Live
from oxcart.models.catalog import ModelSpec, look_up_encoder
from oxcart.models.engines.llama_process import LlamaProcess
from oxcart.models.gguf_header import read_header
from oxcart.models.hubs import HubRefused, HubUnreachable, choose_hub
from oxcart.models.store import ModelStore

_MOST_TOKENS = 256
"""The engine keeps a megabyte for each, with a large vocabulary."""
DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
NO_MODEL = "none"
_RETRY_SECONDS = 3600
"""Behind a firewall, each try at the hub would hold an answer up."""


def chosen_model() -> str:
    return os.environ.get("OXCART_EMBEDDING_MODEL") or DEFAULT_MODEL


def find(name: str) -> Path | None:
    """`name` is a GGUF file, a checkpoint's folder, or a repository."""
    own = Path(name).expanduser()
    path = own.absolute() if own.is_file() else _store().place_of(_spec_of(name)).path
    return path if path.is_file() else None


def ensure(name: str, *, insist: bool = False) -> Generator[Live, None, Path]:
    """`insist`: ask the hub even if it has just failed."""
    if path := find(name):
        return path
    store, spec, endpoint = _store(), _spec_of(name), choose_hub().endpoint
    if Path(spec.repository).is_absolute():
        return (yield from store.convert_folder(spec)).path
    failed = store.folder / f"{hashlib.sha256(f'{endpoint} {name}'.encode()).hexdigest()[:12]}.unreachable"
    if not insist and failed.exists() and time.time() - failed.stat().st_mtime < _RETRY_SECONDS:
        raise ModelError(f"{name} could not be had from {endpoint} within the last hour.")
    try:
        return (yield from store.fetch(spec)).path
    except (HubRefused, HubUnreachable):
        with store.writing():
            failed.touch()
        raise


def _store() -> ModelStore:
    return ModelStore(subfolder="embeddings")


def _spec_of(name: str) -> ModelSpec:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return look_up_encoder(name)
    stamp = max((each.stat().st_mtime_ns for each in folder.iterdir()), default=0)
    digest = hashlib.sha256(bytes(folder.resolve()) + b"%d" % stamp).hexdigest()[:16]
    return ModelSpec(digest, str(folder.resolve()), convert_to="Q8_0", is_encoder=True)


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
        tokens = self._process.client.post("/tokenize", {"content": text, "add_special": True})["tokens"]
        return [*tokens[:-1][: most - 1], tokens[-1]]
