"""What the tool benchmarks share."""

import os
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from oxcart import ToolCall
from oxcart.runtime.toolkit import Toolkit
from oxcart.settings import Settings


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OXCART_HOME"] = str(Path(scratch, "home"))
        folder = Path(scratch, "folder")
        folder.mkdir()
        yield folder


@contextmanager
def tools_on(folder):
    """A function that calls a built-in tool, and gives its output and the seconds that it took."""
    home = Path(os.environ["OXCART_HOME"])
    with closing(Toolkit(Settings(workspace=folder, output_dir=home / "output"))) as toolkit:

        def timed(name, **args):
            started = time.perf_counter()
            result = toolkit.toolbox.execute(ToolCall(name, args))
            if result.error:
                raise SystemExit(result.error.message)
            return result.output, time.perf_counter() - started

        yield timed


class PeakMemory:
    """The most that this process and its children held together, in bytes."""

    def __init__(self, *, children_only=False):
        self._children_only = children_only

    def __enter__(self):
        self.bytes = 0
        self._done = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._done.set()

    def _watch(self):
        own = psutil.Process()
        while not self._done.wait(0.05):
            with suppress(psutil.Error):
                counted = own.children(recursive=True) + ([] if self._children_only else [own])
                self.bytes = max(self.bytes, sum(each.memory_info().rss for each in counted))


def verdict(met):
    return "met" if met else "MISSED"
