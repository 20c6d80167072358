"""From a model's settings to something that replies."""

import hashlib
import os
import threading
from collections.abc import Callable, Generator, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from weakref import WeakValueDictionary

from oxcart.core.errors import EngineError, InputError, ModelError
from oxcart.core.events import Live, Notice, Progress
from oxcart.core.model import Engine, Model
from oxcart.core.prompting import GUIDANCE, GUIDED, NATIVE, PromptSettings
from oxcart.models.catalog import ALIASES, DEFAULT
from oxcart.models.dialects.base import Dialect
from oxcart.models.dialects.families import QWEN35, Family, dialect_named, family_speaking, recognise
from oxcart.models.dialects.guided import GuidedDialect
from oxcart.models.dialects.tagged import Hermes
from oxcart.models.dialects.templates import CHATML, Renderer, derived_template
from oxcart.models.engines import prefix_cache
from oxcart.models.engines.chat import ChatModel
from oxcart.models.engines.embedded import EmbeddedEngine
from oxcart.models.engines.lending import Loan, borrowed
from oxcart.models.engines.llama import LlamaEngine
from oxcart.models.engines.llama_process import LlamaProcess, engine_devices
from oxcart.models.engines.mock.model import MOCK, MockModel
from oxcart.models.engines.prompted import PromptedModel
from oxcart.models.engines.retrying import Retrying
from oxcart.models.engines.servers import ModelServer, examine
from oxcart.models.gguf_header import read_header
from oxcart.models.store import ModelStore
from oxcart.settings import ModelProfile

_CONTEXT_SIZE = 16384
_SILENCE_SECONDS = 600
_THINKING_TOKENS = 8192

_engines: "WeakValueDictionary[Hashable, EmbeddedEngine]" = WeakValueDictionary()
_sharing = threading.Lock()


@dataclass(frozen=True)
class Opened:
    model: Model
    prompting: PromptSettings
    is_embedded: bool = False


@dataclass(frozen=True)
class Opener:
    """Picks the engine, the dialect, the chat template and the guidance for one model's settings."""

    settings: ModelProfile
    style_dialect: Dialect | None
    context_budget: int | None
    home: Path
    lends: bool = False
    has_own_tools: bool = False
    """Whether the run has any but the built-in tools."""
    owner: object = field(default_factory=object)
    """One agent's models share an engine wherever they can."""

    def open(self) -> Generator[Live, None, Opened]:
        model = self.settings.model
        if model == MOCK and self.settings.base_url is None:
            model = MockModel()
        if isinstance(model, Model):
            return Opened(model, self._prompting(None))
        if model is not None and not isinstance(model, str):
            return self._on_engine(model)
        if self.settings.base_url is not None:
            return (yield from self._on_server(self.settings.base_url, model))
        if self.settings.needs_transformers:
            return (yield from self._on_transformers(model or DEFAULT))
        return (yield from self._embedded(model))

    def _on_engine(self, engine: Engine) -> Opened:
        """An engine object tells nothing of its model, so that is taken to suit the dialect."""
        prompting = self._prompting(None)
        dialect = self._dialect(prompting)
        family = (dialect and family_speaking(dialect)) or QWEN35
        frame = self.settings.chat_template or (CHATML if prompting.guided else family.template)
        return Opened(PromptedModel(engine, dialect or family.dialect, frame, prompting), prompting)

    def _on_server(self, url: str, name: str | None) -> Generator[Live, None, Opened]:
        server = yield from examine(url, self.settings.api_key_env, self.settings.timeout or _SILENCE_SECONDS)
        if name is None and len(server.models) != 1:
            server.client.close()
            if server.silence:
                raise server.silence
            choices = f" It has: {', '.join(server.models[:12])}." if server.models else ""
            raise InputError(f"Name one of the models of {server.client.where} with --model.{choices}")
        name = name or server.models[0]
        yield from server.load(name)
        properties = server.properties
        window = properties.get("default_generation_settings", {}).get("n_ctx")
        opened = None
        if window and properties.get("chat_template"):
            identity = repr([properties.get("model_path"), properties["chat_template"]])
            fingerprint = hashlib.sha256(identity.encode()).hexdigest()[:16]
            engine = LlamaEngine(name, server.client, fingerprint, window)
            family = recognise(Path(properties.get("model_path") or "").name, properties["chat_template"])
            with suppress(EngineError):  # a proxy may pass on only the chat route
                engine.tokenize("", special=False)
                opened = self._on_llama(engine, server, family)
        opened = opened or self._on_chat(name, server, window or server.windows.get(name))
        asked, given = self.settings.context_size or 0, opened.model.window
        if server.kind == "ollama" and given < min(asked, self.context_budget or asked):
            yield Notice(
                f"Ollama gives {name} a window of {given:,} tokens, not {asked:,}."
                " To change that, set OLLAMA_CONTEXT_LENGTH where Ollama runs."
            )
        return replace(opened, model=Retrying(opened.model))

    def _embedded(self, name: str | None) -> Generator[Live, None, Opened]:
        if ModelStore().find(name) is None:
            engine_devices()  # before gigabytes are fetched for an engine that cannot start
        local = yield from ModelStore().ensure(name)
        header = read_header(local.path)
        yield Progress(f"Loading {local.name}")
        size = self.settings.context_size or _CONTEXT_SIZE
        slots = self.settings.slots or (1 if self.lends else None)

        def start() -> EmbeddedEngine:
            cache = prefix_cache.PrefixCache(self.home / prefix_cache.FOLDER, _cache_limit())
            loans = self.home / "engines"
            if not self.lends and (lent := borrowed(header, size, loans)):
                return EmbeddedEngine(local.name, lent, cache, size, lent.loan)
            process = LlamaProcess(header, size, cache.folder, slots or 1)
            loan = Loan.offered(process, loans) if self.lends else None
            return EmbeddedEngine(local.name, process, cache, size, loan)

        engine = _shared((header.fingerprint, local.path, size, slots or self.owner, self.home), start)
        is_smollm2 = (header.architecture, header.tokenizer) == ("llama", "smollm")
        family = recognise("smollm2" if is_smollm2 else header.architecture, header.chat_template)
        server = ModelServer(engine.client, ["/v1"], "llama-server")
        if family is None or family.varies:
            server.properties = engine.client.get("/props", _SILENCE_SECONDS)
        return replace(self._on_llama(engine, server, family), is_embedded=True)

    def _on_llama(self, engine: LlamaEngine, server: ModelServer, family: Family | None) -> Opened:
        family = None if family is None or family.varies else family
        prompting = self._prompting(family)
        if family or self._dialect(prompting):
            return self._prompted(engine, engine.render, family)
        if not server.template_takes_tools:
            with suppress(ModelError, EngineError):  # the chat route can follow any template
                return self._prompted(engine, engine.render, None)
        # llama.cpp knows many more ways to call tools, and has its own grammars for them.
        embedded = engine if isinstance(engine, EmbeddedEngine) else None
        model = ChatModel(engine.name, server, None, prompting, engine.context_size, engine.close, embedded)
        return Opened(model, prompting)

    def _on_chat(self, name: str, server: ModelServer, window: int | None) -> Opened:
        prompting = self._prompting(None)
        window = window or self.settings.context_size
        model = ChatModel(name, server, self._dialect(prompting), prompting, window, server.client.close)
        return Opened(model, prompting)

    def _on_transformers(self, name: str) -> Generator[Live, None, Opened]:
        yield Progress(f"Loading {name}")
        try:
            from oxcart.models.engines.torch.engine import TransformersEngine
            from oxcart.models.engines.torch.weights import Checkpoint, load
        except ImportError as error:
            raise InputError(
                f"The transformers engine needs {error.name}. Install Oxcart with its extra: .[transformers]"
            ) from error
        settings, place = self.settings, _place_of_weights(name)
        origin = Checkpoint(
            place, settings.tokenizer, bool(settings.trust_remote_code), bool(settings.local_files_only)
        )
        weights = load(origin, settings.device, settings.dtype)
        source = str(weights.tokenizer.chat_template or "")
        if not source and not settings.chat_template:
            raise ModelError(
                f"{name} has no chat template, so it is not a chat model. Choose an instruct model."
            )
        engine = TransformersEngine(name, weights, settings.context_size or _CONTEXT_SIZE)
        return self._prompted(engine, engine.render, recognise(weights.architecture, source))

    def _prompted(self, engine: Engine, render: Renderer, family: Family | None) -> Opened:
        prompting = self._prompting(family)
        dialect = self._dialect(prompting) or (family.dialect if family else Hermes())
        try:
            frame = self.settings.chat_template or (family.template if family else derived_template(render))
        except ValueError:
            raise ModelError("The model's chat template cannot be followed. Give a chat_template.") from None
        return Opened(PromptedModel(engine, dialect, frame, prompting), prompting)

    def _dialect(self, prompting: PromptSettings) -> Dialect | None:
        """`None` leaves it to the model."""
        return self.style_dialect or self._users_dialect() or (GuidedDialect() if prompting.guided else None)

    def _users_dialect(self) -> Dialect | None:
        given = self.settings.dialect
        return dialect_named(given) if isinstance(given, str) else given

    def _prompting(self, family: Family | None) -> PromptSettings:
        settings = self.settings
        # A model that is asked for a trained dialect is asked to work unaided.
        named = self._users_dialect()
        wanted = ("always",) if self.has_own_tools else ("always", "for built-in tools")
        guided = family and family.guided in wanted and not (named and family_speaking(named))
        prompting = GUIDANCE.get(settings.guidance or "") or (GUIDED if guided else NATIVE)
        sampling, reply_tokens = prompting.sampling, settings.max_tokens or prompting.reply_tokens
        if thinking := settings.thinking or False:
            sampling = sampling if prompting.guided else replace(sampling, temperature=1.0, top_p=0.95)
            reply_tokens += _THINKING_TOKENS if thinking is True else thinking
        if settings.temperature is not None:
            sampling = replace(sampling, temperature=settings.temperature)
        return replace(
            prompting,
            sampling=replace(sampling, top_p=settings.top_p or sampling.top_p),
            reply_tokens=reply_tokens,
            thinking=thinking,
            user_set_reply_tokens=bool(settings.max_tokens),
            context_budget=self.context_budget,
        )


def _place_of_weights(name: str) -> str:
    """The repository or the folder that transformers is to load."""
    if alias := ALIASES.get(name.lower()):
        return alias.weights or alias.repository
    return str(Path(name).expanduser()) if name.startswith("~") else name


def _shared(key: Hashable, start: Callable[[], EmbeddedEngine]) -> EmbeddedEngine:
    """One engine for all the agents in this process that ask with the same key."""
    with _sharing:
        engine = _engines.get(key)
        if engine is None or not engine.join():
            engine = _engines[key] = start()
        return engine


def _cache_limit() -> int:
    megabytes = os.environ.get("OXCART_CACHE_MB")
    if megabytes and not megabytes.isdecimal():
        raise InputError(f"OXCART_CACHE_MB is {megabytes!r}. Set it to a whole number of megabytes.")
    return int(megabytes) * 1_000_000 if megabytes else prefix_cache.DEFAULT_LIMIT
