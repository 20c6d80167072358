"""The `read_result` tool, with which the model gets at what was left out of its view."""

from typing import Annotated

from pydantic import Field

from oxcart.context.salience import first_that_fit, matching, with_neighbours
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.guidance import Offer, Situation
from oxcart.core.messages import ToolResult
from oxcart.core.scope import current_scope
from oxcart.core.text import sentences_in, shorten, whole_words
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
        if query.strip():
            text = _searched(whole, query, room, says_where=handle != _ALL)
        else:
            text = _read_from(whole, start, room)
        sources = tuple(results[0].sources if len(results) == 1 else ())
        return ToolOutput(text, text, sources, unverified=sum((each.unverified for each in results), ()))

    def offer(self, situation: Situation) -> Offer | None:
        if situation.has_run(self.name) or not any(result.whole_text for result in situation.results):
            return None
        return Offer(arguments={"handle": {"const": _ALL}, "query": {"type": "string"}}, in_reserve=True)


def _searched(whole: str, query: str, room: int, *, says_where: bool) -> str:
    sentences = sentences_in(whole)
    found = matching(sentences, query)
    if not found:
        return "Nothing matches. Try other words, or read without a query."
    lines = [sentences[at] for at in first_that_fit(with_neighbours(found, sentences), sentences, room)]
    if not {sentences[at] for at in found} <= set(lines):
        lines.append("(More lines match.)")
    if says_where:
        lines.append(f"(The best match is at start={whole.find(sentences[found[0]])}.)")
    return "\n".join(lines)


def _read_from(whole: str, start: int, room: int) -> str:
    if start >= len(whole):
        raise ToolError(f"The result has only {len(whole)} characters.", ErrorCode.INVALID_ARGUMENTS)
    part = whole_words(whole[start:], room)
    end = start + len(part)
    return part if end == len(whole) else f"{part}\n(Go on with start={end}, of {len(whole)}.)"
