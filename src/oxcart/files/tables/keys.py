"""Which columns join tables, going by their values and names, since files declare no keys."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from oxcart.files.tables.kinds import Join
from oxcart.files.tables.quoting import quoted
from oxcart.files.tables.stored import StoredTable
from oxcart.files.tables.syntax import sql_name

_MOST_COLUMNS = 30
_MOSTLY = 0.8


def joins_among(tables: Sequence[StoredTable]) -> list[Join]:
    """Each column whose values are nearly all in a unique column of another table, with that column."""
    found: dict[frozenset[tuple[StoredTable, str]], Join] = {}
    for own, other in permutations(tables, 2):
        for column, key, is_named in _candidates(own, other):
            query = f"""
                WITH keys AS (SELECT {quoted(key)} AS key FROM {other.place}),
                     few AS (SELECT DISTINCT {quoted(column)} AS cell FROM {own.place}
                             WHERE cell NOT NULL LIMIT 500)
                SELECT (SELECT count(DISTINCT key) = count(*) FROM keys),
                       (SELECT avg((cell IN (FROM keys))::INT) FROM few),
                       (SELECT bool_or(len(cell::VARCHAR) > 2) FROM few)"""
            ((is_unique, share, is_telling),) = own.database.execute(query).fetchall()
            # Small numbers lie within any list of ids, so only a name can tell for them.
            if is_unique and (share or 0) >= _MOSTLY and (is_named or is_telling):
                pair = (own, column), (other, key)
                sql = " = ".join(f"{sql_name(each.table.name)}.{each.written(name)}" for each, name in pair)
                found.setdefault(frozenset(pair), Join(frozenset([own.table, other.table]), sql))
    return list(found.values())


def _candidates(own: StoredTable, other: StoredTable) -> Iterator[tuple[str, str, bool]]:
    """A key is a table's first column, or has the name of the column that refers to it."""
    names_the_other = _words_in(other.table.name) - _words_in(own.table.name)
    for at, (column, kind) in enumerate(list(own.kinds.items())[:_MOST_COLUMNS]):
        namesake = next((key for key in other.kinds if key.lower() == column.lower() != "id"), None)
        key = namesake or next(iter(other.kinds))
        is_named = bool(namesake or _words_in(column) & names_the_other)
        if other.kinds[key] == kind != "date" and (is_named or at or column.lower() != key.lower()):
            yield column, key, is_named


def _words_in(name: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", name.lower())}
