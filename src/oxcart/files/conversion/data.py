"""What a conversion carries: rows under a header, or a tree of plain values."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import shorten
from oxcart.files.file import fold
from oxcart.files.formats.notation import AS_ABOVE
from oxcart.files.tables.columns import Hints, could_be_typed, interpret
from oxcart.files.tables.grid import Grid, column_names
from oxcart.files.tables.numbers import DecimalMark, parse_number

_Keys = tuple[str, ...]


@dataclass(frozen=True)
class Rows:
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    notes: tuple[str, ...] = ()
    written: bool = False
    """The cells are text as a table had it, which formats with types need to interpret."""
    likely_mark: DecimalMark | None = None

    def with_columns(self, wanted: Sequence[str]) -> "Rows":
        positions = {fold(name): index for index, name in enumerate(self.columns)}
        if unknown := [name for name in wanted if fold(name.strip()) not in positions]:
            known = shorten(", ".join(self.columns), 300)
            message = f"There is no column {unknown[0]}. The columns are: {known}."
            raise ToolError(message, ErrorCode.INVALID_ARGUMENTS)
        chosen = list(dict.fromkeys(positions[fold(name.strip())] for name in wanted))
        rows = [[row[index] for index in chosen] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in chosen], rows=rows)

    def typed(self) -> "Rows":
        """With numbers as numbers, in the columns where that loses nothing: no unit, no code, no word."""
        if not self.written:
            return self
        notes = list(self.notes)
        columns = []
        for index, name in enumerate(self.columns):
            cells = [row[index] for row in self.rows]
            counts = Counter(filter(None, cells))
            values: Mapping[str, object] = {}
            if could_be_typed(list(counts)[:200]) and all(map(_is_bare_number, counts)):
                reading = interpret(name, counts, Hints(self.likely_mark))
                if reading.kind == "number":
                    values = reading.values
                    notes += reading.notes
            columns.append([_plain(values.get(cell, cell or None)) for cell in cells])
        return Rows(self.columns, list(zip(*columns, strict=True)), tuple(notes))


@dataclass(frozen=True)
class Tree:
    value: Any
    notes: tuple[str, ...] = ()

    def records(self) -> Rows | None:
        """The tree's list of records as rows, if it is one or holds exactly one."""
        lists = self.record_lists()
        return next(iter(lists.values())) if len(lists) == 1 else None

    def record_lists(self) -> dict[str, Rows]:
        """By the keys that lead to them."""
        return {".".join(path): self._rows_of(path, each) for path, each in _record_lists(self.value, ())}

    def _rows_of(self, path: _Keys, records: list[dict[Any, Any]]) -> Rows:
        flat = [dict(_flattened(record)) for record in records]
        columns = list(dict.fromkeys(name for record in flat for name in record))
        notes = self.notes
        if path:
            prefix = ".".join(path)
            beside = [name for name, _ in _flattened(self.value) if name != prefix]
            left_out = f"; left out: {shorten(', '.join(beside), 100)}" if beside else ""
            notes = (*notes, f"The rows are the list under {prefix}{left_out}.")
        return Rows(columns, [[record.get(name) for name in columns] for record in flat], notes)

    def as_rows(self) -> Rows:
        if records := self.records():
            return records
        value = self.value
        if isinstance(value, dict):
            return Rows(["key", "value"], [list(pair) for pair in _flattened(value)], self.notes)
        items = value if isinstance(value, list) else [value]
        if len(items) > 1 and all(isinstance(item, list) and len(item) == len(items[0]) for item in items):
            if all(isinstance(name, str) for name in items[0]):
                return Rows(items[0], items[1:], self.notes)
            numbered = [f"column{number}" for number in range(1, len(items[0]) + 1)]
            return Rows(numbered, items, self.notes)
        return Rows(["value"], [[item] for item in items], self.notes)


def rows_of_grid(grid: Grid) -> Rows:
    """Every row that holds anything. Totals stay: a conversion adds nothing up."""
    rows = [
        ["" if cell == AS_ABOVE else cell.strip() for cell in row]
        for row in grid.rows
        if "".join(row).strip()
    ]
    width = max([len(grid.layout.columns), *map(len, rows)])
    rows = [row + [""] * (width - len(row)) for row in rows]
    names = column_names(grid.layout.columns, [any(row[index] for row in rows) for index in range(width)])
    kept = rows if len(names) == width else [[row[index] for index in names] for row in rows]
    return Rows(list(names.values()), kept, grid.notes, written=True, likely_mark=grid.likely_mark)


def cell_text(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return str(cell)


def _is_bare_number(cell: str) -> bool:
    number = parse_number(cell)
    return bool(number and not number.unit)


def _plain(value: object) -> object:
    if not isinstance(value, Decimal):
        return value
    return int(value) if int(value.as_tuple().exponent) >= 0 else float(value)


def _record_lists(value: Any, path: _Keys) -> Iterator[tuple[_Keys, list[dict[Any, Any]]]]:
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        yield path, value
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _record_lists(member, (*path, str(key)))


def _flattened(record: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
