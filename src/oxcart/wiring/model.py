"""From a model's name to something that replies."""

import os
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path

from oxcart.core.errors import InputError
from oxcart.core.events import Live, Progress
from oxcart.core.model import Engine, Model
from oxcart.core.profile import GUIDED, NATIVE, Profile
from oxcart.dialects.guided import Guided
from oxcart.dialects.qwen35 import Qwen35
from oxcart.engines.chat import ChatModel
from oxcart.engines.embedded import EmbeddedEngine
from oxcart.engines.http import JsonClient
from oxcart.engines.llama_process import LlamaProcess
from oxcart.engines.prefix_cache import DEFAULT_LIMIT, PrefixCache
from oxcart.engines.prompted import PromptedModel
from oxcart.models.gguf_header import read_header
from oxcart.models.store import ModelStore

_SERVER_SILENCE_SECONDS = 600
_THINKING_TOKENS = 8192


@dataclass(frozen=True)
class ModelChoice:
    model: str | Engine | None
    base_url: str | None
    profile: Profile | None
    thinking: bool
    context_size: int
    context_budget: int | None


def open_model(choice: ModelChoice, home: Path) -> Generator[Live, None, tuple[Model, Profile]]:
    if choice.base_url is not None:
        return _on_server(choice, choice.base_url)
    if choice.model is None or isinstance(choice.model, str):
        return (yield from _embedded(choice, choice.model, home))
    return _prompted(choice, choice.model, choice.profile or NATIVE)


def _on_server(choice: ModelChoice, url: str) -> tuple[Model, Profile]:
    if not url.startswith(("http://", "https://")):
        raise InputError("The base URL must start with http:// or https://, as in http://localhost:8080/v1.")
    if not isinstance(choice.model, str):
        raise InputError("A server needs the name of a model too. Give it with --model.")
    profile = choice.profile or NATIVE
    if profile.guided:
        raise InputError(
            "The guided profile needs the embedded engine. Leave out the profile or the base URL."
        )
    client = JsonClient(url, os.environ.get("OXCART_API_KEY"), read_seconds=_SERVER_SILENCE_SECONDS)
    return ChatModel(choice.model, client, profile, client.close, choice.context_budget), profile


def _embedded(
    choice: ModelChoice, name: str | None, home: Path
) -> Generator[Live, None, tuple[Model, Profile]]:
    cache = PrefixCache(home / "prefixes", _cache_limit())
    local = yield from ModelStore().ensure(name)
    header = read_header(local.path)
    yield Progress(f"Loading {local.name}")
    process = LlamaProcess(header, choice.context_size, cache.folder)
    is_qwen35 = header.architecture.startswith("qwen35")
    is_smollm = header.architecture == "llama" and header.tokenizer == "smollm"
    profile = choice.profile or (GUIDED if is_smollm else NATIVE)
    if is_qwen35 or is_smollm or profile.guided:
        return _prompted(choice, EmbeddedEngine(local.name, process, cache), profile)
    # No dialect of Oxcart's fits, so llama.cpp renders the chat template that came with the model.
    path = "/v1/chat/completions"
    return ChatModel(local.name, process.client, profile, process.close, choice.context_budget, path), profile


def _prompted(choice: ModelChoice, engine: Engine, profile: Profile) -> tuple[Model, Profile]:
    if profile.guided:
        return PromptedModel(engine, Guided(), profile, choice.context_budget), profile
    if choice.thinking:
        sampling = replace(profile.sampling, temperature=1.0, top_p=0.95)
        profile = replace(profile, sampling=sampling, reply_tokens=profile.reply_tokens + _THINKING_TOKENS)
    return PromptedModel(engine, Qwen35(choice.thinking), profile, choice.context_budget), profile


def _cache_limit() -> int:
    megabytes = os.environ.get("OXCART_CACHE_MB")
    if megabytes and not megabytes.isdecimal():
        raise InputError(f"OXCART_CACHE_MB is {megabytes!r}. Set it to a whole number of megabytes.")
    return int(megabytes) * 1_000_000 if megabytes else DEFAULT_LIMIT
