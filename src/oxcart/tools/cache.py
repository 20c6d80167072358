"""The results of pure tools, each kept until a file that it depends on changes."""

import json
import os
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from oxcart.core.messages import ToolCall, ToolResult, Usage

_MOST_RESULTS = 256
_READS = frozenset({"open", "os.listdir", "os.scandir", "sqlite3.connect"})

_Versions = dict[str, tuple[int, ...] | None]
_reading: ContextVar[_Versions | None] = ContextVar("reading", default=None)


class ResultCache:
    """A call depends on the files that Python opens during it, and on those that its arguments name.

    The second covers what libraries written in C open by themselves.
    """

    def __init__(self, workspace: Path | None) -> None:
        self._roots = [Path(), *filter(None, [workspace])]
        self._entries: OrderedDict[str, tuple[ToolResult, _Versions]] = OrderedDict()
        self._lock = threading.Lock()

    def through(self, call: ToolCall, compute: Callable[[], ToolResult]) -> ToolResult:
        key = json.dumps([call.name, call.args], sort_keys=True, default=str)
        with self._lock:
            stored, versions = self._entries.pop(key, (None, {}))
        if stored and all(_version(path) == version for path, version in versions.items()):
            result = replace(stored, call=call, cached=True, usage=Usage())
        else:
            named = (str(root.absolute() / text) for text in _strings(call.args) for root in self._roots)
            versions = {path: _version(path) for path in named}
            _listen_for_reads()
            _reading.set(versions)
            result = compute()
        with self._lock:
            self._entries[key] = result, dict(versions)
            if len(self._entries) > _MOST_RESULTS:
                self._entries.popitem(last=False)
        return result


@cache
def _listen_for_reads() -> None:
    sys.addaudithook(_note_read)


def _note_read(event: str, args: tuple[Any, ...]) -> None:
    if event in _READS and (versions := _reading.get()) is not None and not isinstance(args[0], int):
        path = str(Path(os.fsdecode(args[0] or ".")).absolute())
        versions.setdefault(path, _version(path))


def _version(path: str) -> tuple[int, ...] | None:
    try:
        stat = Path(path).stat()
    except (OSError, ValueError):
        return None
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str) and 0 < len(value) < 1000:
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)
