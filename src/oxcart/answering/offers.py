"""What a guided model may write for each built-in tool: only what holds, whatever was meant."""

import re
from collections.abc import Sequence

from oxcart.builtin.remembering import memories_in
from oxcart.core.grammar import Grammar, literal, one_of, optional, repeat, separated
from oxcart.core.guidance import Offer, Situation
from oxcart.core.text import sentences_in
from oxcart.files.conversion.exporting import SUFFIXES
from oxcart.files.readers import is_data
from oxcart.models.dialects.json_grammar import comma_list, json_value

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


_FORMULA = Grammar("formula", {"formula": r'([^()\n=#$] | "(" formula ")")*'})
_STEP = Grammar(r"[a-zA-Z_\u4e00-\u9fff] [a-zA-Z0-9_\u4e00-\u9fff]{0,80}") + " = " + _FORMULA
_STEPS = one_of([_STEP, _FORMULA, "\n" + repeat(_STEP + "\n", 1, 20)])
_PHRASE = Grammar(r"[^\n()]{1,100}")
# Lines up to the bracket that closes the call, which alone may start a line with ")".
_LINE = Grammar("line", {"line": r'([^()\n] | "(" line ")")*'})
_PROGRAM = one_of(
    [
        "print(" + _LINE + ")",
        Grammar(r'"\n" [a-zA-Z_#] [^\n]* "\n"+')
        + repeat(Grammar(r'[^\n)] [^\n]* "\n"') + optional("\n"), 0, 40),
    ]
)
_LONGEST_FACT = 300
_Argument = tuple[str, Grammar]
_WORDS_IN_QUOTES = one_of(['"' + Grammar(r'[^"\\\n]{1,80}') + '"'])
_SQL = ("sql", '"' + _START + Grammar(r'([^"\\\n] | "\\" ["n])*') + '"')


def _among(texts: Sequence[str]) -> Grammar:
    return json_value({"enum": texts})


def _file(*suffixes: str) -> _Argument:
    return "output_filename", '"' + Grammar(r'[^"\\\n]{1,80}') + one_of(suffixes) + '"'


def _call(*required: _Argument, optional: Sequence[_Argument] = ()) -> Offer:
    arguments = {name: f"{name}=" + value for name, value in (*required, *optional)}
    return Offer(text=comma_list(arguments, dict(required)))


def offer_of(tool: str, situation: Situation) -> Offer | None:
    evidence = situation.evidence
    read = [each.path for each in situation.sources if not each.memory_id]
    paths = list(dict.fromkeys([*evidence.named, *read]))
    tables = [each for each in paths if is_data(each)]
    is_unread = bool(evidence.named) and not (evidence.looked or situation.results)
    nearby = list(dict.fromkeys([*paths, *evidence.nearby]))
    documents = [each for each in nearby if not is_data(each)]
    folders = list(dict.fromkeys(each.rpartition("/")[0] or "." for each in documents))
    match tool:
        case "table_query" if evidence.missing and not (evidence.named or situation.results):
            return None  # the tables in view are for a file that is to be written, and not the missing one's
        case "summarise" | "compare" | "extract_fields" if not evidence.looked:
            return Offer()
        case "summarise" | "extract_fields" if not documents:
            return None
        case "summarise":
            extras = [("points", Grammar("[1-9] [0-9]?")), ("quick", literal("true")), _file(".docx", ".md")]
            return _call(("path", _among([*documents, *folders])), optional=extras)
        case "compare" if not nearby or len(nearby) + len(evidence.missing) < 2:
            return None
        case "compare":
            # With the missing ones, or the model would compare another file, or write this one.
            names = _among([*nearby, *evidence.missing])
            return _call(("old", names), ("new", names), optional=[_file(".xlsx", ".csv", ".docx", ".md")])
        case "extract_fields":
            patterns = [re.sub(r"[^/]*(?=\.\w+$)", "*", each, count=1) for each in documents]
            files = _among([*folders, *patterns, *documents])
            if "*" in situation.question:
                files = _WORDS_IN_QUOTES
            fields = "[" + separated(_WORDS_IN_QUOTES, ", ", 20) + "]"
            return _call(("files", files), ("fields", fields), _file(".xlsx", ".csv", ".md", ".json"))
        case "save_table" | "draw_chart" | "write_report" if evidence.looked and not evidence.tables:
            return None
        case "save_table":
            return _call(_file(".xlsx", ".csv", ".md", ".json"), _SQL)
        case "draw_chart":
            kind = ("kind", _among(["bar", "line", "scatter", "histogram"]))
            if pictures := [name for name in evidence.missing if name.lower().endswith((".png", ".svg"))]:
                return _call(
                    ("output_filename", _among(pictures)), ("title", _WORDS_IN_QUOTES), _SQL, optional=[kind]
                )
            return _call(("title", _WORDS_IN_QUOTES), _SQL, optional=[kind, _file(".png", ".svg")])
        case "write_report":
            return _call(("title", _WORDS_IN_QUOTES), _SQL, optional=[_file(".docx", ".md")])
        case "table_query" if evidence.looked and not (evidence.tables or situation.results):
            return None  # with no columns in view, any query is a guess
        case "table_query":
            last = situation.results[-1] if situation.results else None
            if last and last.error and last.call.name == tool and evidence.names:
                return Offer(text=select_among(evidence.names, str(last.call.args.get("sql"))))
            return Offer(text=ANY_SELECT)
        case "calculator":
            return Offer(text=_STEPS)
        case "code_executor":
            return Offer(text=_PROGRAM)
        case "local_file_search" | "recall":
            return Offer(text=_PHRASE)
        case "table_analyzer" if evidence.looked or paths:
            return Offer(arguments={"path": {"enum": tables}}, needed=is_unread) if tables else None
        case "file_reader" if is_unread:
            return Offer(arguments={"path": {"enum": paths}}, needed=True)
        case "file_reader" if paths:
            return Offer(arguments={"path": {"enum": paths}, "query": {"type": "string"}})
        case "format_converter" if evidence.named and not situation.results:
            return None  # a file's data is carried by read_and_convert, and not retyped
        case "file_writer" if tables and any(map(is_data, evidence.missing)) and not situation.results:
            return None  # likewise
        case "format_converter":
            return Offer(arguments={"text": {"type": "string"}, "target_format": {"enum": list(SUFFIXES)}})
        case "remember" | "forget" if situation.has_run(tool):
            return None
        case "remember":
            is_short = len(situation.question) <= _LONGEST_FACT
            return Offer(arguments={"text": {"enum": [situation.question]}}) if is_short else None
        case "forget":
            shown = [each for source in memories_in(situation) for each in sentences_in(source.excerpt)]
            return Offer(arguments={"text": {"enum": shown}}) if shown else None
    return Offer()
