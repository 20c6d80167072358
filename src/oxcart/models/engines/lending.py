"""One loaded engine for several of a user's processes. The lender leaves its address in a private folder."""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import EngineError
from oxcart.core.system.storage import PRIVATE, private_folder, replacing, storing
from oxcart.models.engines.http import JsonClient
from oxcart.models.engines.llama_process import LlamaProcess
from oxcart.models.gguf_header import GgufHeader

VERSION = 1
_TERMS = "engine.json"
_PROBE_SECONDS = 5


class Loan:
    """One party's side of it."""

    def __init__(self, folder: Path, *, is_lender: bool) -> None:
        self.is_lender = is_lender
        self._folder = folder
        self._party = secrets.token_hex(8)

    @classmethod
    def offered(cls, process: LlamaProcess, loans: Path) -> "Loan":
        folder = private_folder(private_folder(loans) / secrets.token_hex(8))
        terms = {
            "version": VERSION,
            "model": _identity(process.model),
            "process": [process.pid, psutil.Process(process.pid).create_time()],
            "address": str(process.client.url),
            "key": process.key,
            "context_size": process.context_size,
            "slots": process.slots,
        }
        with storing(folder), replacing(folder / _TERMS, private=True) as temporary:
            temporary.write_text(json.dumps(terms), encoding="utf-8")
        return cls(folder, is_lender=True)

    @contextmanager
    def turn_at(self, slot: int) -> Iterator[bool]:
        """Has the slot for this party alone, and tells whether another has used it since this one did."""
        lock = FileLock(self._folder / f"{slot}.lock", mode=PRIVATE, thread_local=False)
        last_user = self._folder / str(slot)
        while not lock.is_locked:
            current_cancellation().check()
            with suppress(Timeout):
                lock.acquire(0.1, poll_interval=0.02)
        try:
            was_ours = False
            with suppress(OSError):
                last_user.touch(PRIVATE)
                was_ours = last_user.read_text("ascii") == self._party
                last_user.write_text(self._party, "ascii")
            yield not was_ours
        finally:
            lock.release()

    def end(self) -> None:
        if self.is_lender:
            shutil.rmtree(self._folder, ignore_errors=True)


class BorrowedProcess:
    """Stands in for a `LlamaProcess` that another process started, and will stop."""

    def __init__(self, model: GgufHeader, folder: Path) -> None:
        terms = json.loads((folder / _TERMS).read_bytes())
        self.model = model
        self.context_size: int = terms["context_size"]
        self.slots: int = terms["slots"]
        self.has_the_model = (terms["version"], terms["model"]) == (VERSION, _identity(model))
        self.loan = Loan(folder, is_lender=False)
        self._pid, self._started = terms["process"]
        self.client = JsonClient(terms["address"], terms["key"], read_seconds=None)

    @property
    def is_running(self) -> bool:
        """By its start time too, since a later process may have its number, and another its port."""
        try:
            process = psutil.Process(self._pid)
            return bool(process.create_time() == self._started and process.status() != psutil.STATUS_ZOMBIE)
        except psutil.Error:
            return False

    def close(self) -> None:
        self.client.close()


def borrowed(model: GgufHeader, context_size: int, loans: Path) -> BorrowedProcess | None:
    """An engine that has this model loaded, with a window at least so large."""
    for terms in loans.glob(f"*/{_TERMS}"):
        try:
            process = BorrowedProcess(model, terms.parent)
        except (OSError, ValueError, LookupError, TypeError):
            continue
        if not process.is_running:
            shutil.rmtree(terms.parent, ignore_errors=True)
        elif process.has_the_model and process.context_size >= model.window(context_size):
            with suppress(EngineError):
                process.client.get("/props", _PROBE_SECONDS)
                return process
        process.close()
    return None


def _identity(model: GgufHeader) -> list[str]:
    return [model.fingerprint, str(model.path.resolve())]
