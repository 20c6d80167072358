"""A tool's arguments, from what a plain request holds: fields, paths, quotes, sums and numbers."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from oxcart.core.coercion import coerced
from oxcart.core.specs import ToolSpec
from oxcart.core.text import mentions
from oxcart.models.engines.mock.intents import FENCED, Intent, expression_in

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


def arguments_for(tool: ToolSpec, intent: Intent, *, guesses: bool = True) -> dict[str, Any]:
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
