"""The rows of several tables with like columns, as one table of text in `raw`."""

import duckdb

from oxcart.core.limits import Limits
from oxcart.core.text import count_of
from oxcart.files.file import fold
from oxcart.files.tables.kinds import SHARED_ROWS, Table
from oxcart.files.tables.layout import unique_names
from oxcart.files.tables.quoting import sql_string
from oxcart.files.tables.staging import Raw, stage
from oxcart.files.tables.syntax import first_column

_MOST_NOTES = 4
_COPIED_SHARE = 0.3


def stack(database: duckdb.DuckDBPyConnection, table: Table, limits: Limits) -> Raw:
    """Columns are matched by name, and typed together, so that one file settles another's dates."""
    is_one_file = len({part.file for part in table.parts}) == 1 < len(table.parts)
    has_sheets = len({part.file for part in table.parts}) < len(table.parts)
    names: dict[str, str] = {}
    parts: list[tuple[str, Raw]] = []
    database.execute("CREATE TABLE stacked (c0 VARCHAR)")
    for part in table.parts:
        own = stage(database, part, limits)
        origin = (
            part.part if is_one_file else f"{part.file.name}, {part.part}" if has_sheets else part.file.name
        )
        for name in own.names.values():
            if fold(name) not in names:
                names[fold(name)] = name
                database.execute(f"ALTER TABLE stacked ADD c{len(names)} VARCHAR")
        places = {key: at for at, key in enumerate(names, start=1)}
        selection = ", ".join(f"c{at} AS c{places[fold(name)]}" for at, name in own.names.items())
        database.execute(
            f"INSERT INTO stacked BY NAME SELECT {sql_string(origin)} AS c0, {selection}"
            " FROM raw ORDER BY rowid; DROP TABLE raw"
        )
        parts.append((origin, own))
    database.execute("ALTER TABLE stacked RENAME TO raw")
    units = _units(database, parts, list(names))
    *columns, label = unique_names([*names.values(), "sheet" if is_one_file else "file"], [])
    notes = [f"{table.name} has the rows of {count_of(len(parts), 'sheet' if has_sheets else 'file')}."]
    if lacking := [origin for origin, own in parts if len(own.names) < len(names)]:
        notes.append(f"Not all of them have every column: {lacking[0]} does not.")
    said = [f"{origin}: {note}" for origin, own in parts for note in own.notes]
    notes += said[:_MOST_NOTES]
    if len(said) > _MOST_NOTES:
        notes.append(f"And {len(said) - _MOST_NOTES} more notes on single files.")
    notes += _copies(database, len(names))
    settled = (own.hints for _, own in parts if own.hints.mark and not own.hints.is_mark_in_doubt)
    hints = next(settled, parts[0][1].hints)
    return Raw({**dict(enumerate(columns, start=1)), 0: label}, notes, hints, units, origin=0)


def _units(
    database: duckdb.DuckDBPyConnection, parts: list[tuple[str, Raw]], keys: list[str]
) -> dict[str, str]:
    """Those that the files agree on. Others are written into the cells, or they would be added up."""
    agreed = {}
    for name in {name for _, own in parts for name in own.units}:
        units = {origin: own.units[name] for origin, own in parts if name in own.units}
        if len(set(units.values())) == 1:
            agreed[name] = next(iter(units.values()))
            continue
        column = f"c{keys.index(fold(name)) + 1}"
        database.executemany(
            f"UPDATE raw SET {column} = {column} || ' ' || $2 WHERE c0 = $1", list(units.items())
        )
    return agreed


def _copies(database: duckdb.DuckDBPyConnection, width: int) -> list[str]:
    columns = ", ".join(f"c{at}" for at in range(1, width + 1))
    rows = f"SELECT count(DISTINCT c0) AS files, list(DISTINCT c0) AS origins FROM raw GROUP BY {columns}"
    by_file = f"""SELECT avg((files > 1)::INT) AS share, sum((files > 1)::INT) AS shared
                  FROM (SELECT files, unnest(origins) AS origin FROM ({rows})) GROUP BY origin"""
    (shared,) = first_column(database, f"SELECT max(shared) FROM ({by_file}) WHERE share > {_COPIED_SHARE}")
    return [f"At least {shared:,}{SHARED_ROWS}"] if shared else []
