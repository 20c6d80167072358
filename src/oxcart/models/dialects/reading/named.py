"""Calls that start with a tool's name: Llama's Python lists, ChatGLM3 and GLM-4."""

import re

from oxcart.core.literals import Malformed, Scanner
from oxcart.models.dialects.reading.found import Found, Tools

_CALL = re.compile(r"\s*([\w.-]{1,64})\(")
_NAME_LINE = re.compile(r"[ \t]*([\w.-]{1,64})[ \t\r]*\n\s*(?:(```\w*\s*)?(tool_call\()|(```\w*\s*)?(?=\{))")
_CUT_FENCE = re.compile(r"\s*```\w*\s*\w*\Z")
_ARGUMENTS_START = re.compile(r"""\s*(?:\w+\s*=|["')]|\w*\Z)""")


def python_calls(text: str, start: re.Match[str], tools: Tools) -> Found | None:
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
    return Found(scanner.position, tuple(calls)) if stands_alone else None


def name_line(text: str, start: re.Match[str], tools: Tools) -> Found | None:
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
    return Found(scanner.position, (call,))
