"""Writing a reply under a grammar without sampling the tokens that the grammar forces.

llama-server cannot skip ahead in a grammar. So the grammar is followed here, the server is asked for one
token at a time, and the forced ones go with the next request, which reads them as a batch.
"""

import codecs
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from oxcart.core.events import Live, TextDelta
from oxcart.core.generators import returned_by
from oxcart.core.messages import Usage
from oxcart.core.model import Completed, Completion, Constraint
from oxcart.engines.binding import Binding, Unfollowable, Vocabulary
from oxcart.engines.http import DONE
from oxcart.engines.llama import LlamaEngine, progress_in, request_body
from oxcart.models.gguf_header import GgufHeader, read_tokens

_CERTAIN = 1000.0
"""A bias beside which no logit counts."""


class Forcing:
    def __init__(self, engine: LlamaEngine, model: GgufHeader) -> None:
        self._engine = engine
        tokens, controls = read_tokens(model.path)
        encode = lru_cache(maxsize=4096)(partial(engine.tokenize, special=False))
        self._vocabulary = Vocabulary(tokens, controls, ends=controls, encode=encode)

    def complete(
        self, completion: Completion, constraint: Constraint, by_server: Generator[Live, None, Completed]
    ) -> Generator[Live, None, Completed]:
        """`by_server` writes the reply instead if the grammar cannot be followed here."""
        binding = None
        with suppress(Unfollowable):
            binding = Binding(self._vocabulary, constraint)
        if not (binding and binding.is_exact):
            return (yield from by_server)
        try:
            return (yield from self._write(completion, binding))
        except Unfollowable:
            return returned_by(by_server)  # its start has been streamed already

    def _write(self, completion: Completion, binding: Binding) -> Generator[Live, None, Completed]:
        prompt, decoder = completion.prompt, codecs.getincrementaldecoder("utf-8")("replace")
        text, ended = "", False
        written: list[int] = []
        cached: list[int] = []  # what each request found already read
        while not ended and len(written) < completion.max_tokens:
            tokens = binding.forced()[: completion.max_tokens - len(written)]
            if not tokens:
                step = replace(completion, prompt=(*prompt, *written), max_tokens=1, constraint=None)
                body = request_body(step) | {"logit_bias": _bias(binding, completion.banned)}
                answer = self._at_once(body) if cached else (yield from self._with_progress(body))
                tokens = answer["tokens"]
                cached.append(answer["timings"]["cache_n"])
            if tokens[0] in self._vocabulary.ends:
                ended = True
                break
            for token in tokens:
                binding.accept(token)
            ended = binding.is_finished
            written += tokens
            added = decoder.decode(b"".join(self._vocabulary.tokens[token] for token in tokens))
            text += added
            yield TextDelta(added)
        usage = Usage(1, len(prompt), min([len(prompt), *cached]), len(written))
        return Completed(text, tuple(written), not ended, usage)

    def _at_once(self, body: dict[str, Any]) -> Any:
        return self._engine.client.post("/completion", body | {"stream": False})

    def _with_progress(self, body: dict[str, Any]) -> Generator[Live, None, Any]:
        tokens: list[int] = []
        with closing(self._engine.client.stream("/completion", body)) as chunks:
            for chunk in filter(lambda chunk: chunk is not DONE, chunks):
                if progress := progress_in(chunk, "Reading"):
                    yield progress
                elif chunk["stop"]:
                    # A stream leaves out a token that ends inside a character.
                    return chunk | {"tokens": tokens or self._at_once(body)["tokens"]}
                else:
                    tokens += chunk["tokens"]
        raise self._engine.client.broke_off()


def _bias(binding: Binding, banned: tuple[int, ...]) -> list[tuple[int, float | bool]]:
    """The server takes a list, so this names the allowed tokens or the others, whichever are fewer."""
    mask = bytearray(binding.allowed() or b"")
    for token in banned:
        mask[token] = 0
    if mask.count(0) > len(mask) / 2:
        return [(token, _CERTAIN) for token, allowed in enumerate(mask) if allowed]
    return [(token, False) for token, allowed in enumerate(mask) if not allowed]
