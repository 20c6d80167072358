"""What a reader needs beside a short result: whose rows they are, what ranks them, and which others tie."""

from collections.abc import Mapping, Sequence
from typing import Any

import duckdb

from oxcart.files.tables.kinds import MOST_TIED
from oxcart.files.tables.quoting import quoted
from oxcart.files.tables.stored import StoredTable
from oxcart.files.tables.syntax import Name, Node, expression, parsed, tables_in, written

_MOST_ROWS = 10

Rows = Sequence[Sequence[Any]]


def in_context(
    database: duckdb.DuckDBPyConnection, sql: str, rows: Rows, tables: Mapping[Name, StoredTable]
) -> tuple[list[str], Rows] | None:
    """The columns and rows of a wider query, if they add anything."""
    query = parsed(sql)
    modifiers = {each["type"]: each for each in query["modifiers"]}
    selected = query.get("select_list", [])
    if not selected or "DISTINCT_MODIFIER" in modifiers or not 0 < len(rows) <= _MOST_ROWS:
        return None
    limit = modifiers.get("LIMIT_MODIFIER")
    orders = modifiers["ORDER_MODIFIER"]["orders"] if limit and "ORDER_MODIFIER" in modifiers else []
    ranks = [_resolved(each["expression"], selected) for each in orders]
    if any(each["class"] == "STAR" for each in (*selected, *ranks)):
        return None
    is_a_list_of_names = len(rows) > 1 and any(isinstance(cell, str) for cell in rows[0])
    labels = [] if is_a_list_of_names else _labels(query, tables)
    if not (labels or ranks):
        return None
    query["select_list"] = [*selected, *(each | {"alias": ""} for each in (*labels, *ranks))]
    may_tie = len(rows) == 1 and bool(ranks)
    if may_tie and limit:
        limit["limit"] = expression(str(MOST_TIED + 1))
    try:
        cursor = database.execute(written(query))
        names, wider = [each[0] for each in cursor.description], cursor.fetchmany(_MOST_ROWS)
    except duckdb.Error:  # the query sums up all the rows, say, so that no label fits
        return None
    if may_tie:
        wider = [row for row in wider if row[-len(ranks) :] == wider[0][-len(ranks) :]]
    cells = list(zip(*wider, strict=True))
    added = [
        at for at in range(len(selected), len(cells)) if names[at] != "rowid" and cells[at] not in cells[:at]
    ]
    kept = [*range(len(selected)), *added]
    shown = [tuple(row[at] for at in kept) for row in wider]
    shown = list(dict.fromkeys(shown)) if may_tie and len(wider) <= MOST_TIED else shown
    return ([names[at] for at in kept], shown) if added or len(shown) > len(rows) else None


def _labels(query: Node, tables: Mapping[Name, StoredTable]) -> list[Node]:
    if query["group_expressions"] or query["from_table"]["type"] != "BASE_TABLE":
        return [_resolved(each, query["select_list"]) for each in query["group_expressions"]]
    stored = tables.get(tables_in(query["from_table"])[0])
    label = stored.label() if stored else None
    return [expression(quoted(label))] if label else []


def _resolved(item: Node, selected: Sequence[Node]) -> Node:
    """GROUP BY and ORDER BY may name a selected column by its place or its alias."""
    if item["class"] == "CONSTANT" and item["literal"]["kind"] == "INTEGER":
        return selected[min(int(item["literal"]["text"]), len(selected)) - 1]  # a * stands for several
    names = [name.lower() for name in item.get("column_names", ())]
    return next((each for each in selected if [each["alias"].lower()] == names), item)
