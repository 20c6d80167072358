"""Finding out what kind of server is behind a URL, and where its routes are."""

import math
import os
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import quote

import httpx2

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import EngineError, InputError
from oxcart.core.events import Live, Progress
from oxcart.core.text import LOOPBACK
from oxcart.models.engines.http import JsonClient, Refused, Stalled, Unreachable

Kind = Literal["llama-server", "ollama", "vllm", "lm-studio", "openai", "other"]

_OWNERS: dict[str, Kind] = {
    "llamacpp": "llama-server",
    "library": "ollama",
    "vllm": "vllm",
    "organization_owner": "lm-studio",
    "openai": "openai",
    "system": "openai",
}
_WINDOW_KEYS = ("context_length", "context_window", "max_model_len")
_PROBE_SECONDS = 5


@dataclass
class ModelServer:
    client: JsonClient
    prefixes: list[str]
    """Where the chat route may be, the likeliest first."""
    kind: Kind = "other"
    models: list[str] = field(default_factory=list)
    properties: dict[str, Any] = field(default_factory=dict)
    """What a llama-server says of its model."""
    windows: dict[str, int] = field(default_factory=dict)
    """By model, where the list of models states them."""
    silence: EngineError | None = None
    """Why it told nothing, if it could not be reached."""

    def lists(self, model: str) -> bool:
        """Ollama lets a name go without its tag."""
        return model in self.models or f"{model}:latest" in self.models

    @property
    def template_takes_tools(self) -> bool:
        """llama.cpp drops the tools in silence if the template has no place for them."""
        return bool(self.properties.get("chat_template_caps", {}).get("supports_tools", True))

    def loaded_window(self, model: str) -> int | None:
        """Ollama and LM Studio tell it only of a model that is loaded."""
        with suppress(EngineError, AttributeError, LookupError, TypeError):
            if self.kind == "ollama":
                for entry in _look(self, "/api/ps")["models"]:
                    if {entry.get("name"), entry.get("model")} & {model, f"{model}:latest"}:
                        return int(entry["context_length"])
            elif self.kind == "lm-studio":
                for entry in _look(self, "/api/v1/models")["models"]:
                    for loaded in entry["loaded_instances"]:
                        if loaded["id"] == model:
                            return int(loaded["config"]["context_length"])
                    if entry.get("key") == model:  # it will be loaded with no more than this
                        return int(entry["max_context_length"])
        return None

    def load(self, model: str) -> Iterator[Live]:
        """Ollama, and llama-server as a router, tell what a model takes only once it is loaded."""
        if self.properties.get("role") == "router":
            yield Progress(f"Loading {model}")
            self.properties = self.client.get(f"/props?model={quote(model, safe='')}", math.inf)
        elif self.kind == "ollama" and not self.loaded_window(model):
            yield Progress(f"Loading {model}")
            self._generate(model)

    def count(self, model: str, text: str) -> int:
        """The text's tokens, or 0. Ollama has no route for its tokenizer, so the model must read them."""
        reply = self._generate(model, prompt=text, raw=True, options={"num_predict": 1})
        return int(reply.get("prompt_eval_count") or 0)

    def _generate(self, model: str, **fields: Any) -> Any:
        try:
            return self.client.post("/api/generate", {"model": model, "stream": False, **fields})
        except EngineError:  # the first reply will name the cause
            return {}


def examine(url: str, key_variable: str | None, timeout: float) -> Generator[Live, None, ModelServer]:
    """A server that tells nothing is taken for a plain chat API, and the first request will show."""
    address = _parsed(url)
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError("The base URL must start with http:// or https://, as in http://localhost:8080/v1.")
    path = address.path.rstrip("/").removesuffix("/chat/completions")
    root = str(address.copy_with(path=path.removesuffix("/v1")))
    client = JsonClient(root, _key_for(address, key_variable), read_seconds=timeout)
    server = ModelServer(client, _prefixes(path))
    deadline = time.monotonic() + timeout
    try:
        while (properties := _look(server, "/props")).get("loading") and time.monotonic() < deadline:
            yield Progress("Waiting for the server to load its model")
            current_cancellation().sleep(0.3)
        _list_models(server)
        if "default_generation_settings" in properties:
            server.kind, server.properties = "llama-server", properties
        elif server.kind == "other" and "version" in _look(server, "/api/version"):
            server.kind = "ollama"
    except (Unreachable, Stalled) as error:
        server.silence = error
    return server


def _prefixes(path: str) -> list[str]:
    """`ModelServer.prefixes`, going by the path in the user's URL."""
    if path.endswith("/v1"):
        return ["/v1"]
    return ["", "/v1"] if path else ["/v1", ""]


def _look(server: ModelServer, path: str) -> dict[str, Any]:
    try:
        found = server.client.get(path, _PROBE_SECONDS)
    except (Unreachable, Stalled):
        raise
    except EngineError as error:
        is_loading = isinstance(error, Refused) and error.status == 503 and "Loading model" in error.body
        return {"loading": is_loading}
    return found if isinstance(found, dict) else {}


def _list_models(server: ModelServer) -> None:
    for prefix in server.prefixes:
        listed = _look(server, f"{prefix}/models").get("data")
        if isinstance(listed, list):
            entries = [entry for entry in listed if isinstance(entry, dict) and "id" in entry]
            server.prefixes.sort(key=lambda each: each != prefix)
            server.models = [str(entry["id"]) for entry in entries]
            server.windows = {
                str(entry["id"]): entry[key]
                for entry in entries
                for key in _WINDOW_KEYS
                if isinstance(entry.get(key), int) and entry[key] > 0
            }
            server.kind = _OWNERS.get(str(entries[0].get("owned_by")) if entries else "", "other")
            return


def _parsed(url: str) -> httpx2.URL:
    try:
        return httpx2.URL(url.strip())
    except httpx2.InvalidURL:
        return httpx2.URL()


def _key_for(address: httpx2.URL, variable: str | None) -> str | None:
    """OpenAI's key goes only where it is meant to, or stays on this machine."""
    is_openais = address.host in ("api.openai.com", _parsed(os.getenv("OPENAI_BASE_URL", "")).host, *LOOPBACK)
    usual = ["OXCART_API_KEY", "OPENAI_API_KEY"] if is_openais else ["OXCART_API_KEY"]
    for name in [variable] if variable else usual:
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{name} has characters that no key has. Copy the key again.")
            return key
    if variable:
        raise InputError(f"The variable {variable}, which should hold the server's key, is not set.")
    return None
