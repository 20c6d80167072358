"""The tools of the self-ask and document store styles, which take one phrase and give a few lines."""

from itertools import takewhile

from oxcart.builtin.presenting import show_passages
from oxcart.builtin.resources import BuiltinTool
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.guidance import Offer, Situation
from oxcart.core.messages import ToolResult
from oxcart.core.scope import current_scope
from oxcart.search.ranking import rank
from oxcart.tools.results import ToolOutput

_MOST_CALLS = 4
"""After so many, a guided model is only wandering."""


class _PhraseTool(BuiltinTool):
    examples = ()

    def offer(self, situation: Situation) -> Offer | None:
        return Offer(needed=not situation.results) if len(situation.results) < _MOST_CALLS else None

    def _search(self, phrase: str, top_k: int) -> ToolOutput:
        found = self._resources.index.search(phrase, top_k)
        passages = [hit.passage for hit in found.hits]
        text = show_passages(passages) or found.nothing
        return ToolOutput(text, text, tuple(passage.source for passage in passages), found.notes)


class QuickSearch(_PhraseTool):
    """Find the two passages that best answer a simple question."""

    name = "quick_search"

    def __call__(self, query: str) -> ToolOutput:
        return self._search(query, 2)


class Search(_PhraseTool):
    """Open the document that best fits a topic, and show its best passage."""

    name = "Search"

    def __call__(self, topic: str) -> ToolOutput:
        return self._search(topic, 1)


class Lookup(_PhraseTool):
    """Show the next passage with a term in the document that Search opened last."""

    name = "Lookup"

    def __call__(self, term: str) -> ToolOutput:
        # The open document and the place in it follow from the run's results, so they survive a resume.
        latest_first = current_scope().situation.results[::-1]
        since = list(takewhile(lambda result: not _opens_document(result), latest_first))
        if len(since) == len(latest_first):
            raise ToolError("No document is open. Use Search first.", ErrorCode.NOT_FOUND)
        file = self._resources.workspace.resolve(latest_first[len(since)].sources[0].path)
        hits = rank(self._resources.reader.read(file).passages(), term)
        seen = sum((each.call.name, each.call.args) == (self.name, {"term": term}) for each in since)
        if seen >= len(hits):
            text = f"{file.name} has no {'more ' if hits else ''}passages with {term}."
            return ToolOutput(text, text)
        passage = hits[seen].passage
        text = f"({seen + 1} of {len(hits)}) {passage.with_heading}"
        return ToolOutput(text, text, (passage.source,))

    def offer(self, situation: Situation) -> Offer | None:
        return super().offer(situation) if any(map(_opens_document, situation.results)) else None


def _opens_document(result: ToolResult) -> bool:
    return result.call.name == Search.name and bool(result.sources)
