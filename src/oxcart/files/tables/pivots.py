"""A PIVOT that lists no values is several statements to DuckDB. With them filled in, it is one SELECT."""

import re
from collections.abc import Callable

import duckdb

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.files.tables.quoting import sql_string
from oxcart.files.tables.syntax import nodes_in, parsed, written

_ANY = "oxcart: any value"
_MOST_VALUES = 500
_ENDS = ("USING", "GROUP", "ORDER", "LIMIT", "OFFSET", ",", ")", ";")


def with_any_pivot_values(sql: str) -> str:
    """With a stand-in for the values, so that the query can be parsed."""
    if "pivot" not in sql.lower():
        return sql
    data, ends = sql.encode(), list[int]()
    depth, own_depth, state = 0, 0, ""
    for at, _ in [*duckdb.tokenize(sql), (len(data), None)]:
        word = next(iter(re.findall(r"^(?:\w+|.)", data[at : at + 20].decode(errors="ignore"))), ";").upper()
        if word == "PIVOT":
            own_depth, state = depth, "table"
        elif depth == own_depth and (state, word) in (("table", "ON"), ("column", "IN")):
            state = "column" if word == "ON" else "listed"
        elif depth == own_depth and word in _ENDS and state in ("column", "listed"):
            ends += [at] * (state == "column")
            state = "column" * (word == ",")
        depth += (word == "(") - (word == ")")
    for at in reversed(ends):
        data = data[:at] + f" IN ('{_ANY}') ".encode() + data[at:]
    return data.decode()


def with_pivot_values(
    marked: str, database: duckdb.DuckDBPyConnection, explained: Callable[[duckdb.Error], ToolError]
) -> str:
    """With the real values for the stand-ins of `with_any_pivot_values`."""
    query = parsed(marked)
    for pivot in reversed([node for node in nodes_in(query) if node.get("type") == "PIVOT"]):
        for column in (each for each in pivot["pivots"] if _ANY in str(each["entries"])):
            listing = parsed("SELECT DISTINCT 0 ORDER BY 1") | {
                "from_table": pivot["source"],
                "cte_map": query["cte_map"],
            }
            listing["select_list"] = column["pivot_expressions"]
            try:
                values = [
                    str(row[0])
                    for row in database.execute(written(listing)).fetchmany(_MOST_VALUES + 1)
                    if row[0] is not None
                ]
            except duckdb.Error as error:
                raise explained(error) from None
            if not 0 < len(values) <= _MOST_VALUES:
                raise ToolError(
                    f"PIVOT needs a column with 1 to {_MOST_VALUES} different values.", ErrorCode.INVALID_SQL
                )
            listed = parsed(f"PIVOT t ON c IN ({', '.join(map(sql_string, values))})")
            column["entries"] = listed["from_table"]["pivots"][0]["entries"]
    return written(query)
