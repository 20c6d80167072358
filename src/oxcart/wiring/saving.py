"""Saving each successful turn to memory, on a thread, so that the answer does not wait."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial

from oxcart.context.state import RunState
from oxcart.core.errors import OxcartError
from oxcart.core.events import ModelReplied, RunResult
from oxcart.core.figures import figures_in, trusted_text
from oxcart.core.messages import ToolResult
from oxcart.core.text import shorten
from oxcart.memory.conversations import Turn
from oxcart.search.terms import content_terms
from oxcart.skills.recalling import Recaller, parted
from oxcart.skills.remembering import NAMES, Remember

Ask = Callable[[str, str | None], ModelReplied]

_log = logging.getLogger("oxcart")


class Saver:
    def __init__(self, recaller: Recaller) -> None:
        self._recaller = recaller
        self._thread = ThreadPoolExecutor(1, "oxcart-memory")
        self._latest: list[Future[None]] = []

    def start(self, state: RunState, result: RunResult, ask: Ask) -> None:
        name = state.started.conversation or state.started.run_id
        self._latest = [self._thread.submit(partial(self._save, name, turn_of(state, result), ask))]

    def wait(self) -> None:
        wait(self._latest)

    def close(self) -> None:
        self.wait()
        self._recaller.memory.close()

    def _save(self, name: str, turn: Turn, ask: Ask) -> None:
        try:
            self._recaller.memory.save_conversation(
                name,
                [turn],
                workspace=self._recaller.owner,
                summarise=lambda prompt: ask(prompt, "summary").reply.text,
            )
        except Exception as error:  # nobody else would hear of it
            _log.warning(
                "The conversation was not saved to memory: %s",
                error,
                exc_info=not isinstance(error, OxcartError),
            )


def turn_of(state: RunState, result: RunResult) -> Turn:
    """No memory is copied into it, or the copy would outlive a correction or a `forget`."""
    remembered = [
        each.output["id"] for each in state.results if each.call.name == Remember.name and not each.error
    ]
    if remembered:
        return Turn("", left_out=f"this turn, whose fact is in {', '.join(remembered)}.")
    read = [source for source in result.sources if source.memory_id is None]
    files = {source.path: state.versions[source.path] for source in read if source.path in state.versions}
    from_memory = _known_only_from_memory(state)
    found = [
        *(f"{source}: {shorten(source.excerpt, 300)}" for source in read if source.excerpt),
        *(_call_and_result(each) for each in state.results if _is_sound(each)),
    ]
    found = [line for line in found if not _words_in(line) & from_memory]
    if result.unverified:
        return Turn(
            state.started.prompt, "", found, files, "the answer, which had figures that nothing backs."
        )
    if _words_in(result.answer) & from_memory:
        return Turn(state.started.prompt, "", found, files, "the answer, which came from memory.")
    return Turn(state.started.prompt, result.answer, found, files)


def _is_sound(result: ToolResult) -> bool:
    return not (result.error or result.unverified or result.call.name in NAMES)


def _call_and_result(result: ToolResult) -> str:
    args = shorten(", ".join(map(str, result.call.args.values())), 200)
    return f"{result.call.name}({args}) → {shorten(result.text, 300)}"


def _known_only_from_memory(state: RunState) -> set[str]:
    """In this turn or an earlier one of the conversation."""
    recalled: set[str] = set()
    rest: set[str] = set()
    for message in state.messages:
        memories, others = parted(trusted_text(message))
        recalled |= _words_in(memories)
        is_echo = isinstance(message, ToolResult) and _words_in(str(message.call.args)) & (recalled - rest)
        rest |= set() if is_echo else _words_in(others)
    return recalled - rest


def _words_in(text: str) -> set[str]:
    return content_terms(text) | set(figures_in(text))
