"""The call that a plain request asks for, by rule: its tool, and then its arguments."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from oxcart.core.coercion import coerced
from oxcart.core.messages import ToolCall, ToolSpec
from oxcart.core.text import HAN, mentions
from oxcart.models.engines.mock.intents import (
    BREAK,
    CALCULATE,
    CODE,
    CONVERT,
    FENCED,
    Intent,
    expression_in,
    fields_in,
    masked,
    readings,
    without_paths,
)

_TABLE = re.compile(r"(?i)\.(?:csv|tsv|xlsx?|xlsm|ods|parquet)$")
_SEARCH = re.compile(
    r"(?i)\b(?:search|grep|which (?:file|doc)|find (?:\w+ )?(?:file|doc))|搜|检索|哪.文[件档]"
)
_FIND = re.compile(r"(?i)\b(?:find|look(?:ing)? (?:for|up))|找|查询")
_ANALYSE = re.compile(
    r"(?i)\b(?:analy[sz]|statistics|stats\b|describe|rows\b|columns\b|average|mean\b)|分析|统计|[几少][行列]|平均"
)
_AS_A_TABLE = re.compile(r"(?i)\b(?:table|summar|preview)|表格|总结|预览")
_READ = re.compile(r"(?i)\b(?:read|open|show|print|display|cat)\b|读|打开|查看|看[一看下]|内容")
_WRITE = re.compile(r"(?i)\b(?:write|save)\b|写入|写到|保存")
_RUN = re.compile(r"(?i)\b(?:run|execute|python)\b|运行|执行|代码")
_WORD = re.compile(rf"(?=([{HAN}]{{2}}))|\b([a-z]{{4}})[a-z]*")
_COMMON = set("with from that this what plea give retu tell your 一个 一下 帮我".split())
_JOBS = ("compare", "draw_chart", "extract_fields", "save_table", "summarise", "write_report")
"""They need a model, or at least a model's choice of arguments."""
_BUILT_IN = (
    "calculator code_executor file_reader file_writer format_converter local_file_search read_and_convert"
    " read_result recall remember search_and_analyze table_analyzer table_query"
).split()


def call_for(request: str, tools: Sequence[ToolSpec], earlier: Sequence[str] = ()) -> ToolCall | None:
    """A tool that is named outright is called even without its arguments, so that it says what it lacks."""
    tools = [tool for tool in tools if tool.name not in _JOBS]
    named, request = _tool_named(request, tools)
    fields, rest = _fields(request, [named] if named else tools)
    intents = [Intent(wording, body, fields, earlier) for wording, body in readings(rest)]
    for intent in intents:
        for tool in [named] if named else _candidates(intent, tools):
            arguments = _arguments_for(tool, intent, guesses=tool.name not in _BUILT_IN)
            if arguments.keys() >= set(tool.required):
                return ToolCall(tool.name, arguments)
    return ToolCall(named.name, _arguments_for(named, intents[0])) if named else None


def _tool_named(request: str, tools: Sequence[ToolSpec]) -> tuple[ToolSpec | None, str]:
    """The tool that the request names, and the request without that name.

    A name inside a text that is to be converted or searched for does not count.
    """
    searched = masked(request)
    head = BREAK.split(searched)[0]
    if CONVERT.search(head) or _SEARCH.search(head):
        searched = head
    by_name = {tool.name.lower(): tool for tool in tools}
    names = "|".join(map(re.escape, by_name)) or "(?!)"
    found = re.search(
        rf"(?i)(?:(?:tool|工具)[ \t]*[:：][ \t]*)?(?<![A-Za-z0-9_/])({names})(?![A-Za-z0-9_/]|\.[a-z])",
        searched,
    )
    if not found:
        return None, request
    return by_name[found[1].lower()], f"{request[: found.start()]}  {request[found.end() :]}"


def _fields(request: str, tools: Sequence[ToolSpec]) -> tuple[dict[str, str], str]:
    """The request's fields, and the rest of it.

    Code, or lines that are to be converted, may look like fields. Then only those about the output are read.
    """
    fields, rest = fields_in(request, {name for tool in tools for name in tool.properties})
    if len(tools) == 1 or not (CONVERT.search(without_paths(rest)) or CODE.search(request)):
        return fields, rest
    if CODE.search(request) or re.search(r"(?s)[\n:：].*\w.*[\n:：].*\w|\n.*\w", masked(rest.strip())[:500]):
        return fields_in(request, ("target_format", "output_filename"))
    return fields, rest


def _candidates(intent: Intent, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    """The likeliest first."""
    by_name = {tool.name: tool for tool in tools}
    built_in = [by_name[name] for name in _meant(intent) if name in by_name]
    others = [tool for tool in tools if tool.name not in _BUILT_IN and _likeness(tool, intent)]
    others.sort(key=lambda tool: -_likeness(tool, intent))
    is_close = bool(others) and _likeness(others[0], intent) > 1
    by_fields = [tool for tool in tools if tool.required and intent.fields.keys() >= set(tool.required)]
    return [*others, *built_in, *by_fields] if is_close else [*built_in, *others, *by_fields]


def _meant(intent: Intent) -> Iterator[str]:
    """The names of the built-in tools that the request may mean, the likeliest first."""
    words = intent.instruction
    is_table = bool(intent.path and _TABLE.search(intent.path))
    if CONVERT.search(words) and intent.target_format:
        yield "read_and_convert" if intent.path else "format_converter"
    if intent.sql:
        yield "table_query"
    if intent.code and (_RUN.search(words) or not _SEARCH.search(words)):
        yield "code_executor"
    if _WRITE.search(words):
        yield "file_writer"
    if _SEARCH.search(words) or (_FIND.search(words) and not (intent.paths or intent.expression)):
        if _ANALYSE.search(words):
            yield "search_and_analyze"
        yield "local_file_search"
    if intent.paths or not intent.expression:
        is_analysis = _ANALYSE.search(words) or _AS_A_TABLE.search(words) or not _READ.search(words)
        if is_table and is_analysis:
            yield "table_analyzer"
        if intent.paths or _READ.search(words):
            yield "file_reader"
            if is_table:
                yield "table_analyzer"
    if intent.expression or CALCULATE.search(words):
        yield "calculator"
    if _ANALYSE.search(words):
        yield "search_and_analyze"


def _likeness(tool: ToolSpec, intent: Intent) -> int:
    """How many words, by their beginnings, a request shares with a tool's name and description."""
    name = tool.name.replace("_", " ")
    shared = _words_in(f"{name} {tool.description}") & _words_in(intent.instruction)
    return len(shared) + (1 if mentions(intent.instruction, name) else 0)


def _words_in(text: str) -> set[str]:
    return {chinese or english for chinese, english in _WORD.findall(text.lower())} - _COMMON


_NEVER_GUESSED = ("path", "target_format", "sql")
_NUMBER = re.compile(r"(?<![A-Za-z\d.])-?\d+(?:\.\d+)?")
_FOLDER = re.compile(
    r"(?i)(?<![A-Za-z0-9_./-])(?!(?:the|a|this|that|my|local|current|data|same|any)\b(?!/))"
    r"([A-Za-z0-9_./-]+?)(?:/? ?(?:folder\b|directory\b|(?:目录|文件夹)[下中里内]?)|/(?![\w.]))"
)
_TOP = re.compile(
    r"(?i)(?:\b(?:return (?:the )?)?top[ -]|(?:返回)?前 ?)(\d+) ?(?:results?|hits|[个条](?:结果)?)?"
)
_SEARCH_WORDS = re.compile(
    r"(?i)(?<![\w-])(?:please|can|could|you|me|use|using|with|search|find|look|grep|for|up|in|under|the|an?|all"
    r"|my|local|files?|documents?|docs|tables?|about|on|that|which|mentions?|contains?|containing|keywords?"
    r"|related|and|then|it|to|analy[sz]e)(?![\w-])|请|帮我|帮忙|使用|调用(?=\s\s)|(?<=\s\s)工具|搜索?|查?找|检索|查询"
    r"|一下|在?本地|有?关于|有关|相关|包含|提到了?|哪[些个]|的(?:内容)?|关键[词字]|文[件档][里中]?[和与]?|资料|表格"
    r"|并且?|然后|分析|^[用在]|[,?!:，。？！：]|\.(?!\w)"
)


def _arguments_for(tool: ToolSpec, intent: Intent, *, guesses: bool = True) -> dict[str, Any]:
    """With `guesses`, a required parameter of an unknown name gets the next number or quote."""
    given: dict[str, Any] = {}
    numbers, quotes = iter(_NUMBER.findall(intent.whole)), iter(intent.quotes)
    for name, schema in tool.properties.items():
        value = _from_field(name, schema, intent) or _known(name, intent, writes="content" in tool.properties)
        if value is None and guesses and name in tool.required and name not in _NEVER_GUESSED:
            value = _guessed(schema, intent, numbers, quotes) or intent.body or None
        if value is not None:
            given[name] = value
    return dict(coerced(given, tool.parameters))


def _from_field(name: str, schema: Mapping[str, Any], intent: Intent) -> Any:
    value = intent.fields.get(name)
    if value is None or (name == "target_format" and intent.target_format):
        return None
    if name == "path":
        return intent.paths[0]
    kinds = {each.get("type") for each in schema.get("anyOf", [schema]) if isinstance(each.get("type"), str)}
    if "array" in kinds and not value.startswith("["):
        return re.split(r"\s*[,，、]\s*", value)
    number = _NUMBER.match(value)
    return number[0] if number and kinds & {"integer", "number"} else value


def _guessed(schema: Mapping[str, Any], intent: Intent, numbers: Iterator[str], quotes: Iterator[str]) -> Any:
    if schema.get("type") in ("integer", "number"):
        return next(numbers, None)
    if schema.get("type") == "array":
        return list(quotes) or list(numbers)
    choices = (each for each in schema.get("enum", ()) if mentions(intent.whole, str(each)))
    return next(choices, None) or next(quotes, None)


def _known(parameter: str, intent: Intent, *, writes: bool) -> str | None:
    """For the names that the built-in tools use."""
    match parameter:
        case "path" | "file" | "file_path" | "filename":
            return (intent.new_file or intent.path) if writes else intent.path
        case "output_filename":
            return intent.new_file
        case "target_format":
            return intent.target_format
        case "expression":
            return intent.expression or expression_in(intent.body, is_asked_for=True)
        case "code":
            return intent.code or intent.handed_over
        case "sql":
            return intent.sql
        case "text" | "content":
            fenced = FENCED.search(intent.body)
            return fenced[1] if fenced else intent.handed_over
        case "root_dir" | "top_k":
            found = (_FOLDER if parameter == "root_dir" else _TOP).search(intent.instruction)
            return found and found[1]
        case "query" if intent.phrase or not intent.paths:
            asked = _TOP.sub(" ", _FOLDER.sub(" ", intent.instruction))
            words = (_SEARCH_WORDS.sub(" ", each.strip()).split() for each in (intent.body, asked))
            return intent.phrase or " ".join(next(filter(None, words), ())) or None
    return None
