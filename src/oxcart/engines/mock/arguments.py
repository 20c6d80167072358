"""What a plain request holds that can be a tool's argument: paths, quotes, sums and `key: value` lines."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from oxcart.core.coercion import coerced
from oxcart.core.specs import ToolSpec
from oxcart.core.text import HAN, QUOTED, mentions, quoted_in
from oxcart.engines.mock.sums import expression_in

_SUFFIX = r"\.(?:txt|md|[ct]sv|xls[xm]?|ods|parquet|jsonl?|ya?ml|toml|pdf|docx|html?|xml|log|ini|rst|py)"
_PATH = re.compile(rf"(?i)(?<![\w./\\-])[\w./\\-]{{1,240}}?{_SUFFIX}(?![A-Za-z0-9_/]|\.[A-Za-z])")
_AFTER_SUFFIX = re.compile(rf"(?i)({_SUFFIX})(?=[{HAN}])")
_LEAD_IN = re.compile(
    rf"^[{HAN}]*(?:读取|阅读|打开|查看|看看|一下|分析|统计|总结|[存名换转出写][为成到入]|[把将读])"
    rf"(?:文件|表格)?(?=[^./])|^[{HAN}]+(?=[A-Za-z]{{3}}|\.+/)"
)
_NEW_FILE = re.compile(r"(?i)(?:\b(?:as|to|into|called|named)|[为成到入])\s*(?:file\s*|文件\s*)?[\"“'`]?$")
_FORMAT = r"(?<![A-Za-z_.])(markdown|md|jsonl|json|csv|ya?ml|xlsx|excel|html)(?![A-Za-z_])"
_INTO_FORMAT = re.compile(rf"(?i)(?:\b(?:as|to|into)\b|[为成])\s*(?:an? )?{_FORMAT}")
_FENCED = re.compile(r"```\w*\n(.*?)\n?```", re.DOTALL)
_FIELD = re.compile(r"(?m)^[ \t]*(\w+)[ \t]*[:：=][ \t]*(\S.*)\n?")
_SEARCH_WORDS = re.compile(
    r"(?i)\b(?:please|can|could|you|me|use|using|with|search|find|look|grep|for|up|in|the|an?|all|my|local"
    r"|files?|documents?|docs|tables?|about|on|that|which|mentions?|contains?|containing|and|then|it|to"
    r"|analy[sz]e)\b|请|帮我|帮忙|使用|搜索?|查?找|检索|查询|一下|本地|有?关于|有关|相关|包含|提到|哪[些个]|的"
    r"|文[件档][里中]?|资料|表格|并且?|然后|分析|^[用在]|[,.?!:，。？！：]"
)
_NEVER_GUESSED = ("path", "target_format", "sql")
_NUMBER = re.compile(r"(?<![A-Za-z\d.])-?\d+(?:\.\d+)?")


class Wish:
    """A request, taken apart. What follows its first colon or line is handed over, and is no instruction."""

    def __init__(self, request: str, earlier: Sequence[str] = (), tools: Sequence[str] = ()) -> None:
        self._request = request
        self._quotes = quoted_in(request)
        unquoted = QUOTED.sub(lambda quote: " " * len(quote[0]), request)
        split = re.search(r"[:：](?!//)|\n|\Z", unquoted)
        assert split is not None
        head, self._body = request[: split.start()], request[split.end() :].strip()
        is_data = "\n" in self._body or re.search(r"[:：{\[]", self._body)
        wording = head if is_data else request
        paths = dict(_paths_in(wording))
        self.paths = [path for path, is_new in paths.items() if not is_new]
        self.paths += [field[2].strip() for field in _FIELD.finditer(request) if field[1] == "path"]
        self._new_file = next((path for path, is_new in paths.items() if is_new), None)
        for path in paths:
            wording = wording.replace(path, " ")
        named = {name: found.start() for name in tools if (found := _mention_of(name, wording, request))}
        self.tool_named = min(named, key=named.__getitem__, default=None)
        wording = wording.replace(self.tool_named or "\0", " ")
        self.instruction = QUOTED.sub(" ", wording)
        self._expression = expression_in(wording)
        self.is_a_sum = bool(self._expression)
        fenced = _FENCED.search(request)
        is_code = re.search(r"\b(?:print\(|import \w|def \w)", request)
        self.code = fenced[1] if fenced else self._handed_over() if is_code else None
        sql = re.search(r"(?s)\b(?:SELECT|WITH)\s.*\bFROM\s.*", self.code or self._handed_over() or request)
        self.sql = sql[0] if sql else None
        before = (path for text in reversed(earlier) for path, is_new in _paths_in(text) if not is_new)
        self.path = next(iter(self.paths), None) or (None if self._handed_over() else next(before, None))
        formats = _INTO_FORMAT.findall(self.instruction) or re.findall(_FORMAT, self.instruction, re.I)
        formats += [field[2].strip() for field in _FIELD.finditer(request) if field[1] == "target_format"]
        target = formats[-1].lower() if formats else (self._new_file or "").rpartition(".")[2]
        self.target_format = {"md": "markdown"}.get(target, target) or None

    def arguments_for(self, tool: ToolSpec) -> dict[str, Any]:
        fields = [
            field
            for field in _FIELD.finditer(f"{self._body}\n{self._request}")
            if field[1] in tool.properties
        ]
        given: dict[str, Any] = {field[1]: _unquoted(field[2]) for field in fields}
        body = self._body
        for field in fields:
            body = body.replace(field[0].strip(), "").strip()
        numbers, quotes = iter(_NUMBER.findall(self._request)), iter(self._quotes)
        for name, schema in tool.properties.items():
            value = given.get(name) or self._known(name, body, writes="content" in tool.properties)
            if value is None and name in tool.required and name not in _NEVER_GUESSED:
                value = self._guessed(schema, numbers, quotes) or body or None
            given |= {} if value is None else {name: value}
        return dict(coerced(given, tool.parameters))

    def _guessed(self, schema: Mapping[str, Any], numbers: Iterator[str], quotes: Iterator[str]) -> Any:
        """Numbers and quoted phrases are handed out in the request's order."""
        if schema.get("type") in ("integer", "number"):
            return next(numbers, None)
        if schema.get("type") == "array":
            return list(quotes) or list(numbers)
        choices = (each for each in schema.get("enum", ()) if mentions(self._request, str(each)))
        return next(choices, None) or next(quotes, None)

    def _known(self, parameter: str, body: str, *, writes: bool) -> str | None:
        """For the names that the built-in tools use."""
        match parameter:
            case "path" | "file" | "file_path" | "filename":
                return (self._new_file or self.path) if writes else self.path
            case "output_filename":
                return self._new_file
            case "target_format":
                return self.target_format
            case "expression":
                return self._expression
            case "code":
                return self.code or self._handed_over()
            case "sql":
                return self.sql
            case "text" | "content":
                fenced = _FENCED.search(body)
                return fenced[1] if fenced else _unquoted(body) or self._first_phrase()
            case "query" if not self.paths:
                words = _SEARCH_WORDS.sub(" ", body or self.instruction.strip()).split()
                return self._first_phrase() or " ".join(words) or None
        return None

    def _first_phrase(self) -> str | None:
        return next((quote for quote in self._quotes if quote not in (*self.paths, self._new_file)), None)

    def _handed_over(self) -> str | None:
        return _unquoted(self._body) or self._first_phrase()


def _paths_in(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it is the name for a new file. In quotes, a path may have spaces."""
    quoted = [quote for quote in quoted_in(text) if re.search(rf"(?i){_SUFFIX}$", quote)]
    rest = _AFTER_SUFFIX.sub(r"\1 ", QUOTED.sub(" ", text))
    for path in [*quoted, *(_LEAD_IN.sub("", found[0]) for found in _PATH.finditer(rest))]:
        before = text[: text.find(path)]
        yield path, bool(_NEW_FILE.search(before[-30:])) and not re.search(r"(?i)according to\s*$", before)


def _mention_of(tool: str, wording: str, request: str) -> re.Match[str] | None:
    name = re.escape(tool)
    in_words = re.search(rf"(?i)(?<![A-Za-z0-9_]){name}(?![A-Za-z0-9_])", wording)
    return in_words or re.search(rf"(?m)^\s*(?:tool|工具)\s*[:：]\s*{name}\s*$", request)


def _unquoted(text: str) -> str:
    quote = QUOTED.fullmatch(text.strip())
    return (quote[1] or quote[2]) if quote else text.strip()
