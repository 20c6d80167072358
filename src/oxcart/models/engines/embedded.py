"""The embedded engine: llama.cpp driven at token level, with the prompt's prefix restored from disk."""

import hashlib
import threading
import time
from array import array
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import EngineError
from oxcart.core.events import Live, Notice
from oxcart.core.model import READING_INSTRUCTIONS, Completed, Completion
from oxcart.core.text import common_prefix_length
from oxcart.models.engines.http import Unreachable
from oxcart.models.engines.lending import BorrowedProcess, Loan
from oxcart.models.engines.llama import LlamaEngine
from oxcart.models.engines.llama_process import LlamaProcess
from oxcart.models.engines.prefix_cache import FROM_FILES, PrefixCache

_STATE_HEADER_BYTES = 1024
_WORTH_SAVING = 16


@dataclass(eq=False)
class Slot:
    number: int
    last_prompt: tuple[int, ...] = ()
    last_thread: int | None = None


class EmbeddedEngine(LlamaEngine):
    def __init__(
        self,
        name: str,
        process: LlamaProcess | BorrowedProcess,
        cache: PrefixCache,
        context_size: int,
        loan: Loan | None,
    ) -> None:
        super().__init__(name, process.client, process.model.fingerprint, process.model.window(context_size))
        self._loan = loan
        self._process = process
        self._cache = cache
        self._free_slots = [Slot(number) for number in range(process.slots)]
        self._slot_freed = threading.Condition()
        self._loading_prefix = threading.Lock()
        """So that one slot reads a prefix, and the others restore it."""
        self._users = 1
        self._counting = threading.Lock()

    def join(self) -> bool:
        """Become one more user, who must close it too. False if it has stopped."""
        with self._counting:
            if not (self._users and self._process.is_running):
                return False
            self._users += 1
            return True

    def close(self) -> None:
        with self._counting:
            self._users = max(0, self._users - 1)
            if not self._users:
                if self._loan:
                    self._loan.end()
                self._process.close()

    def tokenize(self, text: str, *, special: bool) -> Sequence[int]:
        with self._alive():
            return super().tokenize(text, special=special)

    def complete(self, completion: Completion) -> Generator[Live, None, Completed]:
        with self.slot() as slot:
            started = time.perf_counter()
            freshly_read = yield from self._load_start(slot, completion)
            completed = yield from self._generate(replace(completion, slot=slot.number))
            usage = replace(
                completed.usage,
                cached_tokens=max(0, completed.usage.cached_tokens - freshly_read),
                engine_seconds=round(time.perf_counter() - started, 3),
            )
            return replace(completed, usage=usage)

    @contextmanager
    def slot(self) -> Iterator[Slot]:
        """Take this thread's last slot, which still has its run cached, or else the one longest unused."""
        thread = threading.get_ident()
        with self._slot_freed:
            while not self._slot_freed.wait_for(lambda: self._free_slots, timeout=0.1):
                current_cancellation().check()
            slot = max(self._free_slots, key=lambda each: each.last_thread == thread)
            self._free_slots.remove(slot)
        try:
            turn = self._loan.turn_at(slot.number) if self._loan else nullcontext()
            with turn as was_used_by_another, self._alive():
                if was_used_by_another:
                    slot.last_prompt = ()
                yield slot
        finally:
            with self._slot_freed:
                slot.last_thread = thread
                self._free_slots.append(slot)
                self._slot_freed.notify()

    def load_chat_prefix(self, slot: Slot, body: dict[str, Any]) -> Generator[Live, None, None]:
        """For the chat route. The prefix is what the template writes before any question."""

        def tokens_of(messages: list[Any]) -> tuple[int, ...]:
            prompt = self.client.post("/apply-template", body | {"messages": messages})["prompt"]
            return tuple(self.client.post("/tokenize", {"content": prompt, "add_special": True})["tokens"])

        prompt = tokens_of(body["messages"])
        others = (tokens_of([body["messages"][0], {"role": "user", "content": text}]) for text in "a1")
        prefix_length = min(common_prefix_length(prompt, each) for each in others)
        yield from self._load_start(slot, Completion(prompt, prefix_length, 0))

    def _load_start(self, slot: Slot, completion: Completion) -> Generator[Live, None, int]:
        """Bring the slot to the end of the prefix, or of what lasts after it. Returns the tokens read."""
        prompt = completion.prompt
        held, slot.last_prompt = slot.last_prompt, ()
        # Recurrent layers cannot be rewound, so such a model needs a saved state for any new start.
        if self._process.model.recurrent and held != prompt[: len(held)]:
            held = ()
        lengths = {"": completion.prefix_length}
        if completion.lasting_length >= _WORTH_SAVING:
            lengths[FROM_FILES] = completion.prefix_length + completion.lasting_length
        starts = {
            kind: prompt[:length]
            for kind, length in lengths.items()
            if length >= _WORTH_SAVING and held[:length] != prompt[:length]
        }
        read = (yield from self._restore_or_read(slot.number, starts)) if starts else 0
        slot.last_prompt = prompt
        return read

    def _restore_or_read(self, slot: int, starts: dict[str, tuple[int, ...]]) -> Generator[Live, None, int]:
        """Restore the longest of the starts that is saved, and read and save those beyond it."""
        setup = (self.fingerprint, version("xllamacpp"), self._process.context_size, self._process.slots)
        unread: list[tuple[str, tuple[int, ...]]] = []
        read = 0
        with self._loading_prefix:
            for kind, start in reversed(starts.items()):
                key = kind + hashlib.sha256(repr((*setup, start)).encode()).hexdigest()[:32]
                if self._restore(slot, key):
                    break
                unread.insert(0, (key, start))
            for key, start in unread:
                read += yield from self._read_and_save(slot, key, start)
        return read

    def _read_and_save(self, slot: int, key: str, start: tuple[int, ...]) -> Generator[Live, None, int]:
        label = "Reading the columns" if key.startswith(FROM_FILES) else READING_INSTRUCTIONS
        read = yield from self._generate(Completion(start, len(start), 0, slot=slot), label)
        try:
            self._cache.add(key, partial(self._save, slot))
        except (OSError, EngineError):
            yield Notice(f"The prompt cache could not be saved in {self._cache.folder}. Is the disk full?")
        return read.usage.prompt_tokens - read.usage.cached_tokens

    def _restore(self, slot: int, key: str) -> bool:
        if not (entry := self._cache.find(key)):
            return False
        try:
            self.client.post(f"/slots/{slot}?action=restore", {"filename": entry.name})
        except EngineError:
            entry.unlink(missing_ok=True)
            return False
        return True

    def _save(self, slot: int, file: Path) -> int:
        """Returns the number of tokens saved."""
        saved = self.client.post(f"/slots/{slot}?action=save", {"filename": file.name})
        if not 0 < saved["n_written"] == file.stat().st_size:
            raise OSError("the cache was not written whole")
        return int(saved["n_saved"])

    def _tokens_after(self, completion: Completion) -> list[int]:
        """Read them from the slot's saved state. Saving it pays only for a model that cannot be rewound."""
        if not self._process.model.recurrent:
            return []
        with suppress(OSError, EngineError, ValueError), self._cache.scratch() as file:
            prompt, count = completion.prompt, self._save(completion.slot or 0, file)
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
            if self._loan and not self._loan.is_lender:
                raise EngineError(
                    "The engine was that of `oxcart serve`, which has stopped it. Run `oxcart resume`."
                ) from error
            raise EngineError(
                "The engine stopped unexpectedly, most likely for lack of memory."
                " Try again, with a smaller --context-size or model if it recurs."
            ) from error
