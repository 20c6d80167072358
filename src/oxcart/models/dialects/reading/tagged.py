"""Calls that a tag or a tool's name marks, as in Qwen's, Llama's and GLM's dialects."""

import re
from typing import Any

from oxcart.core.coercion import from_bare_text
from oxcart.core.literals import Malformed, Scanner
from oxcart.models.dialects.reading.objects import declared_calls
from oxcart.models.dialects.reading.segment import Segment, Tools

_CALL = re.compile(r"\s*([\w.-]{1,64})\(")
_NAME_LINE = re.compile(r"[ \t]*([\w.-]{1,64})[ \t\r]*\n\s*(?:(```\w*\s*)?(tool_call\()|(```\w*\s*)?(?=\{))")
_CUT_FENCE = re.compile(r"\s*```\w*+\s*\w*\Z")
_ARGUMENTS_START = re.compile(r"""\s*(?:\w+\s*=|["')]|\w*\Z)""")
_CLOSE = "</tool_call>"
_FENCE = re.compile(r"\s*```\w*")
_FUNCTION = re.compile(r"""\s*<function(?:=| name=)["']?([^<>"'\n]{1,100})["']?>""")
_PARAMETER = re.compile(r"""\s*<parameter(?:=| name=)["']?([^<>"'\n]{1,100})["']?>(?:\r?\n)?""")
# A tag ends a value only where what follows fits. Elsewhere it is part of the value.
_VALUE_END = re.compile(
    r"(?:\r?\n)?</parameter>(?:\s*</parameter>)?(?=\s*(?:<parameter[= ]|</function>|</tool_call>|\Z))"
    r"|\n?(?=<parameter=([^<>\n]{1,100})>)"
    r"|(?=\n</function>\s*(?:</?tool_call>|\Z))"
    r"|(?=</function>\s*</tool_call>\s*\Z|\n</tool_call>\s*\Z)"
)
_ANOTHER_CALL = re.compile(r"\n<function=[^<>\n]{1,100}>\s*<parameter=|<arg_key>[^<>]{1,100}</arg_key>")
_NAME = re.compile(r"([\w.-]{1,64})\s*(?=<arg_key>|</tool_call>|[{(]|\Z)")
_SENTENCE = re.compile(r" \w+ \w+| ?[^\x00-\x7f]{2}")
_GLM_PAIR = re.compile(
    r"\s*<arg_key>([^<>]{1,100})</arg_key>\s*<arg_value>(.*?)</arg_value>(?=\s*(?:<arg_key>|</tool_call>|\Z))",
    re.DOTALL,
)


def tool_call(text: str, start: re.Match[str], tools: Tools) -> Segment | None:
    fence = _FENCE.match(text, start.end())
    scanner = Scanner(text, (fence or start).end(), closed_by=_CLOSE)
    if scanner.sees(start[0]):
        return Segment(start.end())  # doubled
    if opening := _FUNCTION.match(text, scanner.position):
        return function(text, opening, tools, declared=True)
    if scanner.sees("{", "｛", "[") and not _NAME.match(text, scanner.position + 1):
        calls = declared_calls(scanner, tools)
    else:
        in_list = scanner.take("[")
        name = _NAME.match(text, scanner.position)
        starts_line = not text[max(0, start.start() - 4) : start.start()].rpartition("\n")[2].strip()
        is_on_its_own = starts_line and not _SENTENCE.match(text, start.end())
        if not (is_on_its_own or scanner.at_end or scanner.sees("<func") or (name and tools.get(name[1]))):
            return None
        if name is None:
            raise Malformed("it names no tool")
        scanner.position = name.end()
        if scanner.take("("):
            calls = [tools.call_like_python(name[1], *scanner.arguments())]
        else:
            args = scanner.value() if scanner.sees("{") else _glm(scanner, name[1], tools)
            calls = [tools.call(name[1], args)]
        if in_list and not scanner.take("]"):
            raise Malformed("each call needs its own tags")
    if fence:
        scanner.take("```")
    scanner.take(_CLOSE)
    return Segment(scanner.position, tuple(calls))


def function(text: str, start: re.Match[str], tools: Tools, *, declared: bool = False) -> Segment | None:
    opening = _FUNCTION.match(text, start.start())
    scanner = Scanner(text, (opening or start).end(), closed_by="</function>")
    if opening is None or not (declared or scanner.at_end or scanner.sees("<parameter", "</function>", "{")):
        return None
    name = opening[1].strip()
    is_json = scanner.sees("{")
    args = scanner.value() if is_json else _parameters(scanner, name, tools)
    # Without a closing tag, more parameters may have been on their way.
    if not (scanner.take("</function>") | scanner.take(_CLOSE) | is_json):
        raise Malformed("it is not closed with </function>")
    return Segment(scanner.position, (tools.call(name, args),))


def _parameters(scanner: Scanner, name: str, tools: Tools) -> dict[str, Any]:
    schemas = tools.parameters_of(name)
    args: dict[str, Any] = {}
    while parameter := _PARAMETER.match(scanner.text, scanner.position):
        key = parameter[1].strip()
        for end in _VALUE_END.finditer(scanner.text, parameter.end()):
            if end[1] is None or not schemas or (end[1] in schemas and end[1] not in (*args, key)):
                break
        else:
            raise Malformed(f"its parameter {key} is not closed")
        if _ANOTHER_CALL.search(scanner.text, parameter.end(), end.end() + len("<parameter=")):
            raise Malformed(f"its parameter {key} is not closed")
        value = scanner.text[parameter.end() : end.start()]
        if end[0].startswith("\r") and not parameter[0].endswith("\r\n"):
            value += "\r"  # the reply's own lines do not end so
        args[key] = from_bare_text(value, schemas.get(key))
        scanner.position = end.end()
    return args


def unopened_glm(text: str, start: re.Match[str], tools: Tools) -> Segment | None:
    name, scanner = start[0].strip(), Scanner(text, start.end())
    call = tools.call(name, _glm(scanner, name, tools))
    scanner.take(_CLOSE)
    return Segment(scanner.position, (call,))


def _glm(scanner: Scanner, name: str, tools: Tools) -> dict[str, Any]:
    args = {}
    while pair := _GLM_PAIR.match(scanner.text, scanner.position):
        if _ANOTHER_CALL.search(pair[2]):
            raise Malformed(f"its argument {pair[1]} is not closed")
        args[pair[1].strip()] = from_bare_text(pair[2], tools.parameters_of(name).get(pair[1].strip()))
        scanner.position = pair.end()
    if not scanner.sees(_CLOSE):
        raise Malformed(f"it is not closed with {_CLOSE}")
    return args


def python_calls(text: str, start: re.Match[str], tools: Tools) -> Segment | None:
    """`[f(a=1), g()]` on a line of its own, or `f(a=1)` as the whole reply."""
    scanner = Scanner(text, start.start())
    in_list = scanner.take("[")
    first = _CALL.match(text, scanner.position)
    opens_reply = not text[max(0, start.start() - 200) : start.start()].replace("<|python_tag|>", "").strip()
    if not first or not _ARGUMENTS_START.match(text, first.end()):
        return None
    if not ((tools.get(first[1]) and (in_list or opens_reply)) or (tools and in_list and opens_reply)):
        return None
    calls = []
    while name := _CALL.match(text, scanner.position):
        scanner.position = name.end()
        calls.append(tools.call_like_python(name[1], *scanner.arguments()))
        scanner.take(",")
    if in_list and not scanner.take("]"):
        raise Malformed("it is not closed with ]")
    stands_alone = scanner.at_end or (in_list and tools.get(first[1]))
    return Segment(scanner.position, tuple(calls)) if stands_alone else None


def name_line(text: str, start: re.Match[str], tools: Tools) -> Segment | None:
    """The name on a line, then `tool_call(k=v)` in a fence, or bare JSON."""
    line = _NAME_LINE.match(text, start.start())
    if line is None:
        if tools.get(start[0].strip()) and _CUT_FENCE.match(text, start.end()):
            raise Malformed("it is not closed")
        return None
    is_like_a_tool = bool(tools) and not start.start() and re.fullmatch(r"[a-z]+(?:_[a-z]+)+", line[1])
    if not (tools.get(line[1]) or (line[2] and line[3]) or (is_like_a_tool and not line[4])):
        return None
    scanner = Scanner(text, line.end())
    if line[3]:
        call = tools.call_like_python(line[1], *scanner.arguments())
    else:
        call = tools.call(line[1], scanner.value())
        if tools.get(line[1]) and call.args and not call.args.keys() & tools.parameters_of(line[1]).keys():
            return None  # a heading over some data
    if line[2] or line[4]:
        scanner.take("```")
    return Segment(scanner.position, (call,))
