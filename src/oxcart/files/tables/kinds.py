"""What is known of a table, its columns and the result of a query."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from oxcart.files.file import File

ColumnKind = Literal["number", "date", "text"]

NO_SUCH_CELL = "No cell is exactly "
KEPT_AS_TEXT = " is kept as text, because "
SHARED_ROWS = " rows are in more than one file, so some files may be copies of others."
ORDERED_AS_TEXT = " is text, and so is compared letter by letter."
MOST_TIED = 5
"""Of the rows that tie under LIMIT 1, one more is fetched, to tell that there are too many to show."""


class Sheet(NamedTuple):
    name: str | None
    """`None` in a file that is one table."""
    columns: tuple[str, ...]
    is_hidden: bool = False


@dataclass(frozen=True)
class Table:
    """A file, a sheet, a table within a document, or several of those as one."""

    name: str
    """As it is written in SQL, but for quotes."""
    file: File
    sheet: str | None = None
    notes: tuple[str, ...] = ()
    number: int | None = None
    """This and the next three are for a table within a document."""
    page: int | None = None
    line: int | None = None
    cells: tuple[tuple[str, ...], ...] = field(default=(), compare=False, repr=False)
    is_hidden: bool = False
    parts: tuple["Table", ...] = ()

    @property
    def part(self) -> str:
        """What tells it from the others of its file."""
        return self.sheet or str(self.number or "")


@dataclass(frozen=True)
class Reading:
    """What a column's cells are taken for."""

    kind: ColumnKind
    values: Mapping[str, Decimal | datetime] = field(default_factory=dict)
    """By the cell's text. A cell that is not here is empty."""
    notes: tuple[str, ...] = ()
    otherwise: Mapping[str, Decimal | datetime] = field(default_factory=dict)
    """The values in another reading, which nothing in the file rules out."""


def left_as_text(name: str, reason: str) -> Reading:
    return Reading("text", notes=(f"{name}{KEPT_AS_TEXT}{reason}.",))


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


class OtherReading(NamedTuple):
    """A query's rows if a cell that reads two ways, and so its whole column, is taken the other way."""

    column: str
    cell: str
    means: str
    rows: list[list[Any]]


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: list[list[Any]]
    num_rows: int
    notes: list[str]
    tables: tuple[Table, ...] = ()
    in_context: tuple[list[str], list[list[Any]]] | None = None
    """Columns and rows that also have what names and ranks the result's rows, and the rows that tie."""
    otherwise: OtherReading | None = None
