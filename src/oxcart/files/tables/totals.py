"""Rows of `raw` that are not data: totals, repeated headers and footnotes. Each is left out with a note."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

import duckdb

from oxcart.core.text import count_of
from oxcart.files.tables.columns import kind_of
from oxcart.files.tables.layout import shown
from oxcart.files.tables.quoting import sql_string
from oxcart.files.tables.syntax import first_column

# Three degrees of doubt: "Total" may be a company, and "Total Care Soap" is most likely a product.
_CERTAIN = r"(grand ?total|sub-?total|[合总小總][ 　]*[计計]|gesamtsumme|zwischensumme)[:：]?"
_STATISTIC = r"average|avg|mean|median|max(imum)?|min(imum)?|平均[值分数]?|最[高低大小][值分]?"
_BARE = (
    r"(totals?|totale|sum|summe|gesamt|overall|(amount|balance) due|average|mean|平均[值分数]?"
    r"|共计|累计|汇总|总[和额分数量金价]额?)[:：]?"
)
_WITHIN = r"(.{1,30} )?(totals?|sub-?total|sum|summe)([ :(].{0,30})?|.{0,12}([合总小總共][计計]|汇总).{0,8}"
_LABEL = f"{_CERTAIN}|{_BARE}|{_WITHIN}"
_FOOTNOTE = re.compile(
    r"(?i)[*#©]|(?:sources?|notes?|generated|exported|printed|end of|page \d)\b|\(?\d+ rows?\b"
    r"|备?注[:：]|说明|(?:数据)?来源|制表"
)
_SIGN_OFF = re.compile(
    r"(?i)(?:[填制]表|审核|复核|负责|批准|经办|编制|制单)人?[:：]|(?:prepared|approved|checked) by\b"
)
_SMALL_ROWS = 5000
_LAST_ROWS = 6
_MOST_SUSPECTS = 5000
_MOST_SUMMED_COLUMNS = 60

Cells = Sequence[str | None]


def remove_non_data(database: duckdb.DuckDBPyConnection, names: Mapping[int, str]) -> list[str]:
    """Returns the notes."""
    if len(names) < 2:
        return []
    blocks = _side_by_side(database, names)
    notes = [note for block in blocks for note in _clean(_Block(database, block, blocks), block)]
    if len(blocks) > 1:
        database.execute(f"DELETE FROM raw WHERE coalesce({', '.join(f'c{at}' for at in names)}) IS NULL")
        notes.append(f"{len(blocks)} tables may stand side by side, so a row need not be one record.")
    return notes


def _side_by_side(database: duckdb.DuckDBPyConnection, names: Mapping[int, str]) -> list[dict[int, str]]:
    """Another table starts with a column of labels, after an empty column or with a name that comes again."""
    blocks: list[dict[int, str]] = []
    for position, name in names.items():
        before = [*blocks[-1].values()] if blocks else []
        is_repeated = any(f"{each}_2" in (name, names.get(position + 1)) for each in before[:2])
        may_start = position + 1 in names and len(before) > 1 and (position - 1 not in names or is_repeated)
        first = f"SELECT c{position} FROM raw WHERE c{position} NOT NULL LIMIT 5"
        if not blocks or (may_start and "number" not in map(kind_of, first_column(database, first))):
            blocks.append({})
        blocks[-1][position] = name
    return blocks


def _clean(table: "_Block", names: Mapping[int, str]) -> list[str]:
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


class _Block:
    """The columns of `raw` that are one table. Others may stand beside it."""

    def __init__(
        self, database: duckdb.DuckDBPyConnection, own: Mapping[int, str], blocks: Sequence[Mapping[int, str]]
    ) -> None:
        self._database = database
        self._columns = [f"c{position}" for position in own]
        self._beside = [[f"c{position}" for position in block] for block in blocks if block is not own]
        self._is_filled = f"coalesce({', '.join(self._columns)}) NOT NULL" if self._beside else "true"

    def rows(self, condition: str) -> dict[int, Cells]:
        query = f"SELECT rowid, {', '.join(self._columns)} FROM raw WHERE {condition}"
        return {rowid: cells for rowid, *cells in self._database.execute(query).fetchall()}

    def last_rows(self) -> dict[int, Cells]:
        """From the last one upward."""
        found = self.rows(
            f"rowid IN (SELECT rowid FROM raw WHERE {self._is_filled} ORDER BY rowid DESC LIMIT {_LAST_ROWS})"
        )
        return dict(sorted(found.items(), reverse=True))

    def count(self) -> int:
        return int(first_column(self._database, "SELECT count(*) FROM raw")[0])

    def delete(self, rowids: Sequence[int]) -> None:
        chosen = f"rowid IN ({', '.join(map(str, rowids))})"
        if not self._beside:
            self._database.execute(f"DELETE FROM raw WHERE {chosen}")
            return
        # Cells beside it with no label of their own are the same row's, after all.
        for columns in (self._columns, *self._beside):
            unlabelled = f" AND {columns[0]} IS NULL" * (columns is not self._columns)
            self._database.execute(
                f"UPDATE raw SET {', '.join(f'{each} = NULL' for each in columns)} WHERE {chosen}{unlabelled}"
            )

    def labelled(self) -> dict[int, Cells]:
        """Rows with a total's label first, or after a running number."""
        cells = (f"coalesce({', '.join(self._columns)})", self._columns[1])
        pattern = sql_string(f"(?i){_LABEL}")
        condition = " OR ".join(f"regexp_full_match({cell}, {pattern})" for cell in cells)
        return self.rows(f"{condition} LIMIT {_MOST_SUSPECTS}")

    def agreement(self, suspects: Sequence[int]) -> dict[int, "_Agreement"]:
        """How each suspect's numbers compare with the rows since the last suspect, or with all the rest."""
        readings = [
            _roughly(column, mark) for column in self._columns[:_MOST_SUMMED_COLUMNS] for mark in ".,"
        ]
        sums = ", ".join(
            f"sum({each}) FILTER (NOT suspect), max({each}) FILTER (suspect)" for each in readings
        )
        listed = ", ".join(map(str, suspects))
        blocks = self._database.execute(
            f"""SELECT max(cells.position) FILTER (suspect), {sums}, count(*) FILTER (NOT suspect)
                FROM (SELECT *, rowid AS position, rowid IN ({listed}) AS suspect
                      FROM raw WHERE {self._is_filled}) AS cells
                ASOF LEFT JOIN (SELECT unnest([{listed}]) AS position) AS ends
                    ON cells.position <= ends.position
                GROUP BY ends.position"""
        ).fetchall()
        overall = [sum(block[1 + 2 * index] or 0 for block in blocks) for index in range(len(readings))]
        all_rows = sum(block[-1] for block in blocks)
        means = [total / (all_rows or 1) for total in overall]
        shares = {}
        for rowid, *values, rows in blocks:
            claims = values[1::2]
            of_block, of_all = _share(claims, values[::2]), _share(claims, overall)
            is_mean = _share(claims, means, slack=0.051) > 0.5
            rows_summed = rows if of_block > of_all else all_rows
            shares[rowid] = _Agreement(max(of_block, of_all), rows_summed, is_mean)
        return shares


class _Agreement(NamedTuple):
    share: float
    """Of the row's numbers that are sums."""
    rows_summed: int
    is_mean: bool


def _share(claims: Sequence[float | None], actual: Sequence[float | None], slack: float = 0.011) -> float:
    """Of the cells that are near the actual figure. Each has two readings, one for each decimal mark."""
    agrees = [
        claimed and abs((figure or 0) - claimed) <= slack + abs(claimed) * 1e-5
        for claimed, figure in zip(claims, actual, strict=True)
    ]
    verdicts = [any(agrees[at : at + 2]) for at in range(0, len(claims), 2) if claims[at] or claims[at + 1]]
    return sum(verdicts) / (len(verdicts) or 1)


def _roughly(column: str, decimal_mark: str) -> str:
    """A cell's number before its column is typed, which has to wait until the totals are gone."""
    digits = f"replace(regexp_replace({column}, '[^0-9{decimal_mark}-]', '', 'g'), ',', '.')"
    factors = " ".join(
        f"WHEN contains({column}, '{sign}') THEN {n}" for sign, n in (("亿", 1e8), ("万", 1e4), ("(", -1))
    )
    return f"TRY_CAST({digits} AS DOUBLE) * CASE {factors} ELSE 1 END"


def _footnotes(last_rows: Mapping[int, Cells]) -> dict[int, Cells]:
    found = {}
    for rowid, row in last_rows.items():
        first, *rest = row
        is_sentence = len(rest) > 1 and len((first or "").split()) > 4 and (first or "").endswith(".")
        is_note = first and not any(rest) and (is_sentence or _FOOTNOTE.match(first))
        if not (is_note or _SIGN_OFF.match(next(filter(None, row), ""))):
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


def _statistics(last_rows: Mapping[int, Cells]) -> dict[int, Cells]:
    """Several closing rows such as Average, Max and Min. One alone may be someone called Max."""
    pattern = f"{_STATISTIC}|{_BARE}"
    closing = dict(takewhile(lambda item: _has_label(item[1][:1], pattern), last_rows.items()))
    labels = {row[0] for row in closing.values()}
    is_block = len(labels) == len(closing) > 1 and any(_has_label(row, _BARE) for row in closing.values())
    return closing if is_block and len(closing) < len(last_rows) else {}


def _remove_totals(table: _Block) -> list[str]:
    last_rows = table.last_rows()
    last = max(last_rows, default=None)
    statistics = _statistics(last_rows)
    suspects = table.labelled() | statistics
    suspects |= {
        rowid: row
        for rowid, row in last_rows.items()
        if _has_label(row, f"{_CERTAIN}|{_BARE}") and _lacks_cells(row, last_rows)
    }
    if last is not None and len(last_rows) > 2:
        row = last_rows[last]
        looks_like_one = _is_unlabelled(row, last_rows) or _has_label(row, _LABEL)
        if looks_like_one or (not suspects and table.count() < _SMALL_ROWS):
            suspects[last] = row
    if not suspects:
        return []

    agreements = table.agreement(list(suspects))
    totals: list[int] = []
    doubts = []
    for rowid, row in sorted(suspects.items()):
        share, rows_summed, is_mean = agreements[rowid]
        is_bare, is_labelled = _has_label(row, _BARE), _has_label(row, _LABEL)
        # One row that equals another proves nothing of a "Dim Sum", though it does of "North total".
        is_proven = share > 0.5 and (rows_summed > 1 or _has_label(row, r".* (sub-?)?total|.*[合小]计"))
        if is_bare:
            adds_up = share > 0 or is_mean
        else:
            adds_up = is_proven and (is_labelled or _is_unlabelled(row, last_rows))
        stands_apart = rowid in last_rows and (rowid - 1 in totals[-1:] or _lacks_cells(row, last_rows))
        if adds_up or rowid in statistics or _has_label(row, _CERTAIN) or (is_bare and stands_apart):
            totals.append(rowid)
        elif rowid == last and is_labelled:
            doubts.append(
                f"The last row, {shown(row)}, looks like a total but is not the sum, so it was kept."
            )
        elif rowid == last and share > 0.5 and rows_summed > 2:
            doubts.append(f"The last row, {shown(row)}, equals the sum of the others. It was kept as data.")
    if not totals:
        return doubts
    table.delete(totals)
    which = "the total row" if len(totals) == 1 else f"{len(totals)} total rows, the last being"
    return [f"Left out {which} {shown(suspects[totals[-1]])}.", *doubts]


def _is_unlabelled(row: Cells, last_rows: Mapping[int, Cells]) -> bool:
    """Numbers alone, without the name, date or id that the other rows start with."""
    return _lacks_cells(row[:1], last_rows) and all(kind_of(cell) == "number" for cell in row if cell)
