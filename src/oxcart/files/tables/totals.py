"""Rows of `raw` that are not data: totals, repeated headers and footnotes. Each is left out with a note."""

import re
from collections.abc import Mapping, Sequence

import duckdb

from oxcart.core.text import count_of
from oxcart.files.tables.columns import kind_of
from oxcart.files.tables.kinds import sql_string
from oxcart.files.tables.layout import shown

# Three degrees of doubt: "Total" may be a company, and "Total Care Soap" is most likely a product.
_CERTAIN = r"(grand ?total|sub-?total|[合总小總][ 　]*[计計]|gesamtsumme|zwischensumme)[:：]?"
_BARE = r"(totals?|totale|sum|summe|gesamt|overall|average|mean|平均值?|共计|汇总|总和)[:：]?"
_WITHIN = r"(.{1,30} )?(totals?|sub-?total|sum|summe)([ :(].{0,30})?|.{0,12}([合总小總共][计計]|汇总).{0,8}"
_LABEL = f"{_CERTAIN}|{_BARE}|{_WITHIN}"
_FOOTNOTE = re.compile(
    r"(?i)[*#©]|(?:sources?|notes?|generated|exported|printed|end of|page \d)\b|\(?\d+ rows?\b"
    r"|备?注[:：]|说明|(?:数据)?来源|制表"
)
_LAST_ROWS = 6
_MOST_SUSPECTS = 5000
_MOST_SUMMED_COLUMNS = 60

Cells = Sequence[str | None]


def remove_non_data(database: duckdb.DuckDBPyConnection, names: Mapping[int, str]) -> list[str]:
    """Returns the notes."""
    if len(names) < 2:
        return []
    table = _Raw(database, [f"c{position}" for position in names])
    notes = []
    same_as_header = " AND ".join(f"c{position} = {sql_string(name)}" for position, name in names.items())
    if repeats := table.rows(same_as_header):
        table.delete(list(repeats))
        notes.append(f"Left out {count_of(len(repeats), 'repeated header row')}.")
    if footnotes := _footnotes(table.last_rows()):
        table.delete(list(footnotes))
        notes.append(
            f"Left out {count_of(len(footnotes), 'footnote row')}: {shown(footnotes[min(footnotes)])}."
        )
    return notes + _remove_totals(table)


class _Raw:
    def __init__(self, database: duckdb.DuckDBPyConnection, columns: Sequence[str]) -> None:
        self._database = database
        self._columns = columns

    def rows(self, condition: str) -> dict[int, Cells]:
        query = f"SELECT rowid, {', '.join(self._columns)} FROM raw WHERE {condition}"
        return {rowid: cells for rowid, *cells in self._database.execute(query).fetchall()}

    def last_rows(self) -> dict[int, Cells]:
        """From the last one upward."""
        found = self.rows(f"rowid IN (SELECT rowid FROM raw ORDER BY rowid DESC LIMIT {_LAST_ROWS})")
        return dict(sorted(found.items(), reverse=True))

    def delete(self, rowids: Sequence[int]) -> None:
        self._database.execute(f"DELETE FROM raw WHERE rowid IN ({', '.join(map(str, rowids))})")

    def labelled(self) -> dict[int, Cells]:
        """Rows with a total's label first, or after a running number."""
        cells = (f"coalesce({', '.join(self._columns)})", self._columns[1])
        pattern = sql_string(f"(?i){_LABEL}")
        condition = " OR ".join(f"regexp_full_match({cell}, {pattern})" for cell in cells)
        return self.rows(f"{condition} LIMIT {_MOST_SUSPECTS}")

    def agreement(self, suspects: Sequence[int]) -> dict[int, float]:
        """The share of each suspect's numbers that sum the rows since the last suspect, or all the rest."""
        readings = [
            _roughly(column, mark) for column in self._columns[:_MOST_SUMMED_COLUMNS] for mark in ".,"
        ]
        sums = ", ".join(
            f"sum({each}) FILTER (NOT suspect), max({each}) FILTER (suspect)" for each in readings
        )
        listed = ", ".join(map(str, suspects))
        blocks = self._database.execute(
            f"""SELECT max(cells.position) FILTER (suspect), {sums}
                FROM (SELECT *, rowid AS position, rowid IN ({listed}) AS suspect FROM raw) AS cells
                ASOF LEFT JOIN (SELECT unnest([{listed}]) AS position) AS ends
                    ON cells.position <= ends.position
                GROUP BY ends.position"""
        ).fetchall()
        overall = [sum(block[1 + 2 * index] or 0 for block in blocks) for index in range(len(readings))]
        shares = {}
        for rowid, *values in blocks:
            claims = values[1::2]
            agrees = list(map(_is_sum, claims, values[::2], overall))
            verdicts = [
                any(agrees[at : at + 2]) for at in range(0, len(claims), 2) if claims[at] or claims[at + 1]
            ]
            shares[rowid] = sum(verdicts) / (len(verdicts) or 1)
        return shares


def _roughly(column: str, decimal_mark: str) -> str:
    """A cell's number before its column is typed, which has to wait until the totals are gone."""
    digits = f"replace(regexp_replace({column}, '[^0-9{decimal_mark}-]', '', 'g'), ',', '.')"
    factors = " ".join(
        f"WHEN contains({column}, '{sign}') THEN {n}" for sign, n in (("亿", 1e8), ("万", 1e4), ("(", -1))
    )
    return f"TRY_CAST({digits} AS DOUBLE) * CASE {factors} ELSE 1 END"


def _is_sum(claimed: float | None, *sums: float | None) -> bool:
    return bool(claimed and any(abs((each or 0) - claimed) <= 0.011 + abs(claimed) * 1e-5 for each in sums))


def _footnotes(last_rows: Mapping[int, Cells]) -> dict[int, Cells]:
    found = {}
    for rowid, row in last_rows.items():
        first, *rest = row
        is_sentence = len(rest) > 1 and len((first or "").split()) > 4
        if not first or any(rest) or not (is_sentence or _FOOTNOTE.match(first)):
            break
        found[rowid] = row
    return found


def _has_label(row: Cells, pattern: str) -> bool:
    return any(re.fullmatch(pattern, cell or "", re.IGNORECASE) for cell in row)


def _lacks_cells(row: Cells, last_rows: Mapping[int, Cells]) -> bool:
    """Whether the row leaves empty a column that the last rows of data fill."""
    others = [other for other in last_rows.values() if other != row]
    filled = [sum(map(bool, column)) * 2 > len(others) for column in zip(*others, strict=True)]
    return any(usually and not cell for usually, cell in zip(filled, row, strict=False))


def _remove_totals(table: _Raw) -> list[str]:
    last_rows = table.last_rows()
    last = max(last_rows, default=None)
    suspects = table.labelled() | {
        rowid: row
        for rowid, row in last_rows.items()
        if _has_label(row, f"{_CERTAIN}|{_BARE}") and _lacks_cells(row, last_rows)
    }
    if last is not None and len(last_rows) > 2:
        row = last_rows[last]
        is_unlabelled = all(kind_of(cell) == "number" for cell in row if cell) and _lacks_cells(
            row, last_rows
        )
        if is_unlabelled or _has_label(row, _LABEL):
            suspects[last] = row
    if not suspects:
        return []

    agreement = table.agreement(list(suspects))
    totals: list[int] = []
    doubts = []
    for rowid, row in sorted(suspects.items()):
        is_bare = _has_label(row, _BARE)
        adds_up = agreement[rowid] > (0 if is_bare else 0.5)
        stands_apart = rowid in last_rows and (rowid - 1 in totals[-1:] or _lacks_cells(row, last_rows))
        if adds_up or _has_label(row, _CERTAIN) or (is_bare and stands_apart):
            totals.append(rowid)
        elif rowid == last and _has_label(row, _LABEL):
            doubts.append(
                f"The last row, {shown(row)}, looks like a total but is not the sum, so it was kept."
            )
    if not totals:
        return doubts
    table.delete(totals)
    which = "the total row" if len(totals) == 1 else f"{len(totals)} total rows, the last being"
    return [f"Left out {which} {shown(suspects[totals[-1]])}.", *doubts]
