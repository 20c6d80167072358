"""From the cells in `raw` to a table with typed columns."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal
from typing import NamedTuple

import duckdb

from oxcart.core.limits import Limits
from oxcart.files.tables.columns import DATE_HEADER, LABEL_HEADER, Hints, could_be_typed, interpret
from oxcart.files.tables.date_order import likely_order
from oxcart.files.tables.kinds import ColumnKind, Table
from oxcart.files.tables.quoting import quoted
from oxcart.files.tables.stacking import stack
from oxcart.files.tables.staging import stage
from oxcart.files.tables.syntax import first_column

# What SQL can type alone, which is most of what large files hold. The rest goes through Python.
_PLAIN_NUMBER = r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,40})?"
_DOUBTFUL_NUMBERS = {2: r"[0-9]+(\.[1-3]?[0-9])?", 3: r"-?[1-9][0-9]{0,2}\.[0-9]{3}|-?[0-9]{1,3}"}
"""By their most decimals: what may be versions, and what may be thousands."""
# DuckDB also takes the year 0 and the hour 24, which Python's dates do not have.
_PLAIN_DATE = r"[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}([ T]([01][0-9]|2[0-3]):[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?)?"
_EXACT_DECIMALS = 6
_SAMPLE_ROWS = 200
_SLICE = 50
OTHERWISE = "_otherwise"
"""Ends the name under which a table's other reading is stored."""


class Loaded(NamedTuple):
    kinds: Mapping[str, ColumnKind]
    notes: tuple[str, ...]
    column_notes: Mapping[str, tuple[str, ...]]
    doubts: Mapping[str, tuple[str, str]]
    """For each column that reads two ways, a cell and its other meaning. Such a table is stored twice."""


class _Typed(NamedTuple):
    kind: ColumnKind
    expression: str
    notes: tuple[str, ...] = ()
    otherwise: str = ""
    doubt: tuple[str, str] | None = None


def load(database: duckdb.DuckDBPyConnection, table: Table, target: str, limits: Limits) -> Loaded:
    raw = stack(database, table, limits) if table.parts else stage(database, table, limits)
    first_rows = database.execute(f"FROM raw LIMIT {_SAMPLE_ROWS}").fetchall()
    hints = replace(raw.hints, date_order=likely_order(cell for row in first_rows for cell in row if cell))
    typed: dict[str, _Typed] = {}
    # A statement costs as much as its table is wide, and each column takes several. So they go in slices.
    slices = {f"slice{at}": list(raw.names)[at : at + _SLICE] for at in range(0, len(raw.names), _SLICE)}
    for slice_name, positions in slices.items():
        narrow = f"CREATE TABLE cells AS SELECT {', '.join(f'c{at}' for at in positions)} FROM raw"
        database.execute(narrow if len(slices) > 1 else "ALTER TABLE raw RENAME TO cells")
        for at in positions:
            column, name = f"c{at}", raw.names[at]
            typed[name] = _Typed("text", column) if at == raw.origin else _type(database, column, name, hints)
        database.execute(f"ALTER TABLE cells RENAME TO {slice_name}")
    database.execute("DROP TABLE IF EXISTS raw")

    def store(place: str, expressions: Mapping[str, str]) -> None:
        selection = ", ".join(f"{each} AS {quoted(name)}" for name, each in expressions.items())
        source = " POSITIONAL JOIN ".join(slices)
        database.execute(f"CREATE TABLE {place} AS SELECT {selection} FROM {source}")

    store(target, {name: column.expression for name, column in typed.items()})
    if doubts := {name: column.doubt for name, column in typed.items() if column.doubt}:
        store(target + OTHERWISE, {name: each.otherwise or each.expression for name, each in typed.items()})
    database.execute("; ".join(f"DROP TABLE {each}" for each in slices))
    units = {name: (f"{name} is in {unit}.",) for name, unit in raw.units.items()}
    return Loaded(
        kinds={name: column.kind for name, column in typed.items()},
        notes=(*table.notes, *raw.notes),
        column_notes={name: (*column.notes, *units.get(name, ())) for name, column in typed.items()},
        doubts=doubts,
    )


def _type(database: duckdb.DuckDBPyConnection, column: str, name: str, hints: Hints) -> _Typed:
    filled = f"FROM cells WHERE {column} NOT NULL"
    sample = first_column(database, f"SELECT {column} {filled} LIMIT {_SAMPLE_ROWS}")
    if not sample or not could_be_typed(sample):
        return _Typed("text", column)

    def all_match(pattern: str, also: str = "true") -> bool:
        if not all(re.fullmatch(pattern, cell) for cell in sample):
            return False
        if len(sample) < _SAMPLE_ROWS and also == "true":
            return True
        fits = f"regexp_full_match({column}, '{pattern}') AND {also}"
        return not first_column(database, f"SELECT 1 {filled} AND NOT ({fits}) LIMIT 1")

    def largest(expression: str) -> int:
        return int(first_column(database, f"SELECT coalesce(max({expression}), 0) FROM cells")[0])

    if all_match(_PLAIN_DATE, f"TRY_CAST({column} AS TIMESTAMP) NOT NULL"):
        return _Typed("date", f"{column}::{'TIMESTAMP' if largest(f'strlen({column})') > 10 else 'DATE'}")
    if not (DATE_HEADER.search(name) or LABEL_HEADER.fullmatch(name)) and all_match(_PLAIN_NUMBER):
        decimals = largest(f"strlen({column}) - nullif(instr({column}, '.'), 0)")
        if decimals not in _DOUBTFUL_NUMBERS or not all_match(_DOUBTFUL_NUMBERS[decimals]):
            return _Typed("number", _as_number(column, decimals, largest(f"strlen({column})") + decimals))

    counts = database.execute(f"SELECT {column}, count(*) {filled} GROUP BY 1 ORDER BY min(rowid)").fetchall()
    reading = interpret(name, dict(counts), hints)
    if reading.kind == "text":
        return _Typed("text", column, reading.notes)
    other, doubt = "", None
    if cell := next((cell for cell, each in reading.otherwise.items() if each != reading.values[cell]), None):
        copy = f"{column}_other"
        database.execute(f"ALTER TABLE cells ADD {copy} VARCHAR; UPDATE cells SET {copy} = {column}")
        other = _rewrite(database, copy, reading.otherwise)
        doubt = cell, _plain(reading.otherwise[cell]).removesuffix(" 00:00:00")
    return _Typed(reading.kind, _rewrite(database, column, reading.values), reading.notes, other, doubt)


def _plain(value: Decimal | datetime) -> str:
    return str(value) if isinstance(value, datetime) else f"{value.normalize():f}"


def _as_number(column: str, decimals: int, digits: int) -> str:
    if decimals > _EXACT_DECIMALS or digits > 18:
        return f"{column}::DOUBLE"
    # Decimals add up exactly. The narrow type parses fast, and the wide one does not overflow in products.
    return f"{column}::DECIMAL(18, {decimals})::DECIMAL(38, {decimals})" if decimals else f"{column}::BIGINT"


def _rewrite(
    database: duckdb.DuckDBPyConnection, column: str, values: Mapping[str, Decimal | datetime]
) -> str:
    """Put the plain form of each value into the column, and return the expression that types it."""
    plain = list(map(_plain, values.values()))
    database.execute(
        """CREATE OR REPLACE TABLE plain AS
           SELECT unnest(from_json(?, '["VARCHAR"]')) AS cell,
                  unnest(from_json(?, '["VARCHAR"]')) AS value""",
        [json.dumps(list(values)), json.dumps(plain)],
    )
    database.execute(
        f"UPDATE cells SET {column} = (SELECT value FROM plain WHERE cell = {column}); DROP TABLE plain"
    )
    if moments := [value for value in values.values() if isinstance(value, datetime)]:
        has_times = any(moment.time() != time() for moment in moments)
        return f"{column}::TIMESTAMP" if has_times else f"{column}::TIMESTAMP::DATE"
    decimals = max(len(number.partition(".")[2]) for number in plain)
    return _as_number(column, decimals, max(len(number.partition(".")[0]) for number in plain) + decimals)
