"""The SELECT statements that make sense for these tables and this question.

The tables' own names and values are in the grammar, so a small model cannot misspell one, and it can filter
only by what the question mentions.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from oxcart.core.grammar import Grammar, literal, one_of, optional, repeat, separated
from oxcart.files.mentions import without_names
from oxcart.files.tables.kinds import Column, Shape
from oxcart.files.tables.quoting import sql_string
from oxcart.files.tables.values import BLANK
from oxcart.search.terms import terms
from oxcart.skills import cues

_FIGURE = re.compile(r"(?<![\w.-])\d{1,3}(?:,\d{3})+(?:\.\d+)?|(?<![A-Za-z0-9_.-])\d+(?:\.\d+)?", re.ASCII)
_DAY = Grammar('''"'" [12] [0-9]{3} "-" [01] [0-9] "-" [0-3] [0-9] "'"''')
_QUARTER = re.compile(r"(?i)\bQ[1-4]\b|quarter|季度|半年|half")
_A_SPAN = re.compile(r"(?i)\b(?:before|after|since|until|between|through)\b|[以之][前后来]|[到至]")
_IDENTIFIER = re.compile(
    r"(?:(?i:(?:^|[ _])(?:id|no|nr|num|number|code|ref)\.?)|[a-z]I[dD]|[编代单]号|[编代]码)$"
)
_SUM_OF_MONEY = re.compile("[额款费]|总价|收入|支出|成本")
_NON_LATIN_LETTER = re.compile(r"[^\W\d\x00-\u02ff\u1e00-\u1eff]")
_COMPARISON = one_of([" > ", " >= ", " < ", " <= ", " = "])


def select_grammar(shapes: Sequence[Shape], question: str) -> Grammar:
    question = without_names(cues.without_rounding(question), (shape.table.file.name for shape in shapes))
    sources = [(shape.sql, shape.columns) for shape in shapes] + list(_joins(shapes))
    # Every value that the question mentions must be within reach, and what it adds up. That may take a join.
    reach = [_reach(columns, question) for _, columns in sources]
    return one_of(
        _select(source, columns, question)
        for (source, columns), its_reach in zip(sources, reach, strict=True)
        if its_reach == max(reach)
    )


def _reach(columns: Sequence[Column], question: str) -> tuple[int, bool]:
    values = {value for column in columns for value in column.mentioned}
    return len(values), bool(_subjects(columns, question))


def _subjects(columns: Sequence[Column], question: str) -> list[Column]:
    numeric = (each for each in columns if each.kind == "number")
    return [each for each in numeric if cues.is_subject_of_a_statistic(as_said(each), question)]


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
    named = named_in(question, columns)
    column, amount = one_of(each.sql for each in columns), _amount(columns, named, question)
    aggregate = _aggregate(column, amount, question, is_counted=_holds_a_count(named, question))
    value = one_of([column, amount]) if amount else column
    origin = one_of([f" FROM {source}" + _where(columns, question)])
    most, least = cues.MOST.search(question), cues.LEAST.search(question)
    direction = optional(" DESC")
    if bool(most) != bool(least):  # the question says which way
        direction = literal(" DESC" if most else "")
    limit = direction + optional(" LIMIT " + Grammar("[1-9] [0-9]?"))
    asks_for_a_name = (most or least) and cues.WHICH.search(question)
    selects = [] if asks_for_a_name else [separated(aggregate, ", ", 3) + origin]
    is_one_figure = cues.asks_for_a_statistic(question) and not (most or least or cues.WHICH.search(question))
    identifiers = _identifiers_asked_for(columns, question) if asks_for_a_name else []
    wants_a_total = cues.TOTAL.search(question) and not any(cues.TOTAL.search(each.name) for each in named)
    if not is_one_figure and (most or least or not wants_a_total):
        ranked = " ORDER BY " + (amount or value) + limit
        first = one_of(identifiers) if identifiers else value
        rows = first + repeat(", " + value, 0, 3) + origin
        selects.append(
            rows + (one_of([ranked, " ORDER BY " + column + limit]) if most or least else optional(ranked))
        )
    keys = [each.sql for each in columns if each.kind != "number" or each in named]
    keys += [f"month({each.sql})" for each in columns if each.kind == "date"]
    if not is_one_figure:
        order = " ORDER BY " + aggregate + limit
        for key in identifiers or keys:
            grouped = f"{key}, " + aggregate + origin + f" GROUP BY {key}"
            selects.append(grouped + (order if most or least else optional(order)))
    return "SELECT " + one_of(selects)


def named_in(question: str, columns: Sequence[Column]) -> list[Column]:
    """By the stems of their names, or of the part before a unit."""
    said = set(terms(question))
    return [
        column
        for column in columns
        if column.name in question
        or ((own := set(terms(re.split(r"[(（\[]", column.name)[0]))) and own <= said)
    ]


def as_said(column: Column) -> str:
    """A pattern for its name in running text, singular or plural."""
    return r"[ _-]".join(re.escape(word.removesuffix("s")) + "s?" for word in re.split("[ _]", column.name))


def _first_word(column: Column) -> str:
    return re.split(r"[ _(]", column.name)[0] or column.name


def _holds_a_count(named: Sequence[Column], question: str) -> bool:
    """With a column of crates, "how many crates" is their sum and not the number of rows."""
    names = "|".join(as_said(each) for each in named if each.kind == "number")
    counted = rf"(?i)\b(?:(?:how many|(?:number|count) of|most|fewest) (?:{names})|(?:{names}) count)\b"
    return bool(names and re.search(counted, question))


def _identifiers_asked_for(columns: Sequence[Column], question: str) -> list[str]:
    """Asked for a member's number, a small model gives the member's name."""
    if not cues.IDENTIFIER.search(question):
        return []
    return [each.sql for each in columns if _IDENTIFIER.search(each.name)]


def _amount(columns: Sequence[Column], named: Sequence[Column], question: str) -> Grammar | None:
    """A number to add up. A small model is quick to take the wrong column, or a product of two."""
    numeric = [each for each in columns if each.kind == "number"]
    asked = [each for each in numeric if each in named]
    subject = _subjects(asked, question)
    # In "the mean crate weight", a column of crates only says whose weight.
    modifiers = "|".join(map(as_said, asked))
    for each in numeric:
        after_a_modifier = rf"(?i)\b(?:{modifiers}) {re.escape(_first_word(each))}\b"
        if asked and each not in asked and re.search(after_a_modifier, question):
            asked = subject = [each]
    if not asked and cues.MONEY_IN_CHINESE.search(question):
        numeric = [each for each in numeric if _SUM_OF_MONEY.search(each.name)] or numeric
    for each in asked:  # the "per" of km_per_hour asks for no division
        question = re.sub(as_said(each), " ", question, flags=re.IGNORECASE)
    is_filter = cues.WHICH.search(question) or _FIGURE.search(question)
    if len(asked) == 1 and not (is_filter and len(numeric) > 1):
        subject = asked
    is_computed = cues.ARITHMETIC.search(question)
    if len(subject) == 1 and not is_computed:
        return literal(subject[0].sql)
    if not numeric:
        return None
    amount = one_of(each.sql for each in numeric)
    is_plain = len(asked) == 1 and not is_computed
    return amount if is_plain else amount + optional(one_of([" * ", " / ", " - ", " + "]) + amount)


def _aggregate(column: Grammar, amount: Grammar | None, question: str, *, is_counted: bool) -> Grammar:
    counts: list[Grammar | str] = ["count(*)", "count(DISTINCT " + column + ")"]
    extremes = one_of(["min(", "max("]) + column + ")"
    if amount is None:
        return one_of([*counts, extremes])
    asked = [name for name, cue in (("avg(", cues.AVERAGE), ("median(", cues.MEDIAN)) if cue.search(question)]
    if asked and not cues.TOTAL.search(question):
        return one_of(asked) + amount + ")"
    is_extreme = cues.MOST.search(question) or cues.LEAST.search(question)
    functions = ["sum(", *asked]
    if is_extreme and not cues.TOTAL.search(question):
        functions += ["min(", "max("]
    if not cues.asks_for_a_statistic(question):
        functions += ["avg(", "min(", "max("]
    may_count = not is_counted and (cues.HOW_MANY.search(question) or not cues.TOTAL.search(question))
    return one_of(
        [
            one_of(functions) + amount + ")",
            *(counts if may_count else []),
            *([extremes] if is_extreme else []),
        ]
    )


def _where(columns: Sequence[Column], question: str) -> Grammar:
    """One filter for each value that the question mentions, then any that its figures allow."""
    required = [_has_flag(column) for column in columns if column.is_a_flag and column.mentioned]
    others = [column for column in columns if not column.is_a_flag]
    for values in dict.fromkeys(column.mentioned for column in others if column.mentioned):
        question = re.sub(rf"(?i)(?<![a-z])(?:{'|'.join(map(re.escape, values))})(?![a-z])", " ", question)
        required.append(one_of(_equals(column, values) for column in others if column.mentioned == values))
    dates = [column for column in columns if column.kind == "date"]
    if dates and (period := _period(question)):
        required.append(one_of(period.format(column.sql) for column in dates))
        question = cues.QUARTER.sub(" ", re.sub(r"\d+ ?月", " ", question))
    possible = list(_possible_filters(columns, question, has_required=bool(required)))
    more = repeat(" AND " + one_of(possible), 0, 2) if possible else Grammar('""')
    numeric = [column.sql for column in columns if column.kind == "number"]
    if numeric and (bounds := cues.bounds_in(question)):
        required += [one_of(numeric) + f" {sign} {figure}" for sign, figure in bounds]
        more = more if len(_FIGURE.findall(question)) > len(bounds) else Grammar('""')
    if not required:
        return optional(" WHERE " + one_of(possible) + more) if possible else more
    clause = " WHERE " + required[0]
    for condition in required[1:]:
        clause += " AND " + condition
    return clause + more


def _period(question: str) -> str | None:
    """The filter for the one month or quarter that it names, with a place for the column."""
    named = [
        *(("month", cues.MONTH, number) for number in cues.months_in(question)),
        *(("quarter", cues.QUARTER, number) for number in cues.quarters_in(question)),
    ]
    if len(named) != 1 or cues.dates_in(question) or _A_SPAN.search(question):
        return None
    function, cue, number = named[0]
    return f"{function}({{}}) {'<>' if cues.is_left_out(cue, question) else '='} {number}"


def _has_flag(column: Column) -> Grammar:
    """A "not" has gone into the choice between yes and no already."""
    if column.mentioned == (BLANK,):
        return literal(f"{column.sql} IS NULL")
    strings = ", ".join(map(sql_string, column.mentioned))
    return literal(f"{column.sql} IN ({strings})" if column.mentioned[1:] else f"{column.sql} = {strings}")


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
            if _QUARTER.search(question) or len(cues.months_in(question)) > 1 or _A_SPAN.search(question):
                yield f"month({column.sql})" + _COMPARISON + one_of(map(str, range(1, 13)))
        elif column.categories and not has_required and _is_other_script(column, question):
            yield f"{column.sql} = " + one_of(map(sql_string, column.categories))


def _is_other_script(column: Column, question: str) -> bool:
    """A Chinese question cannot mention an English value, nor the reverse."""
    wording = column.name if column.is_a_flag else "".join(column.categories)
    return bool(_NON_LATIN_LETTER.search(wording)) != bool(_NON_LATIN_LETTER.search(question))
