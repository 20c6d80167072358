"""Which files are tables, and what is known of a table once it is loaded."""

from dataclasses import dataclass
from typing import Any, Literal

from oxcart.files.formats.archive import OLE, ZIP
from oxcart.files.workspace import File

DELIMITED = (".csv", ".tsv", ".tab")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = DELIMITED + WORKBOOKS

ColumnKind = Literal["number", "date", "text"]


def is_workbook(file: File) -> bool:
    """Exports called .xls are often text, and a workbook is sometimes renamed to .csv."""
    if file.suffix in (*DELIMITED, ".xls"):
        return file.read_bytes(4) in (ZIP, OLE)
    return file.suffix in WORKBOOKS


@dataclass(frozen=True)
class Table:
    """A delimited file, or one sheet of a workbook."""

    name: str
    """As it is written in SQL, but for quotes."""
    file: File
    sheet: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Column:
    name: str
    sql: str
    """The name, quoted if SQL needs that."""
    kind: ColumnKind
    categories: tuple[str, ...] = ()
    """All the values of a text column that has few."""
    mentioned: tuple[str, ...] = ()
    """The values that occur in the question."""


@dataclass(frozen=True)
class Shape:
    table: Table
    sql: str
    columns: tuple[Column, ...]
    num_rows: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: list[list[Any]]
    num_rows: int
    notes: list[str]
    tables: tuple[Table, ...] = ()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_string(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
