"""The SELECT statements that make sense for these tables and this question.

The tables' own names and values are in the grammar, so a small model cannot misspell one, and it can filter
only by what the question mentions.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from oxcart.core.grammar import Grammar, one_of, optional, repeat, separated
from oxcart.core.text import mentions
from oxcart.files.tables.kinds import Column, Shape, sql_string

_FIGURE = re.compile(r"(?<![\w.-])\d{1,3}(?:,\d{3})+(?:\.\d+)?|(?<![A-Za-z0-9_.-])\d+(?:\.\d+)?", re.ASCII)
_DAY = Grammar('''"'" [12] [0-9]{3} "-" [01] [0-9] "-" [0-3] [0-9] "'"''')
_MONTH = re.compile(
    r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]*(?:ary|ber)|ch|il|e|y|ust)?\b|月|\bQ[1-4]\b|quarter|季度"
)
_ARITHMETIC = re.compile(r"(?i)\b(?:times|multipl|divid|minus|plus|per\b|ratio|difference)|[×*乘除减加差]")
_COMPARISON = one_of([" > ", " >= ", " < ", " <= ", " = "])


def select_grammar(shapes: Sequence[Shape], question: str) -> Grammar:
    for shape in shapes:  # a figure in a file's name is no filter
        question = question.replace(shape.table.file.name.rpartition("/")[2], " ")
    sources = [(shape.sql, shape.columns) for shape in shapes] + list(_joins(shapes))
    # Every value that the question mentions must be within reach, which may take a join.
    most = max(_mentions(columns) for _, columns in sources)
    return one_of(
        _select(source, columns, question) for source, columns in sources if _mentions(columns) == most
    )


def _mentions(columns: Sequence[Column]) -> int:
    return len({value for column in columns for value in column.mentioned})


def _joins(shapes: Sequence[Shape]) -> Iterator[tuple[str, tuple[Column, ...]]]:
    for left, right in combinations(shapes, 2):
        right_kinds = {column.name.lower(): column.kind for column in right.columns}
        shared = [column for column in left.columns if column.name.lower() in right_kinds]
        if len(shared) == len(left.columns) == len(right.columns):
            continue  # two parts of one table
        shared_names = {column.name.lower() for column in shared}
        own = tuple(
            column for column in (*left.columns, *right.columns) if column.name.lower() not in shared_names
        )
        for key in shared:
            if key.kind == right_kinds[key.name.lower()]:
                yield f"{left.sql} JOIN {right.sql} USING ({key.sql})", (key, *own)


def _select(source: str, columns: Sequence[Column], question: str) -> Grammar:
    column = one_of(each.sql for each in columns)
    value = column
    aggregates: list[Grammar | str] = [
        "count(*)",
        "count(DISTINCT " + column + ")",
        one_of(["min(", "max("]) + column + ")",
    ]
    if numeric := [each.sql for each in columns if each.kind == "number"]:
        amount = one_of(numeric)
        # A question about one column has no use for a product, which a small model is quick to add.
        if sum(
            mentions(question, each.name) for each in columns if each.kind == "number"
        ) != 1 or _ARITHMETIC.search(question):
            amount += optional(one_of([" * ", " / ", " - ", " + "]) + one_of(numeric))
        value = one_of([column, amount])
        aggregates.append(one_of(["sum(", "avg(", "min(", "max(", "median("]) + amount + ")")
    aggregate = one_of(aggregates)
    origin = f" FROM {source}" + _where(columns, question)
    limit = optional(" DESC") + optional(" LIMIT " + Grammar("[1-9] [0-9]?"))
    keys = [each.sql for each in columns] + [f"month({each.sql})" for each in columns if each.kind == "date"]
    return "SELECT " + one_of(
        [
            separated(aggregate, ", ", 3) + origin,
            separated(value, ", ", 4) + origin + optional(" ORDER BY " + value + limit),
            *(
                f"{key}, "
                + aggregate
                + one_of([origin])
                + f" GROUP BY {key}"
                + optional(" ORDER BY " + aggregate + limit)
                for key in keys
            ),
        ]
    )


def _where(columns: Sequence[Column], question: str) -> Grammar:
    """One filter for each value that the question mentions, then any that its figures allow."""
    required = []
    for values in dict.fromkeys(column.mentioned for column in columns if column.mentioned):
        question = re.sub("|".join(map(re.escape, values)), " ", question, flags=re.IGNORECASE)
        required.append(one_of(_equals(column, values) for column in columns if column.mentioned == values))
    possible = list(_possible_filters(columns, question, has_required=bool(required)))
    more = repeat(" AND " + one_of(possible), 0, 2) if possible else Grammar('""')
    if not required:
        return optional(" WHERE " + one_of(possible) + more) if possible else more
    clause = " WHERE " + required[0]
    for condition in required[1:]:
        clause += " AND " + condition
    return clause + more


def _equals(column: Column, values: Sequence[str]) -> Grammar:
    strings = [sql_string(value) for value in values]
    choices: list[Grammar | str] = [one_of([" = ", " <> "]) + one_of(strings)]
    if len(strings) > 1:
        choices.append(f" IN ({', '.join(strings)})")
    return column.sql + one_of(choices)


def _possible_filters(columns: Sequence[Column], question: str, *, has_required: bool) -> Iterator[Grammar]:
    figures = [figure.replace(",", "") for figure in _FIGURE.findall(question)]
    years = [figure for figure in figures if re.fullmatch(r"(?:19|20)\d\d", figure)]
    for column in columns:
        if column.kind == "number" and figures:
            yield column.sql + _COMPARISON + one_of(figures)
        elif column.kind == "date":
            if years:
                yield f"year({column.sql})" + _COMPARISON + one_of(years)
                yield column.sql + _COMPARISON + _DAY
            if _MONTH.search(question):
                yield f"month({column.sql})" + _COMPARISON + one_of(map(str, range(1, 13)))
        elif column.categories and not has_required and _is_other_script(column, question):
            yield f"{column.sql} = " + one_of(map(sql_string, column.categories))


def _is_other_script(column: Column, question: str) -> bool:
    """A Chinese question cannot mention an English value, nor the reverse."""
    return "".join(column.categories).isascii() != question.isascii()
