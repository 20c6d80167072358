"""Generating with a transformers model token by token, keeping its KV cache from one prompt to the next."""

import copy
import threading
import time
from collections.abc import Generator, Sequence
from functools import lru_cache, partial
from typing import Any

import llguidance.hf
import torch

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import EngineError
from oxcart.core.events import Live, Progress, TextDelta
from oxcart.core.messages import Usage
from oxcart.core.model import Completed, Completion, Sampling
from oxcart.core.text import common_prefix_length, shorten
from oxcart.models.engines.torch.binding import Binding, Vocabulary
from oxcart.models.engines.torch.weights import Weights

_BATCH = 128
"""Cancellation is heard between batches."""


class TransformersEngine:
    def __init__(self, name: str, weights: Weights, context_size: int) -> None:
        self.name = name
        self.fingerprint = weights.fingerprint
        self.context_size = min(context_size, weights.context_size)
        self._weights = weights
        self._busy = threading.Lock()
        self._vocabulary = lru_cache(maxsize=4)(self._vocabulary_with)
        self._cache: Any = None
        self._read: list[int] = []
        """The tokens that the cache holds."""
        self._snapshot: tuple[list[int], Any] | None = None
        """The state at the prefix's end, for a cache that cannot be rewound."""

    def close(self) -> None:
        self._cache, self._read, self._snapshot = None, [], None
        self._vocabulary.cache_clear()

    def tokenize(self, text: str, *, special: bool) -> Sequence[int]:
        tokenizer = self._weights.tokenizer
        return tuple(
            tokenizer.encode(text, add_special_tokens=False, split_special_tokens=not special, verbose=False)
        )

    def render(self, messages: list[dict[str, str]], reply: bool) -> str:
        options = {"tokenize": False, "add_generation_prompt": reply, "enable_thinking": False}
        return str(self._weights.tokenizer.apply_chat_template(messages, **options))

    def complete(self, completion: Completion) -> Generator[Live, None, Completed]:
        with self._busy:
            started = time.perf_counter()
            try:
                cached = self._rewind_for(completion.prompt)
                logits = yield from self._read_prompt(completion)
                text, tokens, cut_off = yield from self._write(completion, logits)
            except (RuntimeError, MemoryError) as error:
                self.close()
                raise EngineError(
                    f"PyTorch failed ({shorten(str(error), 160)}). Try a smaller model."
                ) from error
            seconds = round(time.perf_counter() - started, 3)
            return Completed(
                text, tuple(tokens), cut_off, Usage(1, len(completion.prompt), cached, len(tokens), seconds)
            )

    def _rewind_for(self, prompt: tuple[int, ...]) -> int:
        """Drop what the prompt does not share. Its last token is always read, for the logits."""
        shared = min(common_prefix_length(self._read, prompt), len(prompt) - 1)
        if shared == len(self._read):
            return shared
        if shared and self._can_rewind:
            self._cache.crop(shared - len(self._read))
            del self._read[shared:]
        elif self._snapshot and self._snapshot[0] == list(prompt[: len(self._snapshot[0])]):
            self._read, self._cache = copy.deepcopy(self._snapshot)
        else:
            self._cache, self._read = None, []
        return len(self._read)

    @property
    def _can_rewind(self) -> bool:
        # Recurrent and sliding-window layers keep no past.
        layers = getattr(self._cache, "layers", None) or ()
        return {type(layer).__name__ for layer in layers} == {"DynamicLayer"}

    def _read_prompt(self, completion: Completion) -> Generator[Live, None, torch.Tensor]:
        prompt, first = completion.prompt, len(self._read)
        while True:
            done = len(self._read)
            end = completion.prefix_length if done < completion.prefix_length else len(prompt)
            yield Progress("Reading", done - first, len(prompt) - first, "tokens")
            logits = self._feed(prompt[done : min(done + _BATCH, end)])
            if len(self._read) == completion.prefix_length and not self._can_rewind:
                self._snapshot = copy.deepcopy((self._read, self._cache))
            if len(self._read) == len(prompt):
                return logits

    def _feed(self, tokens: Sequence[int]) -> torch.Tensor:
        current_cancellation().check()
        model = self._weights.model
        # If this is interrupted, the cache is half updated and must not be kept.
        cache, read, self._cache, self._read = self._cache, self._read, None, []
        with torch.no_grad():
            batch = torch.tensor([tokens], device=model.device)
            output = model(input_ids=batch, cache=cache, use_cache=True, logits_to_keep=1)
        self._cache, self._read = output.cache, [*read, *tokens]
        logits: torch.Tensor = output.logits[0, -1].float().cpu()
        return logits

    def _write(
        self, completion: Completion, logits: torch.Tensor
    ) -> Generator[Live, None, tuple[str, list[int], bool]]:
        """Returns the text, its tokens, and whether it was cut off."""
        vocabulary = self._vocabulary(len(logits), completion.markers)
        binding = completion.constraint and Binding(vocabulary, completion.constraint)
        random = torch.Generator()
        random.manual_seed(random.seed() if completion.sampling.seed is None else completion.sampling.seed)
        written, text = b"", ""
        tokens: list[int] = []
        while len(tokens) < completion.max_tokens:
            logits[list(completion.banned)] = -torch.inf
            if binding and (allowed := binding.allowed()) is not None:
                mask = torch.frombuffer(bytearray(allowed), dtype=torch.uint8)
                logits[mask[: len(logits)] == 0] = -torch.inf
            token = _sampled(logits, completion.sampling, random)
            if token in self._weights.ends:
                return text, tokens, False
            tokens.append(token)
            if binding:
                binding.accept(token)
            written += vocabulary.tokens[token]
            before, text = text, written.decode(errors="replace").rstrip("\ufffd")
            yield TextDelta(text[len(before) :])
            if stop := next((stop for stop in completion.stop if stop in text), None):
                return "".join(text.partition(stop)[:2]), tokens, False
            logits = self._feed([token])
        return text, tokens, True

    def _vocabulary_with(self, size: int, markers: tuple[str, ...]) -> Vocabulary:
        """A dialect's markers count as text, so that a grammar can spell them."""
        tokenizer, spelled = self._weights.tokenizer, {marker.encode() for marker in markers}
        known = llguidance.hf.from_tokenizer(tokenizer, n_vocab=size)
        tokens = [known.decode_bytes([token]) for token in range(size)]
        controls = [
            token
            for token, text in enumerate(tokens)
            if not text or (known.is_special_token(token) and text not in spelled)
        ]
        encode = partial(tokenizer.encode, add_special_tokens=False)
        return Vocabulary(tokens, controls, self._weights.ends, encode)


def _sampled(logits: torch.Tensor, sampling: Sampling, random: torch.Generator) -> int:
    if not sampling.temperature:
        return int(logits.argmax())
    best = logits.topk(min(sampling.top_k or len(logits), len(logits)))
    chances = torch.softmax(best.values / sampling.temperature, dim=0)
    chances[1:][chances.cumsum(0)[:-1] >= sampling.top_p] = 0
    return int(best.indices[torch.multinomial(chances, 1, generator=random)])
