"""Starting and stopping llama.cpp in a child process, so that neither can take the other down."""

import os
import re
import secrets
import subprocess
import sys
from pathlib import Path

from oxcart.core.errors import EngineError
from oxcart.core.system.child import Child, ChildExited
from oxcart.core.text import shorten
from oxcart.models.engines.http import JsonClient
from oxcart.models.gguf_header import GgufHeader, incomplete


class LlamaProcess:
    def __init__(self, model: GgufHeader, context_size: int, cache_folder: Path | None, slots: int) -> None:
        """Without a folder for its cache, it makes embeddings and no text."""
        self.model = model
        self.slots = slots
        self.context_size = model.window(context_size)
        self._child = Child("oxcart.models.engines.host")
        self.pid = self._child.pid
        self.key = secrets.token_urlsafe(32)
        # Through the pipe, because other users can read a command line.
        self._child.send(
            {
                "model": str(model.path),
                "context_size": self.context_size,
                "slots": slots,
                "cache_folder": cache_folder and f"{cache_folder}{os.sep}",
                "key": self.key,
            }
        )
        try:
            address = self._child.receive()
        except ChildExited as exited:
            if "corrupted or incomplete" in str(exited):
                raise incomplete(model.path) from None
            if "ImportError" in str(exited):
                raise _cannot_start(str(exited)) from None
            remedy = " Check that it is a chat model that fits in memory, or choose another with --model."
            raise EngineError(
                f"llama.cpp could not load {model.path} ({_first_error(str(exited))})."
                + (remedy if cache_folder else "")
            ) from None
        self.client = JsonClient(address, self.key, read_seconds=None)

    @property
    def is_running(self) -> bool:
        return self._child.running

    def close(self) -> None:
        self._child.stop()
        self.client.close()


def _first_error(log: str) -> str:
    errors = re.findall(r"^[\d.]+ E (?:\S+: +)?(.+)", log, re.MULTILINE)
    return shorten(errors[0] if errors else log.strip().rpartition("\n")[2] or "it was killed", 160)


def engine_devices() -> int:
    """How many it can run on, the CPU included. In a process of its own, since a bad build crashes."""
    command = [sys.executable, "-P", "-c", "import xllamacpp; print(len(xllamacpp.get_device_info()))"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise _cannot_start(done.stderr.strip() or f"exit code {done.returncode}")
    return int(done.stdout.split()[-1])


def _cannot_start(log: str) -> EngineError:
    remedy = "Install xllamacpp again, or use --base-url."
    if "libgomp" in log:
        remedy = "Install OpenMP's library: apt install libgomp1, or dnf install libgomp."
    elif "DLL load failed" in log:
        remedy = "Install the Visual C++ runtime: winget install Microsoft.VCRedist.2015+.x64"
    return EngineError(f"llama.cpp does not start ({shorten(log.strip().splitlines()[-1], 160)}). {remedy}")
