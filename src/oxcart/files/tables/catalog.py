"""The questions that can be put to the workspace's tables. They are answered in the worker."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from oxcart.core.errors import ToolError
from oxcart.core.limits import Limits
from oxcart.core.system.worker import Worker
from oxcart.files.file import File
from oxcart.files.mentions import without_names
from oxcart.files.tables.kinds import Join, QueryResult, Shape, Table
from oxcart.files.tables.naming import Tables
from oxcart.files.tables.quoting import with_tables_quoted
from oxcart.files.workspace import Workspace

_DATABASE = "oxcart.files.tables.database"


class Catalog:
    def __init__(self, workspace: Workspace, tables: Tables, limits: Limits, worker: Worker) -> None:
        self._workspace = workspace
        self._tables = tables
        self._limits = limits
        self._worker = worker
        self.shapes: Callable[[tuple[Table, ...], str], list[Shape]] = lru_cache(maxsize=32)(self._shapes)
        self.joins: Callable[[tuple[Table, ...]], list[Join]] = lru_cache(maxsize=32)(self._joins)

    def query(self, sql: str, max_rows: int | None = None) -> QueryResult:
        sql = with_tables_quoted(sql)
        with self._worker.lock:
            written = self._ask("tables_named", sql)
            listing = self._workspace.listing()
            names = {}
            for schema, name in written:
                in_full = name if schema in ("", "main") else f"{schema}.{name}"
                try:
                    names[schema, name] = self._tables.named(in_full, listing)
                except ToolError:
                    with_clause = rf'(?i)\b{re.escape(name)}"?\s*(?:\([^()]*\))?\s+as\s*(?:\w+\s+)*\('
                    if not re.search(with_clause, sql):
                        raise
            result = self._run(sql, names, max_rows or self._limits.result_rows)
            return replace(result, notes=[*result.notes, *self._left_out(result.tables, listing.searched)])

    def _left_out(self, tables: Sequence[Table], files: Sequence[File]) -> Iterator[str]:
        used = {(part.file, part.sheet) for table in tables for part in table.parts or [table]}
        for table in tables:
            whole = self._tables.joined(table, files)
            if whole and (parts := {(each.file, each.sheet) for each in whole.parts}) - used:
                used |= parts  # so that it is told once
                share = f"{table.name} is 1 of {len(whole.parts)} tables with the same columns."
                yield f"{share} {whole.name} has them all."

    def query_one(self, table: Table, sql: str) -> list[list[Any]]:
        """The rows of a query in which the table is called `t`."""
        return self._run(sql, {("", "t"): table}, self._limits.result_rows).rows

    def all_of(self, table: Table, max_rows: int) -> QueryResult:
        return self._run("SELECT * FROM t", {("", "t"): table}, max_rows)

    def _run(self, sql: str, names: Mapping[tuple[str, str], Table], max_rows: int) -> QueryResult:
        """An export of more rows than usual gets as long as reading a file does."""
        seconds = self._limits.reading_seconds if max_rows > self._limits.result_rows else None
        with self._worker.lock:
            self._open(tuple(dict.fromkeys(names.values())))
            result: QueryResult = self._ask("query", sql, names, max_rows, seconds=seconds)
            return result

    def _shapes(self, tables: tuple[Table, ...], question: str) -> list[Shape]:
        question = without_names(question, [table.file.name for table in tables])
        with self._worker.lock:
            self._open(tables)
            return [self._ask("shape", table, question) for table in tables]

    def _joins(self, tables: tuple[Table, ...]) -> list[Join]:
        with self._worker.lock:
            self._open(tables)
            found: list[Join] = self._ask("joins", tables)
            return found

    def _ask(self, function: str, *args: object, seconds: float | None = None) -> Any:
        seconds = self._limits.seconds if seconds is None else seconds
        return self._worker.call(f"{_DATABASE}:{function}", *args, what="The query", seconds=seconds)

    def _open(self, tables: tuple[Table, ...]) -> None:
        what = f"Loading {', '.join(dict.fromkeys(table.file.name for table in tables))}"
        seconds = self._limits.reading_seconds
        self._worker.call(f"{_DATABASE}:open_tables", tables, self._limits, what=what, seconds=seconds)
