"""A dialect: how tools, calls and results are written for one kind of model, or in one style."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from oxcart.core.grammar import Grammar, one_of
from oxcart.core.guidance import Example
from oxcart.core.messages import Hint, Message, Question, Reply, ToolCall, ToolResult, ToolSpec
from oxcart.core.model import Constraint, Preamble, Request
from oxcart.models.dialects.reading.reader import read_reply
from oxcart.models.dialects.templates import ChatTurn, Piece

# It is run at each token. With a plain character opening every branch, the search is many times faster.
_MAY_BE_A_CALL = re.compile(r"<tool_call|<function|<think|<\||\[|\{|```|T(?<![^\n]T)hought|A(?<![^\n]A)ction")
_UNDECIDED = re.compile(r"(?:<[\w/|]*|`+|(?<![^\n])[\w.-]*\s*`*)\Z")


class Dialect:
    """Subclasses write `system` and `write`. Replies are read in every known dialect, whichever was asked."""

    name = "custom"
    markers: Sequence[str] = ()
    """Special tokens that a reply may contain. The first opens a call."""
    stop: Sequence[str] = ()
    """Text with which the model would start to invent a result."""
    result_role = "user"
    parallel = True
    """Whether a reply may hold several calls."""

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        """The instructions, the tools, and how to call them."""
        raise NotImplementedError

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        """Write a reply that cannot be replayed as it was generated: an example, or another model's."""
        raise NotImplementedError

    def question(self, question: Question) -> str:
        return question.in_full.strip()

    def result(self, message: ToolResult | Hint) -> Sequence[Piece]:
        return [message.text]

    def parse(self, text: str, tools: Sequence[ToolSpec], *, thinking: bool = False) -> Reply:
        return read_reply(text, tools, thinking=thinking)

    def constraint(self, request: Request) -> Constraint | None:
        """The grammar that the reply must follow. `None` leaves it free."""
        return None

    def visible(self, text: str) -> str:
        """The start of an unfinished reply that is surely meant for the user."""
        text = _MAY_BE_A_CALL.split(text, maxsplit=1)[0]
        undecided = _UNDECIDED.search(text, max(0, len(text) - 80))
        return text[: undecided.start() if undecided else None].strip()

    def prefix(self, preamble: Preamble) -> list[ChatTurn]:
        """The turns that open every prompt: the system turn and the worked examples.

        An example with tools of its own comes first, under a system turn that lists them.
        """
        turns = []
        for tools, examples in groupby(preamble.examples, key=lambda example: example.tools):
            if tools:
                turns.append(ChatTurn("system", self.system(Preamble(preamble.instructions, tools))))
                turns += [turn for example in examples for turn in self._worked(example, tools)]
        listed = tuple(tool for tool in preamble.tools if tool.name not in preamble.unlisted)
        turns.append(ChatTurn("system", self.system(replace(preamble, tools=listed))))
        for example in preamble.examples:
            if not example.tools:
                turns += self._worked(example, preamble.tools)
        return turns

    def between_replies(self, messages: Sequence[Message]) -> Iterator[Reply | list[ChatTurn]]:
        """The replies as they are, and everything else as turns."""
        for is_reply, group in groupby(messages, key=lambda message: isinstance(message, Reply)):
            if is_reply:
                yield from (message for message in group if isinstance(message, Reply))
            else:
                yield self.turns(list(group))

    def turns(self, messages: Sequence[Message]) -> list[ChatTurn]:
        """What stands between two replies. Neighbours of one role share a turn, as some models require."""
        parts = []
        for message in messages:
            if isinstance(message, Question):
                if message.tools:
                    parts.append(ChatTurn("system", self.system(Preamble("", message.tools))))
                parts.append(ChatTurn("user", [self.question(message)]))
            elif isinstance(message, Hint) and (message.asks or self.result_role != "user"):
                parts.append(ChatTurn("user", [message.text]))
            elif not isinstance(message, Reply):
                parts.append(ChatTurn(self.result_role, self.result(message)))
        return [
            ChatTurn(role, joined([part.content for part in group], "\n"))
            for role, group in groupby(parts, key=lambda part: part.role)
        ]

    def _worked(self, example: Example, tools: Sequence[ToolSpec]) -> list[ChatTurn]:
        turns = self.turns([Question(example.question, example.evidence)])
        rounds = [example.steps] if example.at_once and self.parallel else [[each] for each in example.steps]
        for steps in rounds:
            reply = Reply(calls=tuple(call for call, _ in steps))
            turns.append(ChatTurn("assistant", self.write(reply, tools)))
            if not example.answer and steps is rounds[-1]:
                return turns
            turns += self.turns([ToolResult(call, result) for call, result in steps])
        return [*turns, ChatTurn("assistant", self.write(Reply(example.answer), tools))]


def after_thinking(text: str, *, thinking: bool) -> str:
    """What follows a reply's thinking, if it has any. `thinking`: the prompt ended with the opening tag."""
    return text.partition("</think>")[2] if thinking or text.lstrip().startswith("<think>") else text


def joined(groups: Sequence[Sequence[Piece]], separator: str) -> list[Piece]:
    """Like `str.join`, leaving out the empty groups."""
    return [piece for group in groups if any(group) for piece in (separator, *group)][1:]


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def call_as_json(call: ToolCall, key: str = "arguments") -> str:
    return to_json({"name": call.name, key: call.args})


def offered(request: Request) -> list[ToolSpec]:
    return [tool for tool in request.preamble.tools if tool.name in request.offers]


ANSWER_TEXT = Grammar(r"[^ \t\r\n] [^\x00]*")


def whole_reply(request: Request, calls: Sequence[Grammar], answer: Grammar) -> Constraint:
    """One of the calls or, where the request allows it, the answer."""
    choices = [*calls, answer] if request.may_answer or not calls else calls
    return Constraint(one_of(choices).to_gbnf())
