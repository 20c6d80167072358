"""Holding a transformers model to a GBNF grammar, through llguidance."""

from collections.abc import Collection, Sequence
from typing import Any

import llguidance
import llguidance.hf
import torch

from oxcart.core.errors import EngineError
from oxcart.core.model import Constraint
from oxcart.core.text import shorten


class Vocabulary:
    """The tokens as llguidance is to see them: a dialect's markers are text, which a grammar can spell."""

    bos_token_id = None

    def __init__(self, tokenizer: Any, size: int, ends: Collection[int], markers: Sequence[str]) -> None:
        self._tokenizer = tokenizer
        self.eos_token_id = tokenizer.eos_token_id
        known = llguidance.hf.from_tokenizer(tokenizer, n_vocab=size)
        self.tokens = [known.decode_bytes([token]) for token in range(size)]
        spelled = {marker.encode() for marker in markers}
        self.special_token_ids = [
            token
            for token, text in enumerate(self.tokens)
            if token in ends or not text or (known.is_special_token(token) and text not in spelled)
        ]
        self.compiled = llguidance.LLTokenizer(llguidance.TokenizerWrapper(self), eos_token=sorted(ends))

    def __call__(self, text: str) -> list[int]:
        if not isinstance(text, str):
            raise TypeError("text only")  # which is how llguidance learns not to pass bytes
        return list(self._tokenizer.encode(text, add_special_tokens=False))


class Binding:
    def __init__(self, vocabulary: Vocabulary, constraint: Constraint) -> None:
        self._vocabulary = vocabulary
        self._trigger = (constraint.trigger or "").encode()
        self._free_text = b""
        grammar = llguidance.grammar_from("gbnf", constraint.gbnf)
        limits = llguidance.LLParserLimits(initial_lexer_fuel=100_000_000, step_lexer_fuel=20_000_000)
        self._matcher = llguidance.LLMatcher(vocabulary.compiled, grammar, log_level=0, limits=limits)
        self._check()

    def allowed(self) -> torch.Tensor | None:
        """One truth value a token; `None` while the reply is still free."""
        if self._trigger:
            return None
        bias = bytearray(self._matcher.compute_logit_bias())
        self._check()
        return torch.frombuffer(bias, dtype=torch.uint8) != 0

    def accept(self, token: int) -> None:
        if not self._trigger:
            self._matcher.consume_token(token)
            return
        self._free_text = self._free_text[-200:] + self._vocabulary.tokens[token]
        if self._trigger in self._free_text:
            opening = self._free_text[self._free_text.index(self._trigger) :]
            tokens = self._vocabulary.compiled.greedy_tokenize(opening.decode(errors="ignore"))
            # A token may run past the trigger into what the grammar forbids. The reader will judge that.
            if self._matcher.validate_tokens(tokens) == len(tokens):
                self._matcher.consume_tokens(tokens)
                self._trigger = b""

    def _check(self) -> None:
        if self._matcher.is_error():
            raise EngineError(
                f"llguidance cannot follow the grammar: {shorten(self._matcher.get_error(), 200)}"
            )
