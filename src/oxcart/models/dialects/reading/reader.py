"""From a reply's text to its calls, its answer, or the reason why it is neither.

The text is read once, from left to right. Wherever a form may start, that form's reader takes as much as is
its own, so a tag inside an argument is never mistaken for markup.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from oxcart.core.literals import Malformed
from oxcart.core.messages import Reply, ToolCall, ToolSpec
from oxcart.models.dialects.reading import actions, objects, tagged
from oxcart.models.dialects.reading.segment import Segment, Tools

_MOST_PROBLEMS = 8
"""Each failed form may have scanned to the end of the text, so their number bounds the time."""

_LINE = r"(?:(?<![^\n])|(?<=<\|assistant\|>)|(?<=<\|python_tag\|>)|(?<=</think>))[ \t]{0,8}"
_CALL_LANGUAGES = r"(?i:json\w?|xml|tool\w*|text)?[\s{[]"
_AN_EXAMPLE = re.compile(
    r"(?i)(?:for example|for instance|e\.g\.|an example|looks? like(?: this)?:|would (?:write|send|be)"
    r"|例如|比如|示例|格式(?:如下|是|为))[^\n.。]{0,80}\s*(?P<fence>```\w*\s*)?(?:Thought.*\n)?$"
)


def _dropped(text: str, start: re.Match[str], tools: Tools) -> Segment:
    return Segment(start.end())


def _quoted(text: str, start: re.Match[str], tools: Tools) -> Segment:
    return Segment(start.end(), says=start[0])


def _code_block(text: str, start: re.Match[str], tools: Tools) -> Segment:
    closing = text.find("\n```", start.end())
    label = re.match(r"```\w+\s*(?=\[?\{|\[\w+\()", text) if start.start() == 0 else None
    if label and (body := text[label.end() :].rstrip()).endswith("```") and "\n```" not in body[:-4]:
        inner = read_reply(body[:-3].strip(), list(tools))
        if inner.calls and not inner.text:
            return Segment(len(text), inner.calls)  # the whole reply, in a fence of the wrong language
    end = len(text) if closing < 0 else closing + 4
    return Segment(end, says=text[start.start() : end])


_Form = Callable[[str, re.Match[str], Tools], Segment | None]
_FORMS: dict[str, tuple[str, _Form]] = {
    "tool_call": ("<tool_call>", tagged.tool_call),
    "function": ("<function[= ]", tagged.function),
    "mistral": (r"\[TOOL_CALLS\]", objects.mistral),
    "action": (rf"(?:{_LINE}|(?<=[.。] )(?=.{{8,80}}\nAction Input)){actions.ACTION}", actions.action),
    "unopened_glm": (_LINE + r"[\w.-]{1,64}(?=\s{0,8}<arg_key>)", tagged.unopened_glm),
    "name_line": (_LINE + r"[\w.-]{1,64}(?=[ \t\r]{0,8}\n\s{0,20}(?:```|\{|tool_call\())", tagged.name_line),
    "python": (rf"(?:{_LINE}|(?<=[:：] )(?=\[))" + r"\[?(?=\s{0,8}[\w.-]{1,64}\().", tagged.python_calls),
    "json": (r"(?:\[\s{0,20})?[{｛](?=\s{0,20}(?:[\"'“]|\w{1,20}:))", objects.bare),
    "code_block": (rf"```(?!{_CALL_LANGUAGES})(?=\w)", _code_block),
    "inline_code": (r"(?<!`)`[^`\n]{1,500}`(?!`)", _quoted),
    "control": (r"<\|(?:assistant|python_tag|im_end|eot_id|eom_id)\|>", _dropped),
}
_LANDMARKS = {
    "thought_end": "</think>",
    "final": _LINE + actions.FINAL,
    "result": rf"<tool_response>|<\|observation\|>|\[TOOL_RESULTS\]|{_LINE}{actions.OBSERVATION}",
}
_PATTERNS = _LANDMARKS | {name: pattern for name, (pattern, _) in _FORMS.items()}
_START = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _PATTERNS.items()))
_THOUGHT = re.compile(rf"\s*{actions.THOUGHT}")
_WRAPPING = re.compile(rf"<think>|```\w*|{actions.THOUGHT}|</?tool_call>")


@dataclass
class _Part:
    """What has been read of the thinking, or of what follows it."""

    prose: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    answer: str | None = None
    invents_result: bool = False
    last_calls: list[ToolCall] = field(default_factory=list)
    """Those that no prose follows."""
    thought: "_Part | None" = None

    def say(self, text: str) -> None:
        if not self.calls:
            self.prose.append(text)
        if _WRAPPING.sub("", text).strip():
            self.last_calls = []

    def add(self, found: Segment) -> None:
        if found.is_final and self.calls:
            self.invents_result = True
        elif found.is_final:
            self.answer = found.says
        else:
            self.say(found.says)
            self.calls += found.calls
            self.last_calls += found.calls

    def as_reply(self) -> Reply:
        prose = "".join(self.prose).strip()
        if self.problems:
            return Reply(problem=f"The call cannot be read: {self.problems[0]}. Write it again.")
        if self.calls:
            return Reply(_WRAPPING.sub("", prose).strip(), tuple(self.calls), overran=self.invents_result)
        return Reply(prose if self.answer is None else self.answer.strip())


def read_reply(text: str, tools: Sequence[ToolSpec], *, thinking: bool = False) -> Reply:
    """Read a reply in any dialect. `thinking` says that the prompt ended inside a think block."""
    known = Tools(tools)
    if thinking or text.lstrip().startswith("<think>"):
        # Split first, so that a draft which was never finished cannot swallow what follows the thinking.
        ends = list(re.finditer("</think>", text))
        end = next((each for each in ends if _ends_line(text, each)), next(iter(ends), None))
        thought = _read(text[: end.start()] if end else text, known, is_thought=True)
        part = _read(text[end.end() :] if end else "", known)
    else:
        part = _read(text, known, may_think=True)
        thought = part.thought or _Part()
    reply = part.as_reply()
    if reply != Reply():
        return reply
    # A call in the thinking is a draft, unless it is the last thing that the model wrote.
    return thought.as_reply() if thought.problems else Reply(calls=tuple(thought.last_calls))


def _read(text: str, tools: Tools, *, is_thought: bool = False, may_think: bool = False) -> _Part:
    part, position = _Part(), 0
    while len(part.problems) < _MOST_PROBLEMS and (start := _START.search(text, position)):
        part.say(text[position : start.start()])
        if start.lastgroup == "thought_end" and may_think and _ends_line(text, start):
            part, may_think, position = _Part(thought=part), False, start.end()
            continue
        try:
            found = _read_at(text, start, tools, part, is_thought)
        except Malformed as problem:
            is_quoted = _is_example(text, start, len(text))
            part.problems += [] if is_quoted else [str(problem)]
            found = _code_block(text, start, tools) if is_quoted else None
        if found is None:
            # Only the first character is passed over: another form may start inside this match.
            found = Segment(start.start() + 1, says=start[0][:1])
        elif found.calls and _is_example(text, start, found.end):
            found = Segment(found.end, says=text[start.start() : found.end])
        part.add(found)
        position = found.end
        if (part.answer is not None or part.invents_result) and not is_thought:
            return part
    part.say(text[position:])
    return part


def _read_at(text: str, start: re.Match[str], tools: Tools, part: _Part, is_thought: bool) -> Segment | None:
    assert start.lastgroup is not None
    if start.lastgroup in _FORMS:
        return _FORMS[start.lastgroup][1](text, start, tools)
    if is_thought or start.lastgroup == "thought_end":
        return None
    if part.calls:
        return Segment(start.end(), is_final=True)
    before = "".join(part.prose[:20])
    if start.lastgroup == "final" and (not before.strip() or _THOUGHT.match(before)):
        return Segment(len(text), says=text[start.end() :], is_final=True)
    return None


def _is_example(text: str, start: re.Match[str], end: int) -> bool:
    """Announced as one and, if it has the tags of a real call, also set in a fence or inside a sentence."""
    cue = _AN_EXAMPLE.search(text, max(0, start.start() - 200), start.start())
    if cue is None or start.lastgroup == "json":
        return cue is not None
    return bool(cue["fence"] or (not cue[0].endswith("\n") and text[end : end + 20].strip()))


def _ends_line(text: str, tag: re.Match[str]) -> bool:
    """Without its opening, which the prompt may have held, a closing tag counts only at a line's edge."""
    return "\n" in (text[tag.start() - 1 : tag.start()], text[tag.end() : tag.end() + 1] or "\n")
