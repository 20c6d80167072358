"""The `read_result` tool, with which the model gets at what was left out of its view."""

from typing import Annotated

from pydantic import Field

from oxcart.context.excerpts import whole_words
from oxcart.context.salience import first_that_fit, matching, sentences_in
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.guidance import Offer, Situation
from oxcart.core.messages import ToolResult
from oxcart.core.scope import current_scope
from oxcart.core.text import shorten
from oxcart.tools.results import ToolOutput

_ALL = "all"


class ReadResult:
    """Read or search an earlier result that is shown only in part.

    Args:
        handle: Such as r3; or all, with a query
        query: Words to look for
        start: The character to read from
    """

    name = "read_result"
    examples = ()

    def __call__(self, handle: str, query: str = "", start: Annotated[int, Field(ge=0)] = 0) -> ToolOutput:
        scope = current_scope()
        results = [
            message
            for message in scope.messages
            if isinstance(message, ToolResult)
            and (message.handle == handle or (handle == _ALL and query and message.call.name != self.name))
        ]
        if not results:
            message = f"There is no result {shorten(handle)!r}. Give a handle such as r1, or all and a query."
            raise ToolError(message, ErrorCode.NOT_FOUND)
        whole = "\n".join(result.whole_text or result.text for result in results)
        room = scope.result_tokens * 3 // 4
        text = _searched(whole, query, room) if query.strip() else _read_from(whole, start, room)
        sources = tuple(results[0].sources if len(results) == 1 else ())
        return ToolOutput(text, text, sources, unverified=sum((each.unverified for each in results), ()))

    def offer(self, situation: Situation) -> Offer | None:
        if situation.has_run(self.name) or not any(result.whole_text for result in situation.results):
            return None
        return Offer(arguments={"handle": {"const": _ALL}, "query": {"type": "string"}}, in_reserve=True)


def _searched(whole: str, query: str, room: int) -> str:
    sentences = sentences_in(whole)
    found = matching(sentences, query)
    shown = first_that_fit(found, sentences, room)
    others = len({sentences[at] for at in found}) - len(shown)
    lines = [*(sentences[at] for at in shown), *["(More lines match.)"] * (others > 0)]
    return "\n".join(lines) or "Nothing matches. Try other words, or read without a query."


def _read_from(whole: str, start: int, room: int) -> str:
    if start >= len(whole):
        raise ToolError(f"The result has only {len(whole)} characters.", ErrorCode.INVALID_ARGUMENTS)
    part = whole_words(whole[start:], room)
    end = start + len(part)
    return part if end == len(whole) else f"{part}\n(Go on with start={end}, of {len(whole)}.)"
