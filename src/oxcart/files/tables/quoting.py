"""Names and values as SQL writes them."""

import re

_TEXT_OR_TABLE = re.compile(
    r"""(?i)'[^']*'|"[^"]*"|\b((?:FROM|JOIN)\s+)(\d+_\w*[^\W\d]\w*|[\w./-]+\.(?:csv|tsv|xlsx?)\b)"""
)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def with_tables_quoted(sql: str) -> str:
    """A name such as 2024_sales or data/sales.csv needs quotes, and is nothing else without them."""
    return _TEXT_OR_TABLE.sub(lambda found: found[1] + quoted(found[2]) if found[1] else found[0], sql)


def sql_string(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
