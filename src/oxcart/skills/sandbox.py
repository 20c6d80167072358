"""Running a model's Python in Monty, an interpreter with no network, processes or files of its own."""

import ast
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import psutil
from pydantic_monty import CollectStreams, Monty, MontyCrashedError, MontyError, ResourceLimits

from oxcart.core.cancellation import Cancellation, current_cancellation
from oxcart.core.errors import Cancelled, ErrorCode, ToolError
from oxcart.core.messages import Source
from oxcart.core.text import shorten, size_of
from oxcart.skills.presenting import source_of
from oxcart.skills.resources import Resources
from oxcart.skills.sandbox_files import WORKSPACE, SandboxFiles

_MOST_PRINTED_BYTES = 5_000_000
_MOST_SQL_ROWS = 1_000_000
_MOST_HOST_CALLS = 5_000_000
_NO_SUCH_MODULE = (
    "Only parts of the standard library are here (math, re, json, csv, datetime, statistics, collections,"
    " itertools, decimal). For tables, call sql(query); for documents, read_text(path)."
)


@dataclass
class Program:
    """One run of some code, and what came of it."""

    resources: Resources
    files: SandboxFiles
    stdout: str = ""
    stderr: str = ""
    tables_used: list[Source] = field(default_factory=list)

    def run(self, code: str) -> None:
        limits = self.resources.limits
        printed = CollectStreams(_MOST_PRINTED_BYTES)
        # Monty's own clock stops while it sleeps or waits for the host, so a timer covers the whole.
        outer, deadline = current_cancellation(), Cancellation()
        timer = threading.Timer(limits.seconds, deadline.cancel)
        timer.daemon = True
        try:
            with outer.interrupting(deadline.cancel):
                deadline.make_current()
                timer.start()
                value = self._execute(_without_encodings(code), printed, deadline)
        except Cancelled:
            outer.check()
            raise self._out_of_time() from None
        except MontyError as error:
            raise self._explained(error) from None
        finally:
            timer.cancel()
            outer.make_current()
        self.stdout, self.stderr = (
            "".join(text for name, text in printed.output if name == stream)
            for stream in ("stdout", "stderr")
        )
        if not self.stdout and value is not None:
            self.stdout = f"{value}\n"[:_MOST_PRINTED_BYTES]

    def _execute(self, code: str, printed: CollectStreams, deadline: Cancellation) -> Any:
        limits = self.resources.limits
        allowed = ResourceLimits(
            max_feed_duration_secs=limits.seconds,
            max_total_sleep_secs=min(limits.seconds, 1.0),
            max_memory=limits.memory_bytes,
            max_suspensions=_MOST_HOST_CALLS,
        )
        try:
            pool = Monty(max_processes=1, min_processes=0).__enter__()
        except (OSError, RuntimeError, MontyError) as error:
            message = f"The sandbox cannot start ({shorten(str(error), 120)}), so nothing was run. Reinstall pydantic-monty."
            raise ToolError(message) from error
        try:
            with pool.checkout(limits=allowed) as session, deadline.interrupting(_killer(session.worker_pid)):
                return session.feed_run(
                    code,
                    external_lookup={"sql": self._sql, "read_text": self._read_text},
                    print_callback=printed,
                    cwd=str(WORKSPACE),
                    os=self.files,
                )
        finally:
            pool.__exit__(None, None, None)

    def _sql(self, query: str) -> list[dict[str, Any]]:
        with self.files.refusing():
            result = self.resources.catalog.query(query, _MOST_SQL_ROWS)
        self.tables_used += map(source_of, result.tables)
        self.files.notes += result.notes
        return [dict(zip(result.columns, row, strict=True)) for row in result.rows]

    def _read_text(self, path: str) -> str:
        with self.files.refusing():
            document = self.resources.reader.read(self.files.resolve(path))
        self.files.notes += document.notes
        return document.text()

    def _out_of_time(self) -> ToolError:
        message = f"The program was stopped at the time limit of {self.resources.limits.seconds:g} s."
        return ToolError(message, ErrorCode.TIME_LIMIT)

    def _explained(self, error: MontyError) -> ToolError:
        if isinstance(error, MontyCrashedError):
            return ToolError("The program crashed the sandbox.", ErrorCode.CODE_FAILED)
        cause = error.exception()
        if isinstance(cause, TimeoutError):
            sleeping = ToolError(
                "The program was stopped at the time limit for sleeping.", ErrorCode.TIME_LIMIT
            )
            return sleeping if "sleep" in str(cause) else self._out_of_time()
        if isinstance(cause, MemoryError):
            memory, output = size_of(self.resources.limits.memory_bytes), size_of(_MOST_PRINTED_BYTES)
            message = (
                f"The program was stopped at the memory limit ({memory}, or {output} of printed output)."
            )
            return ToolError(message, ErrorCode.MEMORY_LIMIT)
        if self.files.refusal and str(self.files.refusal) in str(cause):
            return self.files.refusal
        traceback: str = getattr(error, "display")("traceback")  # noqa: B009  (not on the base class)
        lines = re.findall(r'File "<python-input[^"]*", line (\d+)', traceback)
        where = f" (line {lines[-1]})" if lines else ""
        advice = f" {_NO_SUCH_MODULE}" if isinstance(cause, ImportError) else ""
        return ToolError(
            f"{type(cause).__name__}: {shorten(str(cause), 300)}{where}.{advice}", ErrorCode.CODE_FAILED
        )


def _killer(pid: int | None) -> Any:
    process = psutil.Process(pid) if pid else None

    def kill() -> None:
        with suppress(psutil.Error):
            if process:
                process.kill()

    return kill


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
        if getattr(call.func, "id", getattr(call.func, "attr", "")) in ("open", "read_text", "write_text")
        for keyword in call.keywords
        if keyword.arg == "encoding" and keyword.value.lineno == keyword.value.end_lineno
    ]
    for node in sorted(encodings, key=lambda node: -node.col_offset):
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = line[: node.col_offset] + b"'utf-8'" + line[node.end_col_offset :]
    return b"\n".join(lines).decode()
