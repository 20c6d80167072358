"""What a model's name means."""

import re
from dataclasses import dataclass
from typing import Literal

from oxcart.core.errors import ModelError

DEFAULT = "qwen3.5-4b"
FALLBACK = "smollm3-3b"
_SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"


@dataclass(frozen=True)
class ModelSpec:
    name: str
    repository: str
    file: str | None = None
    """The GGUF file in the repository, or a part of its name such as `Q8_0`."""
    convert_to: Literal["Q4_0", "Q8_0"] | None = None
    """Set where the repository has safetensors to convert instead."""
    weights: str | None = None
    """The repository for transformers, where that is another."""
    otherwise: "ModelSpec | None" = None
    """Where to get the model if a hub refuses this repository."""
    is_encoder: bool = False


ALIASES = {
    spec.name: spec
    for spec in (
        ModelSpec(
            DEFAULT, "unsloth/Qwen3.5-4B-GGUF", file="Qwen3.5-4B-Q4_K_M.gguf", weights="Qwen/Qwen3.5-4B"
        ),
        ModelSpec(
            FALLBACK,
            "ggml-org/SmolLM3-3B-GGUF",
            file="Q4_K_M",
            weights=_SMOLLM3,
            otherwise=ModelSpec(FALLBACK, _SMOLLM3, convert_to="Q4_0"),
        ),
        ModelSpec("smollm2-1.7b", "HuggingFaceTB/SmolLM2-1.7B-Instruct", convert_to="Q4_0"),
        ModelSpec("smollm2-360m", "HuggingFaceTB/SmolLM2-360M-Instruct", convert_to="Q8_0"),
        ModelSpec("smollm2-135m", "HuggingFaceTB/SmolLM2-135M-Instruct", convert_to="Q8_0"),
    )
}

_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w./-]*))?", re.ASCII)


def look_up(name: str) -> ModelSpec:
    """An alias, `owner/repository`, or `owner/repository:file`."""
    for spec in ALIASES.values():
        other = spec.otherwise or spec
        if name.lower() in (spec.name, spec.repository.lower(), other.repository.lower()):
            return spec
    if repository := _REPOSITORY.fullmatch(name):
        return ModelSpec(name, repository[1], repository[2])
    raise ModelError(
        f"Unknown model {name!r}. Use one of {', '.join(ALIASES)}, a .gguf file, or owner/repository."
    )


def look_up_encoder(name: str) -> ModelSpec:
    """A repository's checkpoint is converted, unless one of its GGUF files is named."""
    if repository := _REPOSITORY.fullmatch(name):
        convert_to: Literal["Q8_0"] | None = None if repository[2] else "Q8_0"
        return ModelSpec(name, repository[1], repository[2], convert_to, is_encoder=True)
    raise ModelError(f"{name} is not a GGUF file, a folder or a repository.")
