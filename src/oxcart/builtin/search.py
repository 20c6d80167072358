"""The `local_file_search` and `search_and_analyze` tools."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from oxcart.builtin.presenting import show_passages
from oxcart.builtin.resources import BuiltinTool
from oxcart.builtin.tables import TableAnalyzer
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import count_of, shorten
from oxcart.files.file import File
from oxcart.files.readers import is_data
from oxcart.tools.results import ToolOutput


class LocalFileSearch(BuiltinTool):
    """Search the user's files by keywords.

    Args:
        root_dir: Search only this folder
        file_types: Such as ["md", "pdf"]
    """

    name = "local_file_search"

    def __call__(
        self,
        query: str,
        root_dir: str | None = None,
        file_types: list[str] | None = None,
        top_k: Annotated[int, Field(ge=1, le=100)] = 5,
    ) -> ToolOutput:
        if not query.strip():
            raise ToolError("The query is empty. Give words to look for.", ErrorCode.INVALID_ARGUMENTS)
        folder = self._folder(root_dir or ".")
        suffixes = tuple(f".{kind.lower().lstrip('*.')}" for kind in file_types or ())

        def within(file: File) -> bool:
            return f"{file.name}/".startswith(folder) and file.name.lower().endswith(suffixes or "")

        found = self._resources.index.search(query, top_k, within if folder or suffixes else None)
        passages = [hit.passage for hit in found.hits]
        results = [
            {"path": passage.path, "score": float(f"{hit.score:.4g}"), "snippet": passage.with_heading}
            | {"line": passage.line, "page": passage.page, "sheet": passage.sheet}
            for hit, passage in zip(found.hits, passages, strict=True)
        ]
        return ToolOutput(
            {"results": results, "files_searched": found.searched, "files_unreadable": found.unreadable},
            show_passages(passages) or found.nothing,
            tuple(passage.source for passage in passages),
            found.notes,
        )

    def _folder(self, root_dir: str) -> str:
        workspace = self._resources.workspace
        path = workspace.locate(root_dir)
        if not path.exists():
            raise ToolError(f"The folder {shorten(root_dir)} does not exist.", ErrorCode.NOT_FOUND)
        return "" if path == workspace.root else f"{workspace.name_of(path)}/"


class SearchAndAnalyze(BuiltinTool):
    """Find the table that best fits some keywords, and describe it."""

    name = "search_and_analyze"

    def __call__(self, query: str) -> ToolOutput:
        found = self._resources.index.search(query, 50, lambda file: is_data(file.name))
        if not found.hits:
            message = f"None of {count_of(found.searched, 'table file')} matches {shorten(query)!r}."
            raise ToolError(" ".join([message, *found.notes]), ErrorCode.NOT_FOUND)
        best = found.hits[0].passage
        analysis = TableAnalyzer(self._resources)(best.path, sheet=best.sheet)
        others = list(dict.fromkeys(hit.passage.path for hit in found.hits))[1:4]
        choice = [f"{best.path} matched best; so did, less well, {', '.join(others)}."] if others else []
        return replace(
            analysis, value={"query": query, **analysis.value}, notes=(*choice, *analysis.notes, *found.notes)
        )
