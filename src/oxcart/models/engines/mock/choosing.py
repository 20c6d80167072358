"""Which tool a plain request asks for, by rule."""

import re
from collections.abc import Iterator, Sequence

from oxcart.core.messages import ToolCall
from oxcart.core.specs import ToolSpec
from oxcart.core.text import HAN, mentions
from oxcart.models.engines.mock.arguments import arguments_for
from oxcart.models.engines.mock.intents import (
    BREAK,
    CALCULATE,
    CODE,
    CONVERT,
    Intent,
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
            arguments = arguments_for(tool, intent, guesses=tool.name not in _BUILT_IN)
            if arguments.keys() >= set(tool.required):
                return ToolCall(tool.name, arguments)
    return ToolCall(named.name, arguments_for(named, intents[0])) if named else None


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
