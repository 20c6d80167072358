"""Saving each successful turn to memory, on a thread, so that the answer does not wait."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

from oxcart.builtin.recalling import Recaller, parted
from oxcart.builtin.remembering import Forget, Remember
from oxcart.context.state import RunState
from oxcart.core.errors import OxcartError
from oxcart.core.events import ModelReplied, RunResult, RunStarted
from oxcart.core.figures import figures_in, trusted_text
from oxcart.core.journal.store import Runs
from oxcart.core.messages import Message, ToolResult, full_text
from oxcart.core.text import sentences_in
from oxcart.memory.conversations import Turn
from oxcart.memory.erasing import THE_USER, without_turns
from oxcart.memory.records import MemoryType
from oxcart.search.terms import content_terms
from oxcart.settings import SaveAs

Ask = Callable[[str, str | None], ModelReplied]

_log = logging.getLogger("oxcart")


class Saver:
    def __init__(self, recaller: Recaller, save_as: SaveAs, runs: Runs) -> None:
        self._recaller = recaller
        self._save_as = save_as
        self._runs = runs
        self._thread = ThreadPoolExecutor(1, "oxcart-memory")
        self._latest: list[Future[None]] = []

    def start(self, state: RunState, result: RunResult, ask: Ask) -> None:
        if self._save_as != "none" and (turn := turn_of(state, result)):
            self._latest = [self._thread.submit(self._save, state.started, self._save_as, turn, ask)]

    def wait(self) -> None:
        wait(self._latest)

    def close(self) -> None:
        self.wait()
        self._recaller.memory.close()

    def _save(self, started: RunStarted, kind: MemoryType, turn: Turn, ask: Ask) -> None:
        memory = self._recaller.memory
        try:
            saved = memory.save_conversation(
                started.conversation or started.run_id,
                [turn],
                type=kind,
                workspace=self._recaller.owner,
                summarise=lambda prompt: ask(prompt, "summary").reply.text,
            )
            if not self._runs.exists(started.run_id):  # it was deleted meanwhile
                memory.forgetter.erase(lambda each: without_turns([turn]) if each.id == saved.id else None)
        except Exception as error:  # nobody else would hear of it
            is_a_bug = not isinstance(error, OxcartError)
            _log.warning("The conversation was not saved to memory: %s", error, exc_info=is_a_bug)


def turn_of(state: RunState, result: RunResult) -> Turn | None:
    """No memory is copied into it, or the copy would outlive a correction or a `forget`.

    Nor is a file's text, which the user has not seen. `None` if nothing of the user's is left.
    """
    if state.situation.has_run(Forget.name):
        return None
    facts = _remembered(state.results)
    asked = [each for each in sentences_in(state.started.prompt) if not _is_among(each, facts)]
    in_memory = _recalled_words(state.messages).union(*map(words_in, _remembered(state.messages)))
    is_kept = not (result.doubts or (words_in(result.answer) - words_in(" ".join(asked))) & in_memory)
    found = [str(source) for source in result.sources if source.memory_id is None]
    was_carried_out = bool(result.working or result.files)
    turn = Turn("\n".join(asked), result.answer * is_kept, found * is_kept, was_carried_out)
    return turn if asked else None


def _remembered(messages: Sequence[Message]) -> list[str]:
    results = (each for each in messages if isinstance(each, ToolResult) and not each.error)
    return [
        THE_USER.sub(" ", str(each.call.args.get("text")))
        for each in results
        if each.call.name == Remember.name
    ]


def _is_among(sentence: str, facts: Sequence[str]) -> bool:
    """Whether one of the facts stands for it: it has all the sentence's figures, and half of its words."""
    words, figures = content_terms(sentence), set(figures_in(sentence))
    return any(figures <= words_in(fact) and 2 * len(words & words_in(fact)) >= len(words) for fact in facts)


def _recalled_words(messages: Sequence[Message]) -> set[str]:
    """Those that only memory gave. A result may merely echo what its call took from there."""
    recalled: set[str] = set()
    elsewhere: set[str] = set()
    for message in messages:
        recalled |= words_in(parted(full_text(message))[0])
        given = words_in(str(message.call.args)) if isinstance(message, ToolResult) else set()
        if not given & (recalled - elsewhere):
            elsewhere |= words_in(parted(trusted_text(message))[1])
    return recalled - elsewhere


def words_in(text: str) -> set[str]:
    return content_terms(text) | set(figures_in(text))
