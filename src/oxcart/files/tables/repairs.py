"""Rewriting a query whose mistake can mean only one thing. Told the error, a small model does worse."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy

import duckdb

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.files.tables.hints import MISSING_TABLE, UNGROUPED_COLUMN, missing_column
from oxcart.files.tables.quoting import sql_string
from oxcart.files.tables.syntax import Node, aggregates, expression, nodes_in, parsed, written

_ANY = "oxcart: any value"
_MOST_VALUES = 500
_ENDS = ("USING", "GROUP", "ORDER", "LIMIT", "OFFSET", ",", ")", ";")
MACROS = "CREATE MACRO undecimal(x DOUBLE) AS x::DOUBLE, (x) AS x"
"""A number as a double, and anything else as it is."""
_FUNCTIONS = {
    "average": "avg",
    "correlation": "corr",
    "kurt": "kurtosis",
    "percentile": "quantile_cont",
    "skew": "skewness",
    "std": "stddev",
    "stdev": "stddev",
    "var": "variance",
}
_INTERPOLATING = ("median", "quantile_cont", "percentile_cont", "percentile", "mad")
_ON_TEXT = ("~~", "~~*", "!~~", "!~~*", "substr", "substring", "left", "right")
"""The first four are LIKE and its kin."""
_EQUAL_KEYS = re.compile(r"""(?i)\bON \(\(?\w+\.(\w+|"[^"]+") = \w+\.\1\)\)?""")


def repaired(sql: str, error: str, columns: Sequence[str]) -> str | None:
    """The query with the cause of this error mended. None if that would take a guess."""
    query = parsed(sql)
    before = written(query)
    if "Ambiguous reference" in error:
        after = _EQUAL_KEYS.sub(r"USING (\1)", before)
        return None if after == before else after
    if name := missing_column(error):
        _respell(query, name, columns)
    elif found := MISSING_TABLE.search(error):
        _use_alias(query, found[1])
    elif found := UNGROUPED_COLUMN.search(error):
        _group(query, found[1])
    elif re.search("cannot contain aggregates|cannot be nested", error):
        for select in [node for node in nodes_in(query) if node.get("type") == "SELECT_NODE"]:
            _take_out_aggregates(select)
    elif re.search("Function with name|No function matches", error):
        for call in [node for node in nodes_in(query) if node.get("class") == "FUNCTION"]:
            _mend_call(call, error)
    return None if written(query) == before else written(query)


def with_exact_quantiles(sql: str) -> str:
    """DuckDB cuts the median of decimals to their own places: that of 1.0 and 1.1 would be 1.0."""
    query = parsed(sql)
    if not _quantiles_in(query):
        return sql
    for item in filter(_quantiles_in, query.get("select_list", ())):
        alone = written(parsed("SELECT 0") | {"select_list": [item]})
        item["alias"] = item["alias"] or alone.removeprefix("SELECT ")
    for call in _quantiles_in(query):
        holder = [*call.get("order_bys", {}).get("orders", ()), *call["arguments"]][0]
        holder["expression"] = expression("undecimal($x)", x=holder["expression"])
    return written(query)


def _quantiles_in(tree: Node) -> list[Node]:
    return [
        node for node in nodes_in(tree) if node.get("function_name") in _INTERPOLATING and node["arguments"]
    ]


def _respell(query: Node, name: str, columns: Sequence[str]) -> None:
    """As in shell_weight for "Shell weight", or a.name where only b has it."""
    alike = [each for each in columns if _letters(each) == _letters(name)]
    if len({each.lower() for each in alike}) != 1:
        return
    for node in nodes_in(query):
        if [each.lower() for each in node.get("column_names", ())][-1:] == [name.lower()]:
            node["column_names"] = [*node["column_names"][:-1], alike[0]] if len(alike) > 1 else alike


def _use_alias(query: Node, table: str) -> None:
    tables = [node for node in nodes_in(query) if node.get("table_name", "").lower() == table.lower()]
    for node in nodes_in(query) if len(tables) == 1 and tables[0]["alias"] else ():
        if [each.lower() for each in node.get("column_names", ())][:-1] == [table.lower()]:
            node["column_names"][0] = tables[0]["alias"]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _mend_call(call: Node, error: str) -> None:
    name = call["function_name"].lower()
    if name in _FUNCTIONS:
        call |= {"function_name": _FUNCTIONS[name], "qualified_name": {"path": [_FUNCTIONS[name]]}}
    elif name in _ON_TEXT and f"{name}(" in error and call["arguments"][0]["expression"]["class"] != "CAST":
        call["arguments"][0]["expression"] = expression("$x::VARCHAR", x=call["arguments"][0]["expression"])


def _take_out_aggregates(select: Node) -> None:
    """In WHERE x > avg(x), or sum(x - avg(x)), the mean is of the rows that the other conditions keep."""
    if select["group_expressions"]:  # it may be that of each group
        return
    where = select["where_clause"]
    conditions = where["children"] if where and where["type"] == "CONJUNCTION_AND" else [where] * bool(where)
    inner = [
        each for outer in _aggregates_in(select["select_list"]) for each in _aggregates_in(outer["arguments"])
    ]
    plain = [each for each in conditions if not any(_aggregates_in(each))]
    rows = f"SELECT 0 WHERE {' AND '.join(f'$c{at}' for at in range(len(plain))) or 'true'}"
    compared = [each for each in _aggregates_in(conditions) if "count" not in each["function_name"]]
    for call in inner + compared:
        subquery = expression(f"({rows})", **{f"c{at}": each for at, each in enumerate(plain)})
        subquery["subquery"]["node"] |= deepcopy({"select_list": [call], "from_table": select["from_table"]})
        call.clear()
        call |= subquery


def _group(query: Node, name: str) -> None:
    """A column beside an aggregate, as SQLite and MySQL allow it."""
    selected = query.get("select_list", [])
    bare = [each for each in selected if each.get("column_names", [""])[-1].lower() == name.lower()]
    calls = [*_aggregates_in([selected, query["modifiers"]])]
    if not bare:
        return
    if query["group_expressions"]:
        fails = "error('A group has several values of a column that is selected. Add it to GROUP BY.')"
        one = expression(f"if(count(DISTINCT $x) > 1, {fails}, any_value($x))", x=bare[0])
        selected[selected.index(bare[0])] = one | {"alias": bare[0]["alias"] or bare[0]["column_names"][-1]}
    elif len(calls) == 1 and calls[0] in selected and calls[0]["function_name"] in ("max", "min"):
        value = calls[0]["arguments"][0]["expression"]
        selected[selected.index(calls[0])] = value | {"alias": calls[0]["alias"]}
        direction = "DESC" if calls[0]["function_name"] == "max" else "ASC"
        query["modifiers"] = parsed(f"SELECT 0 ORDER BY x {direction} LIMIT 1")["modifiers"]
        query["modifiers"][0]["orders"][0]["expression"] = value
    else:
        query["group_expressions"] = [
            each | {"alias": ""} for each in selected if each["class"] == "COLUMN_REF"
        ]
        query["group_sets"] = [list(range(len(query["group_expressions"])))]


def _aggregates_in(tree: object) -> Iterator[Node]:
    """The outermost, and none of a subquery."""
    if isinstance(tree, list):
        for child in tree:
            yield from _aggregates_in(child)
    elif isinstance(tree, dict) and tree.get("class") == "FUNCTION" and tree["function_name"] in aggregates():
        yield tree
    elif isinstance(tree, dict):
        yield from _aggregates_in([child for key, child in tree.items() if key != "subquery"])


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


def with_pivot_values(marked: str, database: duckdb.DuckDBPyConnection) -> str:
    """With the real values for the stand-ins of `with_any_pivot_values`."""
    query = parsed(marked)
    for pivot in reversed([node for node in nodes_in(query) if node.get("type") == "PIVOT"]):
        for column in (each for each in pivot["pivots"] if _ANY in str(each["entries"])):
            listing = parsed("SELECT DISTINCT 0 ORDER BY 1") | {
                "select_list": column["pivot_expressions"],
                "from_table": pivot["source"],
                "cte_map": query["cte_map"],
            }
            rows = database.execute(written(listing)).fetchmany(_MOST_VALUES + 1)
            values = [str(row[0]) for row in rows if row[0] is not None]
            if not 0 < len(values) <= _MOST_VALUES:
                message = f"PIVOT needs a column with 1 to {_MOST_VALUES} different values."
                raise ToolError(message, ErrorCode.INVALID_SQL)
            listed = parsed(f"PIVOT t ON c IN ({', '.join(map(sql_string, values))})")
            column["entries"] = listed["from_table"]["pivots"][0]["entries"]
    return written(query)
