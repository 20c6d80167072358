"""The workspace's tables by name, and the questions that can be put to them."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.files.file import File, fold
from oxcart.files.listing import Listing
from oxcart.files.mentions import without_names
from oxcart.files.tables.grid import list_sheets
from oxcart.files.tables.kinds import Join, QueryResult, Shape, Table
from oxcart.files.tables.quoting import with_tables_quoted
from oxcart.files.tables.suffixes import TABLE_SUFFIXES, WORKBOOKS, is_workbook
from oxcart.files.workspace import Workspace, not_looked_in
from oxcart.system.worker import Worker

_DATABASE = "oxcart.files.tables.database"


def _key(name: str) -> str:
    """What the spellings of a table's name share, such as "Q1 sales" and q1_sales."""
    return re.sub(r"[\W_]+", "_", fold(name)).strip("_") or fold(name)


def _names_of(file: File) -> list[str]:
    """From the shortest to the fullest."""
    path = PurePosixPath(file.name)
    return [_key(name) for name in (path.stem, str(path.with_suffix("")), path.name, file.name)]


class Catalog:
    def __init__(self, workspace: Workspace, limits: Limits, worker: Worker) -> None:
        self._workspace = workspace
        self._limits = limits
        self._worker = worker
        # A `File` includes its version, so a changed file is not found in these.
        self._sheets = lru_cache(maxsize=256)(self._list_sheets)
        self.shapes: Callable[[tuple[Table, ...], str], list[Shape]] = lru_cache(maxsize=32)(self._shapes)
        self.joins: Callable[[tuple[Table, ...]], list[Join]] = lru_cache(maxsize=32)(self._joins)

    def tables_in(self, file: File) -> list[Table]:
        return self._tables_in(file, _tables_among(self._workspace.files()))

    def table_of(self, file: File, sheet: str | None = None) -> Table:
        return _pick(file, self.tables_in(file), sheet)

    def query(self, sql: str, max_rows: int | None = None) -> QueryResult:
        sql = with_tables_quoted(sql)
        with self._worker.lock:
            written = self._ask("tables_named", sql)
            listing = self._workspace.listing()
            names = {}
            for schema, name in written:
                try:
                    names[schema, name] = self._named(
                        f"{schema}.{name}" if schema not in ("", "main") else name, listing
                    )
                except ToolError:
                    if not re.search(
                        rf'(?i)\b{re.escape(name)}"?\s*(?:\([^()]*\))?\s+as\s*(?:\w+\s+)*\(', sql
                    ):
                        raise  # unless the query defines it in a WITH clause
            self._open(tuple(dict.fromkeys(names.values())))
            result: QueryResult = self._ask("query", sql, names, max_rows or self._limits.result_rows)
            return result

    def query_one(self, table: Table, sql: str) -> list[list[Any]]:
        """The rows of a query in which the table is called `t`."""
        with self._worker.lock:
            self._open((table,))
            result: QueryResult = self._ask("query", sql, {("", "t"): table}, self._limits.result_rows)
            return result.rows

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

    def _ask(self, function: str, *args: object) -> Any:
        return self._worker.call(
            f"{_DATABASE}:{function}", *args, what="The query", seconds=self._limits.seconds
        )

    def _open(self, tables: tuple[Table, ...]) -> None:
        what = f"Loading {', '.join(dict.fromkeys(table.file.name for table in tables))}"
        seconds = self._limits.reading_seconds
        self._worker.call(f"{_DATABASE}:open_tables", tables, self._limits, what=what, seconds=seconds)

    def _list_sheets(self, file: File) -> list[tuple[str, bool]]:
        seconds = self._limits.reading_seconds
        return self._worker.call(
            list_sheets, file, self._limits, what=f"Reading {file.name}", seconds=seconds
        )

    def _tables_in(self, file: File, files: Sequence[File]) -> list[Table]:
        taken = {name for other in files if other.name != file.name for name in _names_of(other)}
        name = next((name for name in _names_of(file) if name not in taken), file.name)
        if not is_workbook(file):
            return [Table(name, file)]
        sheets = self._sheets(file)
        if not sheets:
            raise ToolError(f"{file.name} is empty.", ErrorCode.UNREADABLE_FILE)
        if len(sheets) == 1:
            return [Table(name, file, sheets[0][0])]
        tables_first = sorted(sheets, key=lambda sheet: not sheet[1])
        return [Table(f"{name}_{_key(sheet)}", file, sheet) for sheet, _ in tables_first]

    def _named(self, name: str, listing: Listing) -> Table:
        """Oxcart's own output is a table only under a name that none of the user's has."""
        files, outputs = _tables_among(listing.searched + listing.ignored), _tables_among(listing.outputs)
        if name.lower().endswith(TABLE_SUFFIXES) or "/" in name or "\\" in name:
            file = self._workspace.resolve(name)
            return _pick(file, self._tables_in(file, files), None)
        key = _key(name)
        owners = [file for file in files if key in _names_of(file)] or [
            file for file in outputs if key in _names_of(file)
        ]
        if len(owners) > 1:
            choices = ", ".join(self._tables_in(file, [*files, *owners])[0].name for file in owners[:8])
            raise ToolError(
                f"Several tables are called {name}. Use one of: {choices}.", ErrorCode.AMBIGUOUS_NAME
            )
        if owners:
            return _pick(owners[0], self._tables_in(owners[0], files), None)
        sheets = [
            (table, key == f"{prefix}_{_key(table.sheet or '')}")
            for file in (*files, *outputs)
            if file.suffix in WORKBOOKS
            for prefix in dict.fromkeys(_names_of(file))
            if key.startswith(f"{prefix}_")
            for table in self._tables_in(file, files)
        ]
        exact = [table for table, matches in sheets if matches]
        exact = [table for table in exact if table.file not in outputs] or exact
        if len(exact) == 1:
            return exact[0]
        known = [table.name for table, _ in sheets] or list(
            dict.fromkeys(_names_of(file)[0] for file in files)
        )
        listed = known if len(known) <= 12 else difflib.get_close_matches(key, known, n=8, cutoff=0)
        message = f"There is no table {name}. Tables include: {', '.join(listed) or 'none'}."
        raise ToolError(f"{message} {not_looked_in(listing)}".strip(), ErrorCode.NOT_FOUND)


def _tables_among(files: Sequence[File]) -> list[File]:
    return [file for file in files if file.name.lower().endswith(TABLE_SUFFIXES)]


def _pick(file: File, tables: list[Table], sheet: str | None) -> Table:
    if sheet is not None:
        for table in tables:
            if _key(sheet) in (_key(table.sheet or sheet), table.name):
                return table
        sheets = ", ".join(str(table.sheet) for table in tables)
        raise ToolError(f"{file.name} has no sheet {sheet}. Its sheets are: {sheets}.", ErrorCode.NOT_FOUND)
    if len(tables) == 1:
        return tables[0]
    others = ", ".join(table.name for table in tables[1:])
    return replace(
        tables[0], notes=(f"This is the sheet {tables[0].sheet} of {file.name}; the others are {others}.",)
    )
