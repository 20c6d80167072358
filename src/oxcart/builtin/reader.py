"""The `file_reader` tool."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from oxcart.builtin.resources import BuiltinTool
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.messages import Source
from oxcart.files.documents import Document
from oxcart.files.passages import Line, Passage
from oxcart.search.ranking import Hit, close_to_best
from oxcart.tools.results import ToolOutput

Positive = Annotated[int, Field(ge=1)]
_CLOSE_TO_BEST = 0.5


class FileReader(BuiltinTool):
    """Read a file. With a query, only the parts that match it.

    Args:
        query: Words to look for in a long file
    """

    name = "file_reader"

    def __call__(
        self,
        path: str,
        max_chars: Positive = 2000,
        query: str | None = None,
        start_line: Positive | None = None,
        end_line: Positive | None = None,
        page: Positive | None = None,
        sheet: str | None = None,
    ) -> ToolOutput:
        file = self._resources.workspace.resolve(path)
        document = self._resources.reader.read(file)
        if start_line and end_line and end_line < start_line:
            raise ToolError("end_line comes before start_line.", ErrorCode.INVALID_ARGUMENTS)
        span = _Span(start_line, end_line, page, sheet)
        if query and query.strip():
            passages = (each for each in document.passages() if span.holds(each, each.line))
            hits = self._resources.hits_in(file, passages, query)
            content, sources, cut = _matching(document, span, hits, max_chars)
        else:
            content, sources, cut = _in_order(document, span, max_chars)
        notes = (*document.notes, *filter(None, [cut]))
        value = {"content": content, "num_chars": len(content), "source": file.name, "truncated": bool(cut)}
        return ToolOutput(value, content, sources, notes)


class _Span:
    """The part of a document that was asked for."""

    def __init__(self, start: int | None, end: int | None, page: int | None, sheet: str | None) -> None:
        self._start, self._end, self._page, self._sheet = start or 1, end, page, sheet
        self.is_whole = start in (None, 1) and (end, page, sheet) == (None, None, None)

    def holds(self, place: Line | Passage, number: int | None) -> bool:
        """What a format does not have, such as pages in a text file, does not narrow anything."""
        on_page = None in (self._page, place.page) or self._page == place.page
        on_sheet = (
            self._sheet is None or place.sheet is None or self._sheet.casefold() == place.sheet.casefold()
        )
        return on_page and on_sheet and (number is None or self._start <= number <= (self._end or number))


def _matching(
    document: Document, span: _Span, hits: list[Hit], max_chars: int
) -> tuple[str, tuple[Source, ...], str]:
    if not hits:
        content, sources, cut = _in_order(document, span, max_chars)
        return content, sources, cut and f"Nothing in {document.name} matches the query; this is its start."
    close = [hit.passage for hit in close_to_best(hits, _CLOSE_TO_BEST)]
    blocks: dict[Passage, str] = {}
    for passage in close:
        place = str(passage.source).removeprefix(passage.path).strip(", ")
        block = f"[{place}] {passage.with_heading}"
        if blocks and sum(map(len, blocks.values())) + len(blocks) + len(block) > max_chars:
            break
        blocks[passage] = block
    content = "\n".join(blocks.values())
    cut = ""
    if len(content) > max_chars:
        cut = "The best passage is cut; raise max_chars."
    elif len(blocks) < len(hits):
        cut = f"These are the best {len(blocks)} of {len(hits)} matching passages."
    return content[:max_chars], tuple(passage.source for passage in blocks), cut


def _in_order(document: Document, span: _Span, max_chars: int) -> tuple[str, tuple[Source, ...], str]:
    shown: list[Line] = []
    parts: list[str] = []
    size = -1
    for position, line in enumerate(document.lines(), start=1):
        if span.holds(line, line.number or position):
            if (line.page, line.sheet) != ((shown[-1].page, shown[-1].sheet) if shown else (None, None)):
                parts.append(f"[page {line.page}]" if line.page else f"[sheet {line.sheet}]")
                size += len(parts[-1]) + 1
            shown.append(line._replace(number=line.number or position))
            parts.append(line.text)
            size += len(line.text) + 1
            if size > max_chars + 1:
                break
    if not shown and not span.is_whole:
        raise ToolError(
            f"{document.name} has nothing there. {_extent(document.lines())}", ErrorCode.INVALID_ARGUMENTS
        )
    content = "\n".join(parts)
    cut = ""
    if content[max_chars:].strip("\n") or size > max_chars + 1:
        on_sheet = f"sheet={shown[-1].sheet}, " if shown[-1].sheet else ""
        onward = (
            f"go on with {on_sheet}start_line={shown[-1].number}" if len(shown) > 1 else "raise max_chars"
        )
        cut = f"Cut at {max_chars:,} characters. Give a query, or {onward}."
    content = content[:max_chars]
    return content, (_source(document.name, [line for line in shown if line.text], content),), cut


def _source(name: str, lines: list[Line], excerpt: str) -> Source:
    if not lines or (lines[0].page, lines[0].sheet) != (lines[-1].page, lines[-1].sheet):
        return Source(name, excerpt=excerpt)
    if lines[0].page:
        return Source(name, page=lines[0].page, excerpt=excerpt)
    return Source(name, lines[0].number, lines[-1].number, sheet=lines[0].sheet, excerpt=excerpt)


def _extent(lines: Iterable[Line]) -> str:
    everything = [line for line in lines if line.text]
    if not everything:
        return "It is empty."
    if everything[-1].sheet:
        return f"Its sheets are: {', '.join(dict.fromkeys(str(line.sheet) for line in everything))}."
    last = everything[-1]
    return f"Its last page with text is {last.page}." if last.page else f"It ends at line {last.number}."
