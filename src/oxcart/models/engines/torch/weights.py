"""A transformers model and its tokenizer, loaded once for all the agents that use it."""

import hashlib
import threading
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers

from oxcart.core.errors import InputError, ModelError
from oxcart.core.text import shorten

_loaded: "weakref.WeakValueDictionary[tuple[Any, ...], Weights]" = weakref.WeakValueDictionary()
_loading = threading.Lock()


@dataclass(frozen=True)
class Checkpoint:
    name: str
    tokenizer: str | None
    trust_remote_code: bool
    local_files_only: bool


def load(origin: Checkpoint, device: str | None, dtype: str | None) -> "Weights":
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise InputError(f"The device is {device}, but this PyTorch finds no GPU. Set it to cpu.")
    # Most CPUs only emulate half precision.
    key = (origin, device, dtype or ("float32" if device == "cpu" else "auto"))
    with _loading:
        weights = _loaded.get(key) or Weights(*key)
        _loaded[key] = weights
        return weights


class Weights:
    def __init__(self, origin: Checkpoint, device: str, dtype: str) -> None:
        name = origin.name
        transformers.logging.disable_progress_bar()
        try:
            self.tokenizer = _from_pretrained(transformers.AutoTokenizer, origin.tokenizer or name, origin)
            model = _from_pretrained(transformers.AutoModelForCausalLM, name, origin, dtype=dtype)
            self.model = model.to(device).eval()
        except Exception as error:  # transformers has no class of its own for these
            cause = shorten(str(error.__cause__ or error), 200).rstrip(".")
            raise ModelError(
                f"transformers cannot load {name} ({cause}). Check the name or the folder."
            ) from error
        config = self.model.config.get_text_config()
        self.architecture = str(config.model_type)
        self.context_size = int(getattr(config, "max_position_embeddings", None) or 8192)
        listed = self.model.generation_config.eos_token_id
        ends = listed if isinstance(listed, list) else [listed]
        self.ends = {self.tokenizer.eos_token_id, *ends} - {None}
        """The tokens that end a reply."""
        vocabulary = repr(sorted(self.tokenizer.get_vocab().items()))
        self.fingerprint = hashlib.sha256(vocabulary.encode()).hexdigest()[:16]


def _from_pretrained(loader: Any, name: str, origin: Checkpoint, **options: Any) -> Any:
    """A model that is already on disk is loaded without asking the hub."""
    options["trust_remote_code"] = origin.trust_remote_code
    try:
        return loader.from_pretrained(name, local_files_only=True, **options)
    except (OSError, ValueError):
        if origin.local_files_only or Path(name).exists():
            raise
    return loader.from_pretrained(name, **options)
