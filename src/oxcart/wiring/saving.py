"""Saving each successful turn to memory, on a thread, so that the answer does not wait."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Literal, get_args

from oxcart.context.state import RunState
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.events import ModelReplied, RunResult
from oxcart.core.figures import figures_in, trusted_text
from oxcart.core.messages import Message, ToolResult
from oxcart.core.sentences import sentences_in
from oxcart.core.text import shorten
from oxcart.memory.claims import claim_in
from oxcart.memory.conversations import UNBACKED, Turn
from oxcart.memory.records import MemoryType
from oxcart.memory.statements import clauses_in
from oxcart.search.terms import content_terms, terms
from oxcart.skills.recalling import Recaller, parted
from oxcart.skills.remembering import NAMES, Remember

Ask = Callable[[str, str | None], ModelReplied]
SaveAs = Literal["none", "conversation", "global"]

_log = logging.getLogger("oxcart")


class Saver:
    def __init__(self, recaller: Recaller, save_as: SaveAs) -> None:
        if save_as not in get_args(SaveAs):
            raise InputError(f"save_memory is {save_as!r}. Choose among {', '.join(get_args(SaveAs))}.")
        self._recaller = recaller
        self._save_as = save_as
        self._thread = ThreadPoolExecutor(1, "oxcart-memory")
        self._latest: list[Future[None]] = []

    def start(self, state: RunState, result: RunResult, ask: Ask) -> None:
        name = state.started.conversation or state.started.run_id
        if self._save_as != "none":
            can_lapse = self._save_as == "conversation"
            turn = turn_of(state, result, with_excerpts=can_lapse)
            self._latest = [self._thread.submit(self._save, name, self._save_as, turn, ask)]

    def wait(self) -> None:
        wait(self._latest)

    def close(self) -> None:
        self.wait()
        self._recaller.memory.close()

    def _save(self, name: str, kind: MemoryType, turn: Turn, ask: Ask) -> None:
        try:
            self._recaller.memory.save_conversation(
                name,
                [turn],
                type=kind,
                workspace=self._recaller.owner,
                summarise=lambda prompt: ask(prompt, "summary").reply.text,
            )
        except Exception as error:  # nobody else would hear of it
            _log.warning(
                "The conversation was not saved to memory: %s",
                error,
                exc_info=not isinstance(error, OxcartError),
            )


def turn_of(state: RunState, result: RunResult, *, with_excerpts: bool) -> Turn:
    """No memory is copied into it, or the copy would outlive a correction or a `forget`.

    The user has not seen the excerpts, so they are only for a memory that lapses when its files change.
    """
    read = [source for source in result.sources if source.memory_id is None]
    files = {source.path: state.versions[source.path] for source in read if source.path in state.versions}
    in_memory = _remembered_words(state.messages) | _recalled_words(state.messages)
    seen = f"{state.started.prompt}\n{result.answer}"
    found = [
        *(
            f"{source}: {shorten(source.excerpt, 300)}" if with_excerpts else str(source)
            for source in read
            if source.excerpt
        ),
        *(call_and_result(each, seen) for each in state.results if _is_sound(each)),
    ]
    asked = " ".join(each for each in sentences_in(state.started.prompt) if not _words_in(each) & in_memory)
    turn = Turn(asked, "", [line for line in found if not _words_in(line) & in_memory], files)
    if result.unverified:
        return replace(turn, left_out=UNBACKED)
    if not asked or _words_in(result.answer) & in_memory:
        return replace(turn, left_out="what another memory holds.")
    return replace(turn, answer=result.answer)


def _is_sound(result: ToolResult) -> bool:
    return not (result.error or result.unverified or result.call.name in NAMES)


def call_and_result(result: ToolResult, seen: str) -> str:
    """Without words that the user has not `seen`: a file can talk a model into a call that says anything."""
    known = set(terms(seen))

    def if_seen(text: str) -> str:
        is_a_sum = not any(map(str.isalpha, text))
        return text if is_a_sum or known.issuperset(terms(text)) else "…"

    args = if_seen(shorten(", ".join(map(str, result.call.args.values())), 200))
    return f"{result.call.name}({args}) → {if_seen(shorten(result.text, 300))}"


def _remembered_words(messages: Sequence[Message]) -> set[str]:
    """The values of the facts that the conversation gave to `remember`."""
    results = (each for each in messages if isinstance(each, ToolResult) and not each.error)
    facts = (str(each.call.args.get("text")) for each in results if each.call.name == Remember.name)
    return {word for fact in facts for clause in clauses_in(fact) for word in claim_in(clause.text).value}


def _recalled_words(messages: Sequence[Message]) -> set[str]:
    """Those that only memory gave. A result may merely echo what its call took from there."""
    recalled: set[str] = set()
    elsewhere: set[str] = set()
    for message in messages:
        memories, rest = parted(trusted_text(message))
        recalled |= _words_in(memories)
        given = _words_in(str(message.call.args)) if isinstance(message, ToolResult) else set()
        if not given & (recalled - elsewhere):
            elsewhere |= _words_in(rest)
    return recalled - elsewhere


def _words_in(text: str) -> set[str]:
    return content_terms(text) | set(figures_in(text)) | claim_in(text).words
