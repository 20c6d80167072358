"""The embedded engine: llama.cpp driven at token level, with the prompt's prefix restored from disk."""

import hashlib
import threading
import time
from array import array
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from oxcart.core.errors import EngineError
from oxcart.core.events import Live, Notice, Progress, TextDelta, Usage
from oxcart.core.model import Completed, Completion
from oxcart.engines.http import Unreachable
from oxcart.engines.llama_process import LlamaProcess
from oxcart.engines.prefix_cache import PrefixCache

_WORD_TRIGGER = 1
_STATE_HEADER_BYTES = 1024


class EmbeddedEngine:
    def __init__(self, name: str, process: LlamaProcess, cache: PrefixCache) -> None:
        self.name = name
        self.fingerprint = process.model.fingerprint
        self.context_size = process.context_size
        self._process = process
        self._cache = cache
        self._busy = threading.Lock()
        self._last_prompt: tuple[int, ...] = ()

    def close(self) -> None:
        self._process.close()

    def tokenize(self, text: str, *, special: bool) -> Sequence[int]:
        with self._alive():
            body = {"content": text, "parse_special": special}
            return tuple(self._process.client.post("/tokenize", body)["tokens"])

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
            self._process.client.post("/slots/0?action=restore", {"filename": entry.name})
        except EngineError:
            entry.unlink(missing_ok=True)
            return False
        return True

    def _save(self, file: Path) -> int:
        """Returns the number of tokens saved."""
        saved = self._process.client.post("/slots/0?action=save", {"filename": file.name})
        if not 0 < saved["n_written"] == file.stat().st_size:
            raise OSError("the cache was not written whole")
        return int(saved["n_saved"])

    def _generate(self, completion: Completion, label: str) -> Generator[Live, None, Completed]:
        text = ""
        tokens: list[int] = []
        counted, in_doubt = 0, False
        with closing(self._process.client.stream("/completion", _request_body(completion))) as chunks:
            for chunk in chunks:
                if progress := chunk.get("prompt_progress"):
                    cached = progress["cache"]
                    yield Progress(
                        label, progress["processed"] - cached, progress["total"] - cached, "tokens"
                    )
                elif chunk["stop"]:
                    ended = chunk["stop_type"] == "eos"
                    if in_doubt and self._process.model.recurrent:
                        tokens[:-1] = self._tokens_after(completion.prompt) or tokens[:-1]
                    return Completed(text, tuple(tokens[:-1] if ended else tokens), not ended, _usage(chunk))
                else:
                    tokens += self._tokens_of(chunk, chunk["tokens_predicted"] - counted)
                    counted = chunk["tokens_predicted"]
                    in_doubt |= len(tokens) != counted or "\ufffd" in chunk["content"]
                    text += chunk["content"]
                    if completion.max_tokens:
                        yield TextDelta(chunk["content"])
        raise Unreachable

    def _tokens_of(self, chunk: dict[str, Any], expected: int) -> Sequence[int]:
        """A stream leaves out the tokens that end inside a character, which Chinese is full of."""
        if len(chunk["tokens"]) == expected or not chunk["content"]:
            return list(chunk["tokens"])
        return self.tokenize(chunk["content"], special=False)

    def _tokens_after(self, prompt: tuple[int, ...]) -> list[int]:
        """The reply as the engine holds it, which lacks the last token. Only its saved state tells."""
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


def _request_body(completion: Completion) -> dict[str, Any]:
    sampling = completion.sampling
    body: dict[str, Any] = {
        "prompt": completion.prompt,
        "n_predict": completion.max_tokens,
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "top_k": sampling.top_k,
        "min_p": 0.0,
        "presence_penalty": sampling.presence_penalty,
        "seed": -1 if sampling.seed is None else sampling.seed,
        "logit_bias": [[token, False] for token in completion.banned],
        "preserved_tokens": completion.markers,
        "cache_prompt": True,
        "stream": True,
        "return_tokens": True,
        "return_progress": True,
    }
    if constraint := completion.constraint:
        body["grammar"] = constraint.gbnf
        if constraint.trigger:
            body["grammar_lazy"] = True
            body["grammar_triggers"] = [{"type": _WORD_TRIGGER, "value": constraint.trigger}]
    return body


def _usage(last_chunk: dict[str, Any]) -> Usage:
    timings = last_chunk["timings"]
    return Usage(
        model_calls=1,
        prompt_tokens=timings["cache_n"] + timings["prompt_n"],
        cached_tokens=timings["cache_n"],
        completion_tokens=timings["predicted_n"],
    )
