"""Which tool a plain request asks for, by rule."""

import re
from collections.abc import Iterator, Sequence

from oxcart.core.messages import ToolCall
from oxcart.core.specs import ToolSpec
from oxcart.core.text import HAN, mentions
from oxcart.engines.mock.arguments import Wish
from oxcart.engines.mock.sums import expression_in

_TABLE = re.compile(r"(?i)\.(?:csv|tsv|xlsx?|xlsm|ods|parquet)$")
_CONVERT = re.compile(
    r"(?i)\b(?:convert|turn|export|save|transform|(?:re)?format)|转|导出|[存改变理][成为]|格式"
)
_SEARCH = re.compile(
    r"(?i)\b(?:search|find|look(?:ing)? (?:for|up)|grep|which (?:file|doc))|搜|找|检索|查询|哪.文[件档]"
)
_ANALYSE = re.compile(
    r"(?i)\b(?:analy[sz]|statistics|stats\b|describe|rows\b|columns\b|average|mean\b)|分析|统计|[几少][行列]|平均"
)
_READ = re.compile(r"(?i)\b(?:read|open|show|print|display|cat)\b|读|打开|查看|看[一看下]|内容")
_WRITE = re.compile(r"(?i)\b(?:write|save)\b|写入|写到|保存")
_CALCULATE = re.compile(r"(?i)\b(?:calculate|compute|evaluate|work out)\b|算")
_RUN = re.compile(r"(?i)\b(?:run|execute|python)\b|运行|执行|代码")
_WORD = re.compile(rf"(?=([{HAN}]{{2}}))|\b([a-z]{{4}})[a-z]*")
_COMMON = {
    "with",
    "from",
    "that",
    "this",
    "what",
    "plea",
    "give",
    "retu",
    "tell",
    "your",
    "一个",
    "一下",
    "帮我",
}
_BUILT_IN = (
    "calculator code_executor file_reader file_writer format_converter local_file_search read_and_convert"
    " read_result recall remember search_and_analyze table_analyzer table_query"
).split()


def call_for(request: str, tools: Sequence[ToolSpec], earlier: Sequence[str] = ()) -> ToolCall | None:
    """A tool that is named outright is called even without its arguments, so that it says what it lacks."""
    wish = Wish(request, earlier, [tool.name for tool in tools])
    by_name = {tool.name: tool for tool in tools}
    if named := wish.tool_named:
        return ToolCall(named, wish.arguments_for(by_name[named]))
    built_in = [by_name[name] for name in _meant(wish) if name in by_name]
    others = [tool for tool in tools if tool.name not in _BUILT_IN and _likeness(tool, wish)]
    others.sort(key=lambda tool: -_likeness(tool, wish))
    is_close = bool(others) and _likeness(others[0], wish) > 1
    for tool in [*others, *built_in] if is_close else [*built_in, *others]:
        arguments = wish.arguments_for(tool)
        if arguments.keys() >= set(tool.required):
            return ToolCall(tool.name, arguments)
    return None


def _meant(wish: Wish) -> Iterator[str]:
    """The likeliest first."""
    words = wish.instruction
    is_table = bool(wish.path and _TABLE.search(wish.path))
    if wish.sql:
        yield "table_query"
    if wish.code and (_RUN.search(words) or not wish.target_format):
        yield "code_executor"
    if _CONVERT.search(words) and wish.target_format:
        yield "read_and_convert" if wish.path else "format_converter"
    if _WRITE.search(words):
        yield "file_writer"
    if _SEARCH.search(words) and not (wish.paths or expression_in(words)):
        yield from ["search_and_analyze"] * bool(_ANALYSE.search(words))
        yield "local_file_search"
    if wish.paths or not wish.is_a_sum:
        yield from ["table_analyzer"] * (is_table and bool(_ANALYSE.search(words) or not _READ.search(words)))
        if wish.paths or _READ.search(words):
            yield from ["file_reader", *["table_analyzer"] * is_table]
    if wish.is_a_sum or _CALCULATE.search(words):
        yield "calculator"
    if _ANALYSE.search(words):
        yield "search_and_analyze"


def _likeness(tool: ToolSpec, wish: Wish) -> int:
    """How many words, by their beginnings, a request shares with a tool's name and description."""
    name = tool.name.replace("_", " ")
    shared = _words_in(f"{name} {tool.description}") & _words_in(wish.instruction)
    return len(shared) + mentions(wish.instruction, name)


def _words_in(text: str) -> set[str]:
    return {chinese or english for chinese, english in _WORD.findall(text.lower())} - _COMMON
