"""An embedding model's two files, fetched once."""

import hashlib
import logging
import re
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from oxcart.core.errors import ModelError
from oxcart.core.text import size_of
from oxcart.models.download import download, wait_for
from oxcart.models.hubs import Hub, HubUnreachable, choose_hub
from oxcart.system.storage import models_folder, storing

_TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_RETRY_SECONDS = 3600
"""Behind a firewall, each try at the hub would hold an answer up."""

_log = logging.getLogger("oxcart")


@dataclass(frozen=True)
class EmbeddingFiles:
    weights: Path
    tokenizer: Path


def embedding_files(name: str, *, insist: bool = False) -> EmbeddingFiles:
    """`name` is a folder or a repository. `insist`: ask the hub even if it has just failed."""
    folder = _folder_of(name)
    if not _files_in(folder) and not Path(name).is_dir() and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        with storing(folder, "OXCART_MODELS"):
            folder.mkdir(parents=True, exist_ok=True)
            _fetch_unless_down(choose_hub(), name, folder, insist=insist)
    if files := _files_in(folder):
        return files
    raise ModelError(f"{name} is neither a folder nor a repository with {_TOKENIZER} and model.onnx.")


def files_on_disk(name: str) -> EmbeddingFiles | None:
    return _files_in(_folder_of(name))


def _folder_of(name: str) -> Path:
    own = Path(name).expanduser()
    return own if own.is_dir() else models_folder() / "embeddings" / quote(name, safe="")


def _files_in(folder: Path) -> EmbeddingFiles | None:
    weights = next((folder / each for each in _WEIGHTS if (folder / each).is_file()), None)
    tokenizer = folder / _TOKENIZER
    return EmbeddingFiles(weights, tokenizer) if weights and tokenizer.is_file() else None


def _fetch_unless_down(hub: Hub, name: str, folder: Path, *, insist: bool) -> None:
    failed = folder / f"{hashlib.sha256(hub.endpoint.encode()).hexdigest()[:12]}.unreachable"
    if not insist and failed.exists() and time.time() - failed.stat().st_mtime < _RETRY_SECONDS:
        raise ModelError(f"{hub.endpoint} could not be reached within the last hour.")
    try:
        _fetch(hub, name, folder)
    except HubUnreachable:
        failed.touch()
        raise


def _fetch(hub: Hub, name: str, folder: Path) -> None:
    remote = {file.path: file for file in hub.files(name)}
    weights = next((remote[each] for each in _WEIGHTS if each in remote), None)
    if weights is None or _TOKENIZER not in remote:
        return
    _log.warning("Fetching %s (%s), for memory's search by meaning.", name, size_of(weights.size))
    lock = FileLock(folder / ".lock", timeout=0, thread_local=False)
    try:
        list(wait_for(lock, name))  # these report progress, which is not shown here
        for file in (remote[_TOKENIZER], weights):
            list(download(hub, file, folder / Path(file.path).name))
    finally:
        lock.release()
