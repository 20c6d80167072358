"""The embedded engine: llama.cpp driven at token level, with the prompt's prefix restored from disk."""

import hashlib
import threading
import time
from array import array
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from oxcart.core.errors import EngineError
from oxcart.core.events import Live, Notice
from oxcart.core.model import Completed, Completion
from oxcart.engines.http import Unreachable
from oxcart.engines.lending import BorrowedProcess, Loan
from oxcart.engines.llama import LlamaEngine
from oxcart.engines.llama_process import LlamaProcess
from oxcart.engines.prefix_cache import PrefixCache
from oxcart.engines.slots import Slot, Slots

if TYPE_CHECKING:
    from oxcart.engines.forcing import Forcing

_STATE_HEADER_BYTES = 1024
_WORTH_SAVING = 16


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
        self._slots = Slots(process.slots, loan)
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
        with self._slots.taken() as slot, self._alive():
            started = time.perf_counter()
            freshly_read = 0
            if not self._holds_prefix(slot, completion):
                slot.last_prompt = ()
                with self._loading_prefix:
                    freshly_read = yield from self._load_prefix(slot.number, completion)
            slot.last_prompt = completion.prompt
            completed = yield from self._write(replace(completion, slot=slot.number))
            usage = replace(
                completed.usage,
                cached_tokens=max(0, completed.usage.cached_tokens - freshly_read),
                engine_seconds=round(time.perf_counter() - started, 3),
            )
            return replace(completed, usage=usage)

    def _write(self, completion: Completion) -> Generator[Live, None, Completed]:
        by_server = self._generate(completion, "Reading")
        if completion.constraint and self._can_force(completion):
            return self._forcing.complete(completion, completion.constraint, by_server)
        return by_server

    def _can_force(self, completion: Completion) -> bool:
        model = self._process.model
        # Each request would draw from a seed anew, and look for a stop text only in its own token.
        is_plain = not (completion.sampling.temperature or completion.stop or completion.markers)
        return is_plain and completion.is_bound_throughout and model.byte_level and not model.recurrent

    @cached_property
    def _forcing(self) -> "Forcing":
        from oxcart.engines.forcing import Forcing  # llguidance is slow to import

        return Forcing(self, self._process.model)

    def _holds_prefix(self, slot: Slot, completion: Completion) -> bool:
        # Recurrent layers cannot be rewound, so such a model needs the saved state for any new start.
        length = len(slot.last_prompt) if self._process.model.recurrent else completion.prefix_length
        return bool(slot.last_prompt) and slot.last_prompt[:length] == completion.prompt[:length]

    def _load_prefix(self, slot: int, completion: Completion) -> Generator[Live, None, int]:
        """Bring the slot to the prefix's end, and return how many tokens it had to read for that."""
        prefix = completion.prompt[: completion.prefix_length]
        if len(prefix) < _WORTH_SAVING:
            return 0
        process = self._process
        identity = (self.fingerprint, version("xllamacpp"), process.context_size, process.slots, prefix)
        key = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        entry = self._cache.find(key)
        if entry and self._restore(slot, entry):
            return 0
        read = yield from self._generate(
            Completion(prefix, len(prefix), 0, slot=slot), "Reading the instructions (once)"
        )
        try:
            self._cache.add(key, partial(self._save, slot))
        except (OSError, EngineError):
            yield Notice(f"The prompt cache could not be saved in {self._cache.folder}. Is the disk full?")
        return read.usage.prompt_tokens - read.usage.cached_tokens

    def _restore(self, slot: int, entry: Path) -> bool:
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
