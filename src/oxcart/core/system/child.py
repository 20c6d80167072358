"""Child processes that exchange pickled messages with their parent and do not outlive it."""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from oxcart.core.cancellation import current_cancellation

_POLL_SECONDS = 0.05
_END = object()


class ChildExited(Exception):
    pass


class Child:
    """The parent's side. The child is killed when this is stopped or collected, or the program ends."""

    def __init__(self, module: str) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (closed with the process)
        python, environment = _interpreter()
        self._process = subprocess.Popen(
            # -P: a `json.py` in the user's folder must not be imported.
            [python, "-P", "-m", module],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            # Out of the terminal's reach: Ctrl-C is for the parent to handle.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.stop = weakref.finalize(self, _kill, self._process, self._log)
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=_forward, args=(self._process.stdout, self._inbox), daemon=True).start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def send(self, message: object) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):  # `receive` reports a dead child
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def receive(self, watch: Callable[[], None] = lambda: None) -> Any:
        """Wait for the next message, calling `watch` meanwhile. Whatever ends the wait stops the child."""
        try:
            while True:
                current_cancellation().check()
                try:
                    message = self._inbox.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    watch()
                    continue
                if message is _END:
                    raise ChildExited(self.log_tail())
                return message
        except BaseException:
            self.stop()
            raise

    def log_tail(self) -> str:
        if self._log.closed:
            return ""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 8000))
        return self._log.read().decode(errors="replace")


def _interpreter() -> tuple[str, dict[str, str] | None]:
    """On Windows a virtual environment's Python only launches the real one, whose memory must be watched."""
    real = getattr(sys, "_base_executable", sys.executable)
    if os.name == "nt" and real != sys.executable:
        return real, os.environ | {"__PYVENV_LAUNCHER__": sys.executable}  # as multiprocessing does
    return sys.executable, None


def _forward(stream: IO[bytes], inbox: "queue.SimpleQueue[Any]") -> None:
    try:
        with stream, suppress(EOFError, pickle.UnpicklingError):
            while True:
                inbox.put(pickle.load(stream))
    finally:
        inbox.put(_END)


def _kill(process: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
    process.kill()
    process.wait()
    for stream in (process.stdin, log):
        if stream is not None:
            with suppress(OSError):
                stream.close()


class Parent:
    """The child's side. The process exits as soon as the parent's pipe closes, however the parent ended."""

    def __init__(self) -> None:
        self._replies = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # what libraries print goes to the log, not into the replies
        self._requests = os.fdopen(os.dup(0), "rb")
        # On Windows, a library that looks at standard input as it loads would wait for the read under way.
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        _forward(self._requests, self._inbox)
        os._exit(0)

    def __iter__(self) -> Iterator[Any]:
        while (message := self._inbox.get()) is not _END:
            yield message

    def send(self, message: object) -> None:
        self._replies.write(pickle.dumps(message))
        self._replies.flush()
