"""A query as DuckDB's syntax tree, read on a connection that can open nothing."""

import json
from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from typing import Any

import duckdb

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.files.tables.hints import explain
from oxcart.files.tables.quoting import quoted

Node = dict[str, Any]
Name = tuple[str, str]
"""A schema, usually empty, and a table, as a query writes them."""

CONFIG: dict[str, Any] = {
    "autoload_known_extensions": False,
    "autoinstall_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
}
LOCK = "SET enable_external_access = false; SET lock_configuration = true"


def first_column(database: duckdb.DuckDBPyConnection, query: str, *values: str) -> tuple[Any, ...]:
    return tuple(row[0] for row in database.execute(query, values).fetchall())


def parsed(sql: str) -> Node:
    """Refuses anything but one SELECT."""
    try:
        statements = _parser().extract_statements(sql)
    except duckdb.Error as error:
        raise explain(error, sql, {}) from None
    tree = json.loads(first_column(_parser(), "SELECT json_serialize_sql(?)", sql)[0])
    if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT or tree["error"]:
        raise ToolError("Only a single SELECT can be run; the tables are read-only.", ErrorCode.INVALID_SQL)
    node: Node = tree["statements"][0]["node"]
    return node


def written(node: Node) -> str:
    tree = json.dumps({"error": False, "statements": [{"node": node}]})
    return str(first_column(_parser(), "SELECT json_deserialize_sql(?)", tree)[0])


def expression(sql: str, **parts: Node) -> Node:
    """With each of the parts in the place of its $name."""
    tree: Node = parsed(f"SELECT {sql}")["select_list"][0]
    for node in [node for node in nodes_in(tree) if node.get("class") == "PARAMETER"]:
        part = deepcopy(parts[node["identifier"]]) | {"alias": ""}
        node.clear()
        node |= part
    return tree


def nodes_in(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
        yield from nodes_in(list(tree.values()))
    elif isinstance(tree, list):
        for child in tree:
            yield from nodes_in(child)


def tables_in(tree: Node) -> list[Name]:
    tables = (node for node in nodes_in(tree) if node.get("type") == "BASE_TABLE")
    return list(dict.fromkeys((table["schema_name"], table["table_name"]) for table in tables))


def sql_name(name: str) -> str:
    return name if name.isidentifier() and name.lower() not in _keywords() else quoted(name)


@cache
def aggregates() -> frozenset[str]:
    query = "SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"
    return frozenset(first_column(_parser(), query))


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=CONFIG).execute(LOCK)


@cache
def _keywords() -> frozenset[str]:
    query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category != 'unreserved'"
    return frozenset(first_column(_parser(), query))
