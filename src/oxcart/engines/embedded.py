"""The embedded engine: llama.cpp driven at token level, with the prompt's prefix restored from disk."""

import hashlib
import threading
import time
from array import array
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from oxcart.core.errors import EngineError
from oxcart.core.events import Live, Notice
from oxcart.core.model import Completed, Completion
from oxcart.engines.http import Unreachable
from oxcart.engines.llama import LlamaEngine
from oxcart.engines.llama_process import LlamaProcess
from oxcart.engines.prefix_cache import PrefixCache

_STATE_HEADER_BYTES = 1024
_WORTH_SAVING = 16


class EmbeddedEngine(LlamaEngine):
    def __init__(self, name: str, process: LlamaProcess, cache: PrefixCache) -> None:
        super().__init__(name, process.client, process.model.fingerprint, process.context_size)
        self._process = process
        self._cache = cache
        self._busy = threading.Lock()
        self._last_prompt: tuple[int, ...] = ()

    def close(self) -> None:
        self._process.close()

    def tokenize(self, text: str, *, special: bool) -> Sequence[int]:
        with self._alive():
            return super().tokenize(text, special=special)

    def complete(self, completion: Completion) -> Generator[Live, None, Completed]:
        with self._busy, self._alive():
            started = time.perf_counter()
            freshly_read = 0
            if not self._holds_prefix(completion):
                freshly_read = yield from self._load_prefix(completion.prompt[: completion.prefix_length])
            self._last_prompt = completion.prompt
            completed = yield from self._generate(completion, "Reading")
            usage = replace(
                completed.usage,
                cached_tokens=max(0, completed.usage.cached_tokens - freshly_read),
                engine_seconds=round(time.perf_counter() - started, 3),
            )
            return replace(completed, usage=usage)

    def _holds_prefix(self, completion: Completion) -> bool:
        # Recurrent layers cannot be rewound, so such a model needs the saved state for any new start.
        length = len(self._last_prompt) if self._process.model.recurrent else completion.prefix_length
        return bool(self._last_prompt) and self._last_prompt[:length] == completion.prompt[:length]

    def _load_prefix(self, prefix: tuple[int, ...]) -> Generator[Live, None, int]:
        """Bring the engine to the prefix's end, and return how many tokens it had to read for that."""
        self._last_prompt = ()
        if len(prefix) < _WORTH_SAVING:
            return 0
        identity = (self.fingerprint, version("xllamacpp"), self.context_size, prefix)
        key = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        entry = self._cache.find(key)
        if entry and self._restore(entry):
            return 0
        read = yield from self._generate(
            Completion(prefix, len(prefix), 0), "Reading the instructions (once)"
        )
        try:
            self._cache.add(key, self._save)
        except (OSError, EngineError):
            yield Notice(f"The prompt cache could not be saved in {self._cache.folder}. Is the disk full?")
        return read.usage.prompt_tokens - read.usage.cached_tokens

    def _restore(self, entry: Path) -> bool:
        try:
            self._client.post("/slots/0?action=restore", {"filename": entry.name})
        except EngineError:
            entry.unlink(missing_ok=True)
            return False
        return True

    def _save(self, file: Path) -> int:
        """Returns the number of tokens saved."""
        saved = self._client.post("/slots/0?action=save", {"filename": file.name})
        if not 0 < saved["n_written"] == file.stat().st_size:
            raise OSError("the cache was not written whole")
        return int(saved["n_saved"])

    def _tokens_after(self, prompt: tuple[int, ...]) -> list[int]:
        """Only the saved state tells. It is worth the saving only for a model that cannot be rewound."""
        if not self._process.model.recurrent:
            return []
        with suppress(OSError, EngineError, ValueError), self._cache.scratch() as file:
            count = self._save(file)
            with file.open("rb") as state:
                head = state.read(_STATE_HEADER_BYTES + 4 * count)
            start = head.index(array("i", prompt).tobytes())
            return array("i", head[start : start + 4 * count]).tolist()[len(prompt) :]
        return []

    @contextmanager
    def _alive(self) -> Iterator[None]:
        try:
            yield
        except Unreachable as error:
            raise EngineError(
                "The engine stopped unexpectedly, most likely for lack of memory."
                " Try again, with a smaller --context-size or model if it recurs."
            ) from error
