"""What the built-in tools of one agent share."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.core.model import JobModel
from oxcart.core.scope import scope_if_any
from oxcart.core.system.worker import Worker
from oxcart.files.documents import Reader
from oxcart.files.file import File
from oxcart.files.output import OutputFolder
from oxcart.files.passages import Passage
from oxcart.files.readers import is_data
from oxcart.files.tables.catalog import Catalog
from oxcart.files.tables.naming import Tables
from oxcart.files.workspace import Workspace
from oxcart.files.written import note_written
from oxcart.search.ranking import RELATED, Hit, rank
from oxcart.search.terms import query_terms

if TYPE_CHECKING:
    from oxcart.search.folder import FolderIndex

_MOST_HITS = 30


class Resources:
    def __init__(self, workspace: Workspace | None, output: OutputFolder, home: Path, limits: Limits) -> None:
        self.has_workspace = workspace is not None
        self._output = output
        self.limits = limits
        self.worker = Worker(limits.memory_bytes)
        self.reader = Reader(limits, self.worker)
        self._workspace = workspace
        self.home = home
        self.model_outside_a_run: Callable[[], JobModel]

    @property
    def output(self) -> OutputFolder:
        scope, limits = scope_if_any(), self.limits
        if scope and scope.output_dir:
            return OutputFolder(scope.output_dir, limits.reserved_names, hidden_files=limits.hidden_files)
        return self._output

    def save(self, name: str, data: bytes, *, by_model: bool = True, overwrite: bool = False) -> Path:
        path = self.output.write(name, data, overwrite=overwrite)
        note_written(path, by_model=by_model)
        if self._workspace and not by_model:
            self._workspace.add_result(path)
        return path

    @property
    def workspace(self) -> Workspace:
        if self._workspace is None:
            raise ToolError("There is no workspace to read from.", ErrorCode.NOT_FOUND)
        return self._workspace

    @cached_property
    def tables(self) -> Tables:
        return Tables(self.workspace, self.reader, self.limits, self.worker, self.home)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.workspace, self.tables, self.limits, self.worker)

    @cached_property
    def index(self) -> "FolderIndex":
        from oxcart.search.folder import FolderIndex  # it brings NumPy

        return FolderIndex(self.workspace, self.reader, self.limits, self.home)

    def hits_in(self, file: File, passages: Iterable[Passage], query: str) -> list[Hit]:
        """Among these passages of the file. The index is asked only if the query's words find little."""
        among = list(passages)
        hits = rank(among, query)
        most_matched = max((len(hit.matched) for hit in hits), default=0)
        if 2 * most_matched > len(query_terms(query)) or is_data(file.name):
            return hits
        found = self.index.search(query, _MOST_HITS, lambda each: each.name == file.name)
        known = set(among)
        by_both = [hit for hit in found.hits if hit.passage in known]
        return by_both if any(hit.likeness >= RELATED for hit in by_both) else hits

    def close(self) -> None:
        if index := vars(self).pop("index", None):
            index.close()
        self.worker.close()


class BuiltinTool:
    """A subclass is called as the tool. Its docstring is what a model is told of it."""

    name: str
    __call__: Callable[..., Any]

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
