"""What a guided model may write as a query."""

import re
from collections.abc import Sequence

from oxcart.core.grammar import Grammar, one_of

_START = one_of(["SELECT ", "WITH "])
_TEXT = """ "'" [^']* "'" """
_WORDS = """
    select distinct from where group by having order limit offset with as on using join left right inner full
    outer cross and or not in is null like ilike between case when then else end asc desc nulls first last
    union intersect except all any exists over partition filter qualify true false interval rowid
    cast try_cast int integer double date varchar text year month day hour minute week quarter
    count sum avg min max median mode stddev stddev_pop variance corr quantile_cont skewness kurtosis
    arg_max arg_min string_agg row_number rank dense_rank lag lead abs round floor ceil sqrt ln power
    coalesce nullif greatest least length lower upper trim replace substr split_part contains regexp_extract
    regexp_matches extract strftime strptime date_diff date_trunc
""".split()

ANY_SELECT = _START + Grammar("sql", {"sql": rf"""([^()'"`;] | {_TEXT} | "\"" [^"]+ "\"" | "(" sql ")")*"""})
"""Any query whose brackets and quotes are closed."""


def select_among(names: Sequence[str], failed: str) -> Grammar:
    """For another try: only common SQL, these tables and columns, and the aliases of the failed query.

    A small model copies its failed query, and the wrong name with it, unless it cannot.
    """
    aliases = re.findall(r"(?i)\bAS +(\w+)|(\w+) +AS *\(", failed)
    in_quotes = (f'"{name}"' for name in names if not name.startswith('"'))
    spelled = [*_WORDS, *map(str.upper, _WORDS), *names, *in_quotes, *map("".join, aliases)]
    word = one_of([*spelled, Grammar("[a-zA-Z] [a-z0-9]?"), Grammar("[0-9]+")])
    between = rf"""[-+*/%<>=!|:,. \n] | {_TEXT} | "(" real-sql ")" """
    body = f"{word.expression}? (({between}) {word.expression}?)*"
    return _START + Grammar("real-sql", {**word.rules, "real-sql": body})
