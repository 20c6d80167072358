"""A model made of an engine and a dialect, in which each prompt extends the last, token for token."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from oxcart.core.errors import ContextOverflow
from oxcart.core.events import Live, ModelReplied, TextDelta
from oxcart.core.messages import Generated, Reply
from oxcart.core.model import Completed, Completion, Engine, Request, Sampling, ToolSpec
from oxcart.core.profile import Profile
from oxcart.dialects.base import Dialect, Marker, Piece, split_markers

_SHORTEST_REPLY = 32
_LONGEST_TOKEN = 64
"""In characters: text longer than the window times this is refused without being tokenized."""


class PromptedModel:
    def __init__(self, engine: Engine, dialect: Dialect, profile: Profile, budget: int | None = None) -> None:
        self._engine = engine
        self._dialect = dialect
        self._profile = profile
        self._window = min(engine.context_size, budget or engine.context_size)
        self._writer = f"{engine.fingerprint}/{dialect.name}"
        self._tokenize = lru_cache(maxsize=4096)(engine.tokenize)

    @property
    def name(self) -> str:
        return self._engine.name

    def close(self) -> None:
        self._engine.close()

    def reply(self, request: Request) -> Generator[Live, None, ModelReplied]:
        prefix = self._encode(self._dialect.prefix(request.preamble))
        prompt = (*prefix, *self._history(request), *self._encode(self._dialect.reply_start()))
        room = self._window - len(prompt)
        if room < _SHORTEST_REPLY:
            raise self._overflow(f"{len(prompt):,} tokens")
        forbidden = [self._tokenize(marker, special=True) for marker in self._dialect.forbidden(request)]
        completed = yield from self._stream(
            Completion(
                prompt=prompt,
                prefix_length=len(prefix),
                max_tokens=min(room, self._profile.reply_tokens),
                sampling=self._sampling(request.attempt),
                constraint=self._dialect.constraint(request),
                banned=tuple(tokens[0] for tokens in forbidden if len(tokens) == 1),
                markers=tuple(self._dialect.markers),
            )
        )
        reply = replace(
            self._dialect.parse(completed.text, request.preamble.tools),
            cut_off=completed.cut_off,
            generated=Generated(completed.text, completed.tokens, self._writer),
        )
        return ModelReplied(reply, completed.usage)

    def _history(self, request: Request) -> list[int]:
        tools = request.preamble.tools
        tokens: list[int] = []
        for is_reply, group in groupby(request.messages, key=lambda message: isinstance(message, Reply)):
            messages = list(group)
            if not is_reply:
                tokens += self._encode(self._dialect.turn(messages, tools))
            for message in messages:
                if isinstance(message, Reply):
                    tokens += self._encode(self._dialect.reply_start())
                    tokens += self._reply_tokens(message, tools)
                    tokens += self._encode(self._dialect.reply_end())
        return tokens

    def _reply_tokens(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[int]:
        # Rendering a reply again would change its tokens, and the engine would read on from the change.
        if reply.generated and reply.generated.writer == self._writer:
            return reply.generated.tokens
        return self._encode(self._dialect.reply_body(reply, tools))

    def _encode(self, pieces: Iterable[Piece]) -> list[int]:
        tokens: list[int] = []
        for is_marker, group in groupby(pieces, key=lambda piece: isinstance(piece, Marker)):
            text = "".join(piece.text if isinstance(piece, Marker) else piece for piece in group)
            if len(text) > self._window * _LONGEST_TOKEN:
                raise self._overflow(f"{len(text):,} characters")
            for part in [text] if is_marker else split_markers(text):
                tokens += self._tokenize(part, special=is_marker)
        return tokens

    def _sampling(self, attempt: int) -> Sampling:
        sampling = self._profile.sampling
        if attempt and not sampling.temperature:
            # The same prompt would give the same failed reply.
            return replace(sampling, temperature=0.7, top_k=40, seed=attempt)
        return sampling

    def _stream(self, completion: Completion) -> Generator[Live, None, Completed]:
        written = shown = ""
        with closing(self._engine.complete(completion)) as events:
            while True:
                try:
                    event = next(events)
                except StopIteration as end:
                    completed: Completed = end.value
                    return completed
                if not isinstance(event, TextDelta):
                    yield event
                    continue
                written += event.text
                visible = self._dialect.visible(written)
                if len(visible) > len(shown):
                    yield TextDelta(visible[len(shown) :])
                    shown = visible

    def _overflow(self, size: str) -> ContextOverflow:
        if self._window < self._engine.context_size:
            limit, remedy = "the context budget", "raise the budget"
        else:
            limit, remedy = f"the window of {self.name}", "use a larger window"
        return ContextOverflow(
            f"The prompt ({size}) leaves no room for a reply in {limit} ({self._window:,} tokens)."
            f" Put long text in a file and name it, start a new conversation, or {remedy}."
        )
