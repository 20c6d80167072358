"""Names and values as SQL writes them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from oxcart.core.text import HAN
from oxcart.files.file import fold

_TEXT_OR_TABLE = re.compile(
    r"""(?i)'[^']*'|"[^"]*"|\b((?:FROM|JOIN)\s+)(\d+_\w*[^\W\d]\w*|[\w.*/-]+\.(?:csv|tsv|xlsx?)\b)"""
)


_TEXT_OR_JOINED = re.compile(rf"""'[^']*'|"[^"]*"|\b(SELECT|FROM|JOIN|WHERE|BY|AND)(?=[{HAN}])""")
"""Chinese has no spaces, so a model may write FROM销售."""
_TEXT_OR_NAME = re.compile(r"""'[^']*'|"[^"]*"|\b[^\W\d]\w*\b(?!\()""")


def key_of(name: str) -> str:
    """What the spellings of a table's name share, such as "Q1 sales" and q1_sales."""
    return re.sub(r"[\W_]+", "_", fold(name)).strip("_") or fold(name)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def with_tables_quoted(sql: str) -> str:
    """A name such as 2024_sales or data/sales.csv needs quotes, and is nothing else without them."""
    sql = _TEXT_OR_JOINED.sub(lambda found: f"{found[1]} " if found[1] else found[0], sql)
    return _TEXT_OR_TABLE.sub(lambda found: found[1] + quoted(found[2]) if found[1] else found[0], sql)


def plain_names(columns: Iterable[str]) -> dict[str, str]:
    """Shell_weight for "Shell weight". A small model would rather use a wrong column than quotes."""
    plain = {name: "_".join(re.findall(r"\w+", name)) for name in columns}
    uses = Counter(each.lower() for each in plain.values())
    return {
        name: each
        for name, each in plain.items()
        if each != name and "_" in each and each.isidentifier() and uses[each.lower()] == 1
    }


def with_real_names(sql: str, plain: Mapping[str, str]) -> str:
    real = {each.lower(): quoted(name) for name, each in plain.items()}
    return _TEXT_OR_NAME.sub(lambda found: real.get(found[0].lower(), found[0]), sql)


def sql_string(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
