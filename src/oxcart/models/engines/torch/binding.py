"""Following a GBNF grammar token by token in this process, through llguidance."""

import threading
from collections.abc import Callable, Collection, Sequence
from typing import Any

import llguidance
from llguidance.gbnf_to_lark import gbnf_to_lark

from oxcart.core.errors import EngineError
from oxcart.core.model import Constraint
from oxcart.core.text import shorten

_JSON_OPTIONS: Any = {
    "lenient": True,
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
}


class Vocabulary:
    """A model's tokens, in the shape that llguidance asks for. A grammar can spell all but the `controls`."""

    bos_token_id = None

    def __init__(
        self,
        tokens: Sequence[bytes],
        controls: Collection[int],
        ends: Collection[int],
        encode: Callable[[str], Sequence[int]],
    ) -> None:
        self.tokens = tokens
        self.eos_token_id = min(ends)
        self.special_token_ids = sorted({*controls, *ends})
        self._encode = encode
        self._caught = threading.local()
        try:
            self.compiled = llguidance.LLTokenizer(llguidance.TokenizerWrapper(self), eos_token=sorted(ends))
        finally:
            self.raise_caught()

    def __call__(self, text: str) -> list[int]:
        if not isinstance(text, str):
            raise TypeError("text only")  # which is how llguidance learns not to pass bytes
        try:
            return list(self._encode(text))
        except BaseException as error:
            self._caught.error = error
            return []

    def raise_caught(self) -> None:
        """Raise what `encode` raised in this thread. llguidance would swallow it, even a Ctrl-C."""
        if error := vars(self._caught).pop("error", None):
            raise error


class Binding:
    def __init__(self, vocabulary: Vocabulary, constraint: Constraint) -> None:
        self.vocabulary = vocabulary
        self._trigger = (constraint.trigger or "").encode()
        self._free_text = b""
        if constraint.schema:
            lark = llguidance.LLMatcher.grammar_from_json_schema(dict(constraint.schema), _JSON_OPTIONS)
        else:  # llguidance makes one lexeme of each rule without recursion, but never of the root
            lark = gbnf_to_lark("root ::= whole\nwhole" + constraint.gbnf.removeprefix("root"))
        limits = llguidance.LLParserLimits(initial_lexer_fuel=100_000_000, step_lexer_fuel=20_000_000)
        self._matcher = llguidance.LLMatcher(vocabulary.compiled, lark, log_level=0, limits=limits)
        self._check()

    def allowed(self) -> bytes | None:
        """A byte for each token, zero where it may not come next; `None` while the reply is still free."""
        if self._trigger:
            return None
        mask = bytes(self._matcher.compute_logit_bias())
        self._check()
        return mask

    def accept(self, token: int) -> None:
        if not self._trigger:
            self._matcher.consume_token(token)
            return
        self._free_text = self._free_text[-200:] + self.vocabulary.tokens[token]
        if self._trigger in self._free_text:
            opening = self._free_text[self._free_text.index(self._trigger) :]
            tokens = self.vocabulary.compiled.greedy_tokenize(opening.decode(errors="ignore"))
            # A token may run past the trigger into what the grammar forbids. The reader will judge that.
            if self._matcher.validate_tokens(tokens) == len(tokens):
                self._matcher.consume_tokens(tokens)
                self._trigger = b""

    def _check(self) -> None:
        self.vocabulary.raise_caught()
        if self._matcher.is_error():
            raise EngineError(
                f"llguidance cannot follow the grammar: {shorten(self._matcher.get_error(), 200)}"
            )
