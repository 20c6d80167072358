"""What the built-in tools of one agent share."""

from functools import cached_property
from pathlib import Path

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.core.scope import scope_if_any
from oxcart.files.documents import Reader
from oxcart.files.output import OutputFolder
from oxcart.files.tables.catalog import Catalog
from oxcart.files.tables.naming import Tables
from oxcart.files.workspace import Workspace
from oxcart.files.written import note_written
from oxcart.search.index import Index
from oxcart.system.worker import Worker


class Resources:
    def __init__(self, workspace: Workspace | None, output: OutputFolder, home: Path, limits: Limits) -> None:
        self.has_workspace = workspace is not None
        self._output = output
        self.limits = limits
        self.worker = Worker(limits.memory_bytes)
        self.reader = Reader(limits, self.worker)
        self._workspace = workspace
        self._home = home

    @property
    def output(self) -> OutputFolder:
        scope, limits = scope_if_any(), self.limits
        own = scope and scope.output_dir
        return (
            OutputFolder(own, limits.reserved_names, hidden_files=limits.hidden_files)
            if own
            else self._output
        )

    def save(self, name: str, data: bytes, *, by_model: bool = True, overwrite: bool = False) -> Path:
        path = self.output.write(name, data, overwrite=overwrite)
        note_written(path, by_model=by_model)
        return path

    @property
    def workspace(self) -> Workspace:
        if self._workspace is None:
            raise ToolError("There is no workspace to read from.", ErrorCode.NOT_FOUND)
        return self._workspace

    @cached_property
    def tables(self) -> Tables:
        return Tables(self.workspace, self.reader, self.limits, self.worker, self._home)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.workspace, self.tables, self.limits, self.worker)

    @cached_property
    def index(self) -> Index:
        return Index(self.workspace, self.reader, self.limits, self._home)

    def close(self) -> None:
        self.worker.close()
