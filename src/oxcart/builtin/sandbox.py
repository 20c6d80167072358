"""Running a model's Python in Monty, an interpreter with no network, processes or files of its own."""

import ast
import os
import signal
import threading
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from pydantic_monty import (
    Monty,
    MontyCrashedError,
    MontyError,
    MontyRuntimeError,
    MontySyntaxError,
    ResourceLimits,
)

from oxcart.builtin.presenting import sources_of
from oxcart.builtin.resources import Resources
from oxcart.builtin.sandbox_files import WORKSPACE, SandboxFiles
from oxcart.core.cancellation import Cancellation, current_cancellation
from oxcart.core.errors import Cancelled, ErrorCode, ToolError
from oxcart.core.messages import Source
from oxcart.core.text import shorten, size_of

_MOST_PRINTED_CHARS = 1_000_000
_MOST_SQL_ROWS = 1_000_000
_MOST_HOST_CALLS = 5_000_000
_NO_SUCH_MODULE = (
    "Only parts of the standard library are here (math, re, json, csv, datetime, statistics, collections,"
    " itertools, decimal). For tables, call sql(query); for documents, read_text(path)."
)


class Program:
    """One run of some code, and what came of it."""

    def __init__(self, resources: Resources) -> None:
        self.files = SandboxFiles(resources)
        self.printed = {"stdout": "", "stderr": ""}
        self.tables_used: list[Source] = []
        self._resources = resources
        self._limits = resources.limits
        self._stop = Cancellation()

    def run(self, code: str) -> None:
        # Monty's own clock stands still while it waits for the host, so a timer covers the whole.
        timer = threading.Timer(self._limits.seconds, self._stop.cancel)
        timer.daemon = True
        caller = current_cancellation()
        try:
            with caller.interrupting(self._stop.cancel):
                self._stop.make_current()
                timer.start()
                value = self._execute(_without_encodings(code))
        except Cancelled:
            caller.check()
            raise (self._out_of_memory() if self._printed_too_much else self._out_of_time()) from None
        except MontyError as error:
            raise self._explained(error) from None
        finally:
            timer.cancel()
            caller.make_current()
        if not self.printed["stdout"] and value is not None:
            self._print("stdout", f"{value}\n")
        if self._printed_too_much:
            raise self._out_of_memory()

    def _execute(self, code: str) -> Any:
        allowed = ResourceLimits(
            max_memory=self._limits.memory_bytes,
            max_suspensions=_MOST_HOST_CALLS,
            # In case this process is killed before it can stop the program.
            max_feed_duration_secs=self._limits.seconds,
        )
        with ExitStack() as stack:
            try:
                pool = stack.enter_context(Monty(max_processes=1))
                session = stack.enter_context(pool.checkout(limits=allowed, os_policy={"sleep": "call_host"}))
            except (OSError, RuntimeError, MontyError) as error:
                raise ToolError(
                    f"The sandbox cannot start ({shorten(str(error), 120)}), so nothing was run."
                    " Reinstall pydantic-monty."
                ) from error
            stack.enter_context(self._stop.interrupting(partial(_kill, session.worker_pid)))
            return session.feed_run(
                code,
                external_lookup={"sql": self._sql, "read_text": self._read_text},
                print_callback=self._print,
                cwd=str(WORKSPACE),
                os=self.files,
            )

    def _print(self, stream: str, text: str) -> None:
        self.printed[stream] += text
        if self._printed_too_much:
            self._stop.cancel()

    @property
    def _printed_too_much(self) -> bool:
        return sum(map(len, self.printed.values())) > _MOST_PRINTED_CHARS

    def _sql(self, query: str) -> list[dict[str, Any]]:
        with self.files.refusing():
            result = self._resources.catalog.query(query, _MOST_SQL_ROWS)
        self.tables_used += (source for table in result.tables for source in sources_of(table))
        self.files.notes += result.notes
        return [dict(zip(result.columns, row, strict=True)) for row in result.rows]

    def _read_text(self, path: str) -> str:
        with self.files.refusing():
            document = self._resources.reader.read(self.files.resolve(path))
        self.files.notes += document.notes
        return document.text()

    def _out_of_time(self) -> ToolError:
        message = f"The program was stopped at the time limit of {self._limits.seconds:g} s."
        return ToolError(message, ErrorCode.TIME_LIMIT)

    def _out_of_memory(self) -> ToolError:
        return ToolError(
            f"The program was stopped at the memory limit: {size_of(self._limits.memory_bytes)},"
            f" or {_MOST_PRINTED_CHARS:,} characters of printed output.",
            ErrorCode.MEMORY_LIMIT,
        )

    def _explained(self, error: MontyError) -> ToolError:
        if isinstance(error, MontyCrashedError):
            return ToolError("The program crashed the sandbox.", ErrorCode.CODE_FAILED)
        cause = error.exception()
        if isinstance(cause, TimeoutError):
            return self._out_of_time()
        if isinstance(cause, MemoryError):
            return self._out_of_memory()
        if self.files.refusal and str(self.files.refusal) in str(cause):
            return self.files.refusal
        frames = error.traceback() if isinstance(error, MontyRuntimeError | MontySyntaxError) else []
        where = f" (line {frames[-1].line})" if frames else ""
        advice = f" {_NO_SUCH_MODULE}" if isinstance(cause, ImportError) else ""
        return ToolError(
            f"{type(cause).__name__}: {shorten(str(cause), 300)}{where}.{advice}", ErrorCode.CODE_FAILED
        )


def _kill(pid: int | None) -> None:
    if pid:
        with suppress(OSError):
            os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))


def _name_called(call: ast.Call) -> str:
    match call.func:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return ""


def _without_encodings(code: str) -> str:
    """Monty refuses any encoding but UTF-8 in `open`, and needs none: files reach it already decoded."""
    try:
        calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return code
    lines = code.encode().split(b"\n")
    encodings = [
        keyword.value
        for call in calls
        if _name_called(call) in ("open", "read_text", "write_text")
        for keyword in call.keywords
        if keyword.arg == "encoding" and keyword.value.lineno == keyword.value.end_lineno
    ]
    for node in sorted(encodings, key=lambda node: -node.col_offset):
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = line[: node.col_offset] + b"'utf-8'" + line[node.end_col_offset :]
    return b"\n".join(lines).decode()
