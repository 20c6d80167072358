"""A model made of an engine and a dialect, in which each prompt extends the last, token for token."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import chain, groupby

from oxcart.core.errors import ContextOverflow
from oxcart.core.events import Live, ModelReplied, TextDelta
from oxcart.core.messages import Generated, Message, Question, Reply, Usage
from oxcart.core.model import Completed, Completion, Constraint, Engine, Preamble, Request
from oxcart.core.prompting import PromptSettings
from oxcart.core.text import common_prefix_length
from oxcart.models.dialects.base import Dialect
from oxcart.models.dialects.templates import ChatTemplate, Marker, Piece, markup, plain, split_markers
from oxcart.models.engines.replies import ReplyReader, as_generated, is_looping

_SHORTEST_REPLY = 32
_LONGEST_TOKEN = 64
"""In characters: text longer than the window times this is refused without being tokenized."""
_THOUGHT_END = "</think>"
_NEVER_WRITTEN = ("<|im_start|>", "<tool_response>", "</tool_response>")


class PromptedModel:
    def __init__(
        self, engine: Engine, dialect: Dialect, template: ChatTemplate, prompting: PromptSettings
    ) -> None:
        self.name = engine.name
        self._engine = engine
        self._dialect = dialect
        self._template = template = (prompting.thinking and template.when_thinking) or template
        self._prompting = prompting
        self._thinks = bool(prompting.thinking and template.thinking)
        self.window = min(engine.context_size, prompting.context_budget or engine.context_size)
        self._writer = f"{engine.fingerprint}/{dialect.name}" + ("/thinking" if self._thinks else "")
        self._tokenize = lru_cache(maxsize=4096)(engine.tokenize)

    def close(self) -> None:
        self._engine.close()

    def measure(self, preamble: Preamble, messages: Sequence[Message]) -> int:
        try:
            return sum(map(len, self._tokenized(preamble, messages)))
        except ContextOverflow:  # too long to tokenize, so any size above the window will do
            return sum(len(message.text) for message in messages) // 4 + self.window

    def prompt_text(self, preamble: Preamble, messages: Sequence[Message]) -> str:
        parts = self._parts(preamble, messages)
        return "".join(part.text if isinstance(part, Generated) else plain(part) for part in parts)

    def reply(self, request: Request) -> Generator[Live, None, ModelReplied]:
        completion = self._completion(replace(request, guided=self._prompting.guided))
        reader = ReplyReader(request, self._dialect, thinking=self._thinks)
        if self._thinks and (self._prompting.thinking_budget or completion.is_bound_throughout):
            completed = yield from self._think_then_reply(completion, reader)
        else:
            completed = yield from self._stream(completion, reader)
        # Without the stop text, if one ended it.
        text = min((completed.text.removesuffix(stop) for stop in ("", *completion.stop)), key=len)
        tokens = completed.tokens if text == completed.text else self._tokens_of(text, completion.markers)
        generated = Generated(text, tokens, self._writer, completed.likelihood)
        reply = replace(reader.parse(text), cut_off=completed.cut_off, generated=generated)
        yield from reader.show_rest(reply)
        return ModelReplied(reply, completed.usage)

    def _tokens_of(self, text: str, markers: Sequence[str]) -> tuple[int, ...]:
        """Tokenize a reply's text. Only the given markers may become special tokens."""
        pieces = markup(text)
        return tuple(self._encode(piece if plain([piece]) in markers else plain([piece]) for piece in pieces))

    def _parts(self, preamble: Preamble, messages: Sequence[Message]) -> Iterator[list[Piece] | Generated]:
        """The prompt, in the parts that are tokenized apart. The first is its constant prefix."""
        dialect, template = self._dialect, self._template
        opening = template.reply_start(think=self._thinks)
        no_thought = markup(f"\n{_THOUGHT_END}\n\n") if self._thinks else []
        yield [*markup(template.start), *template.frame(dialect.prefix(preamble))]
        for part in dialect.between_replies(messages):
            if isinstance(part, Reply):
                yield opening
                yield as_generated(part, self._writer) or [*no_thought, *dialect.write(part, preamble.tools)]
                yield template.reply_end()
            else:
                yield template.frame(part)
        yield opening

    def _tokenized(self, preamble: Preamble, messages: Sequence[Message]) -> list[Sequence[int]]:
        parts = self._parts(preamble, messages)
        return [part.tokens if isinstance(part, Generated) else self._encode(part) for part in parts]

    def _completion(self, request: Request) -> Completion:
        dialect, template = self._dialect, self._template
        prefix, *history = self._tokenized(request.preamble, request.messages)
        prompt = tuple(chain(prefix, *history))
        room = self.window - len(prompt)
        if room < _SHORTEST_REPLY:
            raise self._overflow(f"{len(prompt):,} tokens")
        forbidden = [*_NEVER_WRITTEN, *(() if request.offers else dialect.markers[:1])]
        banned = [self._tokenize(marker, special=True) for marker in forbidden]
        return Completion(
            prompt=prompt,
            prefix_length=len(prefix),
            max_tokens=min(room, request.most_tokens or self._prompting.reply_tokens),
            sampling=self._prompting.sampling_for(request),
            constraint=self._constraint(request),
            banned=tuple(tokens[0] for tokens in banned if len(tokens) == 1),
            markers=(*dialect.markers, *([_THOUGHT_END] if template.thinking else [])),
            stop=tuple(dialect.stop),
            lasting_length=self._lasting_length(request, prompt[len(prefix) :]),
        )

    def _lasting_length(self, request: Request, history: Sequence[int]) -> int:
        if not request.lasting:
            return 0
        alone = self._encode(self._template.frame(self._dialect.turns([Question("", request.lasting)])))
        # Its last token may merge with what follows it.
        return min(common_prefix_length(alone, history), len(self._encode([request.lasting])))

    def _constraint(self, request: Request) -> Constraint | None:
        form = request.form
        if form is None:
            return self._dialect.constraint(request)
        if form.schema:
            return Constraint(schema=form.schema)
        return Constraint(form.grammar.to_gbnf()) if form.grammar and request.guided else None

    def _encode(self, pieces: Iterable[Piece]) -> list[int]:
        tokens: list[int] = []
        for is_marker, group in groupby(pieces, key=lambda piece: isinstance(piece, Marker)):
            text = plain(list(group))
            if len(text) > self.window * _LONGEST_TOKEN:
                raise self._overflow(f"{len(text):,} characters")
            for part in [text] if is_marker else split_markers(text):
                tokens += self._tokenize(part, special=is_marker)
        return tokens

    def _think_then_reply(
        self, completion: Completion, reader: ReplyReader
    ) -> Generator[Live, None, Completed]:
        """The thinking is free but bounded. At its budget Oxcart closes it, and the reply follows."""
        budget = min(self._prompting.thinking_budget or completion.max_tokens, completion.max_tokens * 3 // 4)
        thinking = replace(completion, max_tokens=budget, constraint=None, stop=(_THOUGHT_END,))
        thought = yield from self._stream(thinking, reader)
        closing_text = "\n\n" if thought.text.endswith(_THOUGHT_END) else f"\n{_THOUGHT_END}\n\n"
        if not thought.cut_off and _THOUGHT_END not in thought.text:
            return thought
        text, tokens = thought.text + closing_text, (*thought.tokens, *self._encode(markup(closing_text)))
        rest = replace(
            completion, prompt=completion.prompt + tokens, max_tokens=completion.max_tokens - len(tokens)
        )
        said = yield from self._stream(rest, reader, text)
        return Completed(text + said.text, tokens + said.tokens, said.cut_off, thought.usage + said.usage)

    def _stream(
        self, completion: Completion, reader: ReplyReader, before: str = ""
    ) -> Generator[Live, None, Completed]:
        text = ""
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
                text += event.text
                yield from reader.show(before + text)
                if is_looping(before + text):
                    tokens = self._tokens_of(text, completion.markers)
                    return Completed(text, tokens, True, Usage(1, len(completion.prompt), 0, len(tokens)))

    def _overflow(self, size: str) -> ContextOverflow:
        if self.window < self._engine.context_size:
            limit, remedy = "the context budget", "raise the budget"
        else:
            limit, remedy = f"the window of {self.name}", "use a larger window"
        return ContextOverflow(
            f"The prompt ({size}) leaves no room for a reply in {limit} ({self.window:,} tokens)."
            f" Put long text in a file and name it, or {remedy}."
        )
