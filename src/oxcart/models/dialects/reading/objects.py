"""Calls written as JSON: Hermes, SmolLM2, Llama, Mistral, structured chat and `prompt_json`."""

import json
import re
from typing import Any

from oxcart.core.literals import Malformed, Scanner
from oxcart.core.messages import ToolCall
from oxcart.models.dialects.reading.segment import Segment, Tools

_NAME_KEYS = ("name", "tool", "tool_name", "function")
_ARGUMENT_KEYS = ("arguments", "args", "parameters", "input", "tool_input")
_REMARKS = ("thought", "reasoning", "reason")
_CALL_KEYS = {*_NAME_KEYS, *_ARGUMENT_KEYS, *_REMARKS, "id", "type"}
_ENVELOPE_KEYS = {"role", "content", "tool_calls", *_REMARKS}
_QUOTE = "[\"'“”]"
_PAIR = re.compile(rf"{_QUOTE}(?:name|action){_QUOTE}\s*[:：]\s*{_QUOTE}([\w. -]{{1,64}})")
_ENVELOPE = re.compile(rf"{_QUOTE}(?:(?:tool_calls|action_input){_QUOTE}\s*[:：]|(?:tool_c|action_i)\w*.?\Z)")
_ONLY_WRAPPING = re.compile(r"(?s)(?:.*</think>)?(?:\s|```\w*|<\|\w+\|>)*+")
_MISTRAL_NAME = re.compile(r"\s*([\w.-]{1,64})\s*(?:\[CALL_ID\]\w*)?(?:\[ARGS\]|(?=\{))")


def declared_calls(scanner: Scanner, tools: Tools) -> list[ToolCall]:
    """The objects, or lists of them, after a tag that says that calls follow."""
    calls = []
    while scanner.sees("{", "｛", "[") and not scanner.sees("[TOOL_", "[/"):
        value = scanner.value()
        for item in value if isinstance(value, list) else [value]:
            call = _as_call(item, tools, declared=True)
            if call is None:
                raise Malformed('it needs a "name" and its "arguments"')
            calls.append(call)
        while scanner.take("}", "]", ",", ";"):  # a stray closer, or what parts two calls
            pass
    return calls


def mistral(text: str, start: re.Match[str], tools: Tools) -> Segment | None:
    named = _MISTRAL_NAME.match(text, start.end())
    scanner = Scanner(text, named.end() if named else start.end())
    if named:
        call = tools.call(named[1], scanner.value())
        return Segment(scanner.position, (call,))
    if scanner.sees("[", "{"):
        calls = declared_calls(scanner, tools)
        return Segment(scanner.position, tuple(calls))
    if re.compile(r"(?:\w[\w.\[\]-]{0,100})?\s*\Z").match(text, scanner.position):
        raise Malformed("it is not closed")
    return None


def bare(text: str, start: re.Match[str], tools: Tools) -> Segment | None:
    """JSON that no tag vouches for is a call only if it has a call's shape and nothing else."""
    scanner = Scanner(text, start.start())
    try:
        value = scanner.value()
    except Malformed:
        if _looks_like_a_call(text[start.start() : scanner.position + 100], tools):
            raise
        return Segment(max(scanner.position, start.end()), says=text[start.start() : scanner.position])
    end = scanner.position
    before, after = text[max(0, start.start() - 200) : start.start()], text[end : end + 200]
    is_whole_reply = bool(_ONLY_WRAPPING.fullmatch(before + after))
    in_a_sentence = re.search(r"\w:? $", before) and re.match(r" [a-z]", after)
    found = None if in_a_sentence else _meaning(value, end, tools, is_whole_reply, "<|python_tag|>" in before)
    return found or Segment(end, says=text[start.start() : end])


def _looks_like_a_call(text: str, tools: Tools) -> bool:
    name = _PAIR.search(text, 0, 120)
    if name and tools.get(name[1]):
        following = re.compile(rf"{_QUOTE}\s*[,，]\s*{_QUOTE}(\w+){_QUOTE}").match(text, name.end())
        return following is None or following[1] in (*_CALL_KEYS, "action_input")
    is_cut_in_name = name and name.end() == len(text) and any(tool.name.startswith(name[1]) for tool in tools)
    return bool(is_cut_in_name or _ENVELOPE.search(text))


def _meaning(value: Any, end: int, tools: Tools, is_whole_reply: bool, is_tagged: bool) -> Segment | None:
    if isinstance(value, dict) and "tool_calls" in value and value.keys() <= _ENVELOPE_KEYS:
        listed = value["tool_calls"] or []
        is_list = isinstance(listed, list)
        calls = [_as_call(item, tools, declared=True) for item in listed] if is_list else [None]
        if None in calls:
            raise Malformed('each of "tool_calls" needs a "name" and its "args"')
        if not (calls or is_whole_reply or "role" not in value):
            return None
        return Segment(end, tuple(filter(None, calls)), _as_text(value.get("content")), is_final=not calls)
    items = value if isinstance(value, list) else [value]
    if len(items) == 1 and _is_action(items[0]) and _is_final(items[0]["action"]):
        return Segment(end, says=_as_text(items[0]["action_input"]), is_final=True)
    # "parameters" is too common a key in ordinary JSON to make a call of an unknown name.
    declared = is_tagged or (bool(tools) and is_whole_reply and all(map(_has_arguments, items)))
    calls = [_as_call(item, tools, declared=declared) for item in items]
    return Segment(end, tuple(filter(None, calls))) if calls and None not in calls else None


def _as_call(item: Any, tools: Tools, *, declared: bool) -> ToolCall | None:
    if not isinstance(item, dict):
        return None
    if _is_action(item):
        value = item["action_input"]
        key = isinstance(value, str) and re.match(r"""\s*\{\s*["'](\w+)""", value)
        if key and key[1] in tools.parameters_of(item["action"]):
            return tools.call(item["action"], value)
        return tools.call_with_input(item["action"], value)
    if isinstance(item.get("function"), dict) and item.keys() <= {"function", "type", "id", "index"}:
        item = item["function"]
    name = next((item[key] for key in _NAME_KEYS if isinstance(item.get(key), str)), None)
    given = [item[key] for key in _ARGUMENT_KEYS if key in item]
    parameters = tools.parameters_of(name or "")
    is_schema = given and isinstance(given[0], dict) and "properties" in given[0].keys() - parameters.keys()
    has_shape = given and not is_schema and item.keys() <= {*_CALL_KEYS, *parameters}
    if name is None or not (declared or (has_shape and tools.get(name))):
        return None
    # Some or all of the arguments may stand beside the name.
    beside = {key: value for key, value in item.items() if key not in _CALL_KEYS}
    if given and isinstance(given[0], dict):
        return tools.call(name, {key: beside[key] for key in beside if key in parameters} | given[0])
    return tools.call(name, given[0] if given else beside)


def _has_arguments(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and item.keys() == {"name", "arguments"}
        and isinstance(item["arguments"], dict)
    )


def _is_action(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("action"), str) and "action_input" in item


def _is_final(action: str) -> bool:
    return re.fullmatch(r"(?i)final[ _]?answer|最终答案", action.strip()) is not None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
