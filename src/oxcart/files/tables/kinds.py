"""What is known of a table, its columns and the result of a query."""

from dataclasses import dataclass
from typing import Any, Literal

from oxcart.files.file import File
from oxcart.files.tables.values import is_yes_or_no

ColumnKind = Literal["number", "date", "text"]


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
    """The values that the question means."""

    @property
    def is_a_flag(self) -> bool:
        return is_yes_or_no(self.categories)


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
