"""ReAct's lines: `Action:` with its `Action Input:`, or `Action: Search[…]`."""

import re
from contextlib import suppress
from typing import Any

from oxcart.core.literals import Malformed, Scanner, read_literal
from oxcart.core.messages import ToolCall
from oxcart.models.dialects.reading.segment import Segment, Tools


def label(*words: str) -> str:
    """A pattern for `Word:`, which may be bold or numbered, and may have a Chinese colon."""
    return rf"(?:\*\*)?(?:{'|'.join(words)})(?: \d{{1,2}})?(?:\*\*)? ?[:：](?:\*\*)?"


THOUGHT = label("Thought", "思考")
ACTION = label("Action", "行动")
OBSERVATION = label("Observation", "观察")
FINAL = label("Final [Aa]nswer", "最终答案")

_OPENS_AS_REACT = re.compile(rf"\s*(?:{THOUGHT}|{ACTION})")
_JSON_FOLLOWS = re.compile(r"\s*(?:```\w*\s*)?(?:\[\s*)?\{")
_CUT_IN_NAME = re.compile(r"\s*(?:[a-z]\w*)?\s*\Z")
_NAME = re.compile(r"[ \t]*[`\"'\[*]{0,2}([\w.-]{1,64}(?: [\w.-]{1,30}){0,2})[`\"'\]*]{0,2}")
_INPUT = re.compile(rf"(?:\(\))?[\s,]*{label('Action[ _][Ii]nput', '行动输入')}[ \t]*")
_NEXT_LABEL = re.compile(
    rf"\n[ \t]{{0,3}}(?:{THOUGHT}|{ACTION}|{OBSERVATION}|{FINAL}|```\s*(?:\n|\Z)|<tool_response>|</think>)"
    r"|<\|(?:im_end|eot_id|observation|user)\|>"
)
_AFTERWORD = re.compile(r"(.+)\n\s*\n(?:[A-Z][a-z']* [^\n=]*[.!]|[^\x00-\x7f]{2}[^\n=]*[。！])")
_TAKES_ANY_TEXT = ("code", "text", "content", "json", "data")
_FENCED = re.compile(r"\s*```\w*\n(.*?)\n?```[ \t]*(?=\n|\Z)", re.DOTALL)
_LINE_END = re.compile(r"[ \t.]*(?:\n|\Z)")


def action(text: str, start: re.Match[str], tools: Tools) -> Segment | None:
    if _JSON_FOLLOWS.match(text, start.end()):
        return Segment(start.end())  # structured chat, whose JSON is read next
    is_react = _OPENS_AS_REACT.match(text)
    named = _NAME.match(text, start.end())
    if is_react and _CUT_IN_NAME.match(text, start.end()) and not (named and tools.get(named[1])):
        raise Malformed("its Action names no tool")
    if named is None:
        return None
    name = named[1].rstrip(".")
    tool = tools.get(name)
    if given := _INPUT.match(text, named.end()):
        if name.casefold() == "final answer":
            return Segment(len(text), says=text[given.end() :], is_final=True)
        return _with_input(text, given.end(), name, tools)
    if text.startswith(("[", "("), named.end()) and (tool or name == "Finish"):
        return _bracketed(text, named.end(), name, tools)
    if tool and _LINE_END.match(text, named.end()) and (is_react or not text[named.end() :].strip()):
        if tool.properties:
            raise Malformed(f"{name} needs an Action Input")
        return Segment(named.end(), (tools.call(name, {}),))
    return None


def _stretch_end(text: str, position: int) -> int:
    following = _NEXT_LABEL.search(text, position)
    return following.start() if following else len(text)


def _with_input(text: str, position: int, name: str, tools: Tools) -> Segment:
    scanner = Scanner(text, position)
    if scanner.sees("{", "｛"):
        first = scanner.position
        value = scanner.value()
        call = _call(name, text[first : scanner.position], tools, value)
        while scanner.take("}"):
            pass
        return Segment(scanner.position, (call,))
    if fenced := _FENCED.match(text, position):
        return Segment(fenced.end(), (_call(name, fenced[1], tools),))
    if scanner.sees("```"):
        raise Malformed("its code block is not closed")
    end = _stretch_end(text, position)
    written = text[position:end].strip()
    if not written and (tool := tools.get(name)) and tool.required:
        raise Malformed("its Action Input is empty")
    if said_after := _AFTERWORD.fullmatch(written):
        written = said_after[1].strip()
    if re.fullmatch(r"`[^`]+`", written):
        written = written[1:-1]
    return Segment(end, (_call(name, written, tools),))


def _bracketed(text: str, position: int, name: str, tools: Tools) -> Segment:
    end = text.rfind("]" if text[position] == "[" else ")", position, _stretch_end(text, position))
    if end < 0:
        raise Malformed("it is not closed")
    if tools.get(name):
        return Segment(end + 1, (_call(name, text[position + 1 : end].strip(), tools),))
    return Segment(end + 1, says=text[position + 1 : end], is_final=True)


def _call(name: str, written: str, tools: Tools, value: Any = None) -> ToolCall:
    parameters, tool = tools.parameters_of(name), tools.get(name)
    with suppress(Malformed):
        value = read_literal(written)
    if isinstance(value, str) and re.match(r'\{\s*"', value):
        return _call(name, value, tools)
    is_data = tool and tool.main_parameter in _TAKES_ANY_TEXT and isinstance(value, dict)
    if isinstance(value, str | dict) and not (is_data and not parameters.keys() & value):
        return tools.call_with_input(name, value)
    first_key = re.match(r"(\w+) ?=(?!=)", written)
    try:
        positional, named = Scanner(written).arguments(closer=None)
    except Malformed as problem:
        is_pairs = first_key and first_key[1] in parameters
        if "not closed" in str(problem) and (is_pairs or written.startswith(("'", '"', "“"))):
            raise
    else:
        if named and not positional and named.keys() & parameters.keys():
            return tools.call(name, named)
    return tools.call_with_input(name, written, is_bare_text=True)
