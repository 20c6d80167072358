"""What is known of a table, its columns and the result of a query."""

from dataclasses import dataclass, field
from typing import Any, Literal

from oxcart.files.file import File

ColumnKind = Literal["number", "date", "text"]

NO_SUCH_CELL = "No cell is exactly "
ORDERED_AS_TEXT = " is text, and so is compared letter by letter."
MOST_TIED = 5
"""Of the rows that tie under LIMIT 1, one more is fetched, to tell that there are too many to show."""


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
    """The values that the question spells out."""
    similar: tuple[str, ...] = ()
    """Those that only share words with it."""
    samples: tuple[str, ...] = ()
    """Its first few."""
    has_gaps: bool = False
    """Whether a column of categories has empty cells."""


@dataclass(frozen=True)
class Shape:
    table: Table
    sql: str
    columns: tuple[Column, ...]
    num_rows: int
    notes: tuple[str, ...]
    rows: dict[int, tuple[str | None, ...]] = field(default_factory=dict)
    """By rowid, those that the question singles out."""


@dataclass(frozen=True)
class Join:
    tables: frozenset[Table]
    sql: str
    """The condition."""


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: list[list[Any]]
    num_rows: int
    notes: list[str]
    tables: tuple[Table, ...] = ()
    in_context: tuple[list[str], list[list[Any]]] | None = None
    """Columns and rows that also have what names and ranks the result's rows, and the rows that tie."""
