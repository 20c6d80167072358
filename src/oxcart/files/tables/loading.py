"""From the cells in `raw` to a table with typed columns."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal

import duckdb

from oxcart.core.limits import Limits
from oxcart.files.tables.columns import DATE_HEADER, LABEL_HEADER, could_be_typed, interpret
from oxcart.files.tables.grid import column_names
from oxcart.files.tables.kinds import ColumnKind, Table
from oxcart.files.tables.numbers import DecimalMark
from oxcart.files.tables.quoting import quoted
from oxcart.files.tables.staging import stage
from oxcart.files.tables.totals import remove_non_data

# What SQL can type alone, which is most of what large files hold. The rest goes through Python.
_PLAIN_NUMBER = r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,40})?"
_DOUBTFUL_NUMBER = r"-?[1-9][0-9]{0,2}\.[0-9]{3}|-?[0-9]{1,3}"
# DuckDB also takes the year 0 and the hour 24, which Python's dates do not have.
_PLAIN_DATE = r"[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}([ T]([01][0-9]|2[0-3]):[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?)?"
_EXACT_DECIMALS = 6


@dataclass(frozen=True)
class Loaded:
    kinds: Mapping[str, ColumnKind]
    notes: tuple[str, ...]
    column_notes: Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class _Typed:
    kind: ColumnKind
    expression: str
    notes: tuple[str, ...] = ()


def load(database: duckdb.DuckDBPyConnection, table: Table, target: str, limits: Limits) -> Loaded:
    grid, width, staging_notes = stage(database, table, limits)
    counts = database.execute(
        f"SELECT {', '.join(f'count(c{index})' for index in range(width))} FROM raw"
    ).fetchall()
    names = column_names(grid.layout.columns, [count > 0 for count in counts[0]])
    notes = [*table.notes, *grid.notes, *staging_notes, *remove_non_data(database, names)]
    typed = {
        name: _type(database, f"c{position}", name, grid.likely_mark) for position, name in names.items()
    }
    selection = ", ".join(f"{column.expression} AS {quoted(name)}" for name, column in typed.items())
    database.execute(f"CREATE TABLE {target} AS SELECT {selection} FROM raw; DROP TABLE raw")
    return Loaded(
        kinds={name: column.kind for name, column in typed.items()},
        notes=tuple(notes),
        column_notes={name: column.notes for name, column in typed.items()},
    )


def _type(
    database: duckdb.DuckDBPyConnection, column: str, name: str, likely_mark: DecimalMark | None
) -> _Typed:
    sample = [
        cell
        for (cell,) in database.execute(
            f"SELECT {column} FROM raw WHERE {column} NOT NULL LIMIT 200"
        ).fetchall()
    ]
    if not sample or not could_be_typed(sample):
        return _Typed("text", column)

    def all_match(pattern: str, also: str = "true") -> bool:
        if not all(re.fullmatch(pattern, cell) for cell in sample):
            return False
        fits = f"regexp_full_match({column}, '{pattern}') AND {also}"
        misfit = f"SELECT 1 FROM raw WHERE {column} NOT NULL AND NOT ({fits}) LIMIT 1"
        return not database.execute(misfit).fetchall()

    def largest(expression: str) -> int:
        return int(database.execute(f"SELECT coalesce(max({expression}), 0) FROM raw").fetchall()[0][0])

    if all_match(_PLAIN_DATE, f"TRY_CAST({column} AS TIMESTAMP) NOT NULL"):
        return _Typed("date", f"{column}::{'TIMESTAMP' if largest(f'strlen({column})') > 10 else 'DATE'}")
    if not (DATE_HEADER.search(name) or LABEL_HEADER.fullmatch(name)) and all_match(_PLAIN_NUMBER):
        decimals = largest(f"strlen({column}) - nullif(instr({column}, '.'), 0)")
        if decimals != 3 or not all_match(_DOUBTFUL_NUMBER):
            return _Typed("number", _as_number(column, decimals, largest(f"strlen({column})") + decimals))

    counts = dict(
        database.execute(
            f"SELECT {column}, count(*) FROM raw WHERE {column} NOT NULL GROUP BY 1 ORDER BY min(rowid)"
        ).fetchall()
    )
    reading = interpret(name, counts, likely_mark)
    if reading.kind == "text":
        return _Typed("text", column, reading.notes)
    return _Typed(reading.kind, _rewrite(database, column, reading.values), reading.notes)


def _as_number(column: str, decimals: int, digits: int) -> str:
    if decimals > _EXACT_DECIMALS or digits > 18:
        return f"{column}::DOUBLE"
    # Decimals add up exactly. The narrow type parses fast, and the wide one does not overflow in products.
    return f"{column}::DECIMAL(18, {decimals})::DECIMAL(38, {decimals})" if decimals else f"{column}::BIGINT"


def _rewrite(
    database: duckdb.DuckDBPyConnection, column: str, values: Mapping[str, Decimal | datetime]
) -> str:
    """Put the plain form of each value into the column, and return the expression that types it."""
    plain = [
        str(value) if isinstance(value, datetime) else f"{value.normalize():f}" for value in values.values()
    ]
    database.execute(
        """CREATE OR REPLACE TABLE plain AS
           SELECT unnest(from_json(?, '["VARCHAR"]')) AS cell,
                  unnest(from_json(?, '["VARCHAR"]')) AS value""",
        [json.dumps(list(values)), json.dumps(plain)],
    )
    database.execute(
        f"UPDATE raw SET {column} = (SELECT value FROM plain WHERE cell = {column}); DROP TABLE plain"
    )
    if moments := [value for value in values.values() if isinstance(value, datetime)]:
        return f"{column}::TIMESTAMP" + (
            "" if any(moment.time() != time() for moment in moments) else "::DATE"
        )
    decimals = max(len(number.partition(".")[2]) for number in plain)
    return _as_number(column, decimals, max(len(number.partition(".")[0]) for number in plain) + decimals)
