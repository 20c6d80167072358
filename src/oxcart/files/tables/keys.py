"""Which columns join tables, going by their values and names, since files declare no keys."""

import re
from collections.abc import Iterator, Mapping
from itertools import permutations

import duckdb

from oxcart.files.tables.kinds import ColumnKind, Table
from oxcart.files.tables.quoting import quoted

Place = tuple[Table, str]
Stored = Mapping[Table, tuple[str, Mapping[str, ColumnKind]]]
"""Each table's name in the database, and its columns."""

_MOST_COLUMNS = 30
_MOSTLY = 0.8


def joins_among(database: duckdb.DuckDBPyConnection, stored: Stored) -> list[tuple[Place, Place]]:
    """Each column whose values are nearly all in a unique column of another table, with that column."""
    found: list[tuple[Place, Place]] = []
    for own, other in permutations(stored, 2):
        for column, key, is_named in _candidates(own, other, stored):
            query = f"""
                WITH keys AS (SELECT {quoted(key)} AS key FROM {stored[other][0]}),
                     few AS (SELECT DISTINCT {quoted(column)} AS cell FROM {stored[own][0]}
                             WHERE cell NOT NULL LIMIT 500)
                SELECT (SELECT count(DISTINCT key) = count(*) FROM keys),
                       (SELECT avg((cell IN (FROM keys))::INT) FROM few),
                       (SELECT bool_or(len(cell::VARCHAR) > 2) FROM few)"""
            ((is_unique, share, is_telling),) = database.execute(query).fetchall()
            # Small numbers lie within any list of ids, so only a name can tell for them.
            if is_unique and (share or 0) >= _MOSTLY and (is_named or is_telling):
                pair = (own, column), (other, key)
                found += [pair] * (pair[::-1] not in found)
    return found


def _candidates(own: Table, other: Table, stored: Stored) -> Iterator[tuple[str, str, bool]]:
    """A key is a table's first column, or has the name of the column that refers to it."""
    keys = stored[other][1]
    first = next(iter(keys))
    for place, (column, kind) in enumerate(list(stored[own][1].items())[:_MOST_COLUMNS]):
        namesake = next((key for key in keys if key.lower() == column.lower() != "id"), None)
        key = namesake or first
        is_named = bool(namesake or _words_in(column) & _words_in(other.name) - _words_in(own.name))
        if keys[key] == kind != "date" and (is_named or place or column.lower() != key.lower()):
            yield column, key, is_named


def _words_in(name: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", name.lower())}
