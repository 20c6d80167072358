"""Rows of `raw` that are not data: totals, repeated headers and footnotes. Each is left out with a note."""

import re
from collections.abc import Mapping, Sequence

import duckdb

from oxcart.core.text import count_of
from oxcart.files.tables.columns import kind_of
from oxcart.files.tables.kinds import sql_string
from oxcart.files.tables.layout import shown

# "Total" alone may be a company and "sum" a key, so those must also add up.
_CERTAIN = r"(grand ?total|sub-?total|[合总小總][ 　]*[计計]|gesamtsumme|zwischensumme)[:：]?"
_POSSIBLE = r"((.{1,30} )?(totals?|totale|sub-?total|sum|summe|gesamt|overall)([ :(].{0,30})?|.{0,12}([合总小總共] *[计計]|汇总|总和).{0,8})"
_SUMMARY = r"(average|mean|平均值?)[:：]?"
_FOOTNOTE = re.compile(
    r"(?i)[*#©]|(?:sources?|notes?|generated|exported|printed|end of|page \d)\b|\(?\d+ rows?\b|备?注|说明|(?:数据)?来源|制表"
)
_MOST_SUSPECTS = 5000

Cells = Sequence[str | None]


def remove_non_data(database: duckdb.DuckDBPyConnection, names: Mapping[int, str]) -> list[str]:
    columns = [f"c{position}" for position in names]
    notes = []

    same_as_header = " AND ".join(f"c{position} = {sql_string(name)}" for position, name in names.items())
    if len(names) > 1 and (
        repeats := database.execute(f"DELETE FROM raw WHERE {same_as_header}").fetchall()[0][0]
    ):
        notes.append(f"Left out {count_of(repeats, 'repeated header row')}.")

    tail = _rows(database, columns, "true ORDER BY rowid DESC LIMIT 6")
    footnotes = _footnotes(tail)
    _delete(database, footnotes)
    if footnotes:
        notes.append(f"Left out {count_of(len(footnotes), 'footnote row')}: {shown(tail[min(footnotes)])}.")

    last = max((rowid for rowid in tail if rowid not in footnotes), default=None)
    suspects = _labelled(database, columns)
    if last is not None and _is_unlabelled(tail[last], tail):
        suspects[last] = tail[last]
    if suspects and len(columns) > 1:
        notes += _remove_totals(database, columns, suspects, last, tail)
    return notes


def _rows(database: duckdb.DuckDBPyConnection, columns: Sequence[str], condition: str) -> dict[int, Cells]:
    found = database.execute(f"SELECT rowid, {', '.join(columns)} FROM raw WHERE {condition}").fetchall()
    return {rowid: cells for rowid, *cells in found}


def _delete(database: duckdb.DuckDBPyConnection, rowids: Sequence[int]) -> None:
    if rowids:
        database.execute(f"DELETE FROM raw WHERE rowid IN ({', '.join(map(str, rowids))})")


def _footnotes(tail: Mapping[int, Cells]) -> list[int]:
    found = []
    for rowid, (first, *rest) in tail.items():
        is_sentence = len(rest) > 1 and len((first or "").split()) > 4
        if not first or not rest or any(rest) or not (is_sentence or _FOOTNOTE.match(first)):
            break
        found.append(rowid)
    return found


def _labelled(database: duckdb.DuckDBPyConnection, columns: Sequence[str]) -> dict[int, Cells]:
    # A label stands first, or after a running number; beyond that, only in the last rows.
    pattern = sql_string(f"(?i){_CERTAIN}|{_POSSIBLE}|{_SUMMARY}")
    early = " OR ".join(
        f"regexp_full_match({cell}, {pattern})" for cell in (f"coalesce({', '.join(columns)})", *columns[1:2])
    )
    anywhere = " OR ".join(f"regexp_full_match({column}, {pattern})" for column in columns)
    suspects = _rows(database, columns, f"{early} LIMIT {_MOST_SUSPECTS}")
    return suspects | _rows(database, columns, f"rowid > (SELECT max(rowid) - 3 FROM raw) AND ({anywhere})")


def _is_unlabelled(row: Cells, tail: Mapping[int, Cells]) -> bool:
    only_numbers = all(kind_of(cell) == "number" for cell in row if cell)
    return len(tail) > 2 and only_numbers and _lacks_cells(row, tail)


def _lacks_cells(row: Cells, tail: Mapping[int, Cells]) -> bool:
    """Whether the row leaves empty a column that the last rows of data fill."""
    others = [other for other in tail.values() if other != row]
    return any(
        not cell and sum(bool(other[index]) for other in others) * 2 > len(others)
        for index, cell in enumerate(row)
    )


def _remove_totals(
    database: duckdb.DuckDBPyConnection,
    columns: Sequence[str],
    suspects: Mapping[int, Cells],
    last: int | None,
    tail: Mapping[int, Cells],
) -> list[str]:
    def is_labelled(rowid: int, pattern: str) -> bool:
        return any(re.fullmatch(pattern, cell or "", re.IGNORECASE) for cell in suspects[rowid])

    adding_up = _adding_up(database, columns, list(suspects))
    totals = []
    doubts = []
    for rowid, row in sorted(suspects.items()):
        bare_label = is_labelled(rowid, f"totals?:?|sum:?|{_SUMMARY}")
        follows_total = rowid in tail and rowid - 1 in totals
        if rowid in adding_up or is_labelled(rowid, _CERTAIN) or (bare_label and rowid in tail and (follows_total or _lacks_cells(row, tail))):
            totals.append(rowid)
        elif rowid == last and is_labelled(rowid, _POSSIBLE) and (bare_label or _lacks_cells(row, tail)):
            doubts.append(
                f"The last row, {shown(row)}, looks like a total but is not the sum, so it was kept."
            )
    _delete(database, totals)
    if not totals:
        return doubts
    which = "the total row" if len(totals) == 1 else f"{len(totals)} total rows, the last being"
    return [f"Left out {which} {shown(suspects[totals[-1]])}.", *doubts]


def _adding_up(
    database: duckdb.DuckDBPyConnection, columns: Sequence[str], suspects: Sequence[int]
) -> set[int]:
    """The suspects that hold the sum of the rows since the last suspect, or of all the other rows."""
    readings = [
        f"""TRY_CAST(replace(regexp_replace({column}, '[^0-9{mark}-]', '', 'g'), ',', '.') AS DOUBLE)
            * CASE WHEN contains({column}, '亿') THEN 1e8 WHEN contains({column}, '万') THEN 1e4
                   WHEN contains({column}, '(') THEN -1 ELSE 1 END"""
        for column in columns[:60]
        for mark in ".,"
    ]
    sums = ", ".join(
        f"sum({value}) FILTER (NOT suspect), any_value({value}) FILTER (suspect)" for value in readings
    )
    blocks = database.execute(
        f"""WITH marked AS (SELECT *, rowid AS position, rowid IN ({", ".join(map(str, suspects))}) AS suspect FROM raw),
            numbered AS (SELECT *, count(*) FILTER (suspect) OVER (ORDER BY position DESC) AS block FROM marked)
            SELECT max(position) FILTER (suspect), count(*) - 1, {sums} FROM numbered GROUP BY block"""
    ).fetchall()
    overall = [sum(block[2 + 2 * index] or 0 for block in blocks) for index in range(len(readings))]
    found = set()
    for rowid, rows_before, *values in blocks:
        for whole, before, claimed in zip(overall, values[::2], values[1::2], strict=True):
            candidates = [whole, before] if rows_before > 1 or len(suspects) > 1 else [whole]
            if claimed and any(
                abs((each or 0) - claimed) <= 0.011 + abs(claimed) * 1e-5 for each in candidates
            ):
                found.add(rowid)
    return found
