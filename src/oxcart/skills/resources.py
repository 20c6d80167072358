"""What the built-in tools of one agent share."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.guidance import Situation
from oxcart.core.limits import Limits
from oxcart.core.scope import scope_if_any
from oxcart.files.documents import Reader
from oxcart.files.file import File
from oxcart.files.mentions import named_files, without_names
from oxcart.files.output import OutputFolder
from oxcart.files.tables.catalog import Catalog
from oxcart.files.tables.kinds import Shape, Table
from oxcart.files.tables.suffixes import TABLE_SUFFIXES
from oxcart.files.workspace import Workspace
from oxcart.files.written import note_written
from oxcart.search.index import Index
from oxcart.skills import cues
from oxcart.system.worker import Worker

MOST_TABLES_IN_VIEW = 4
_FINISHING_TOOLS = (
    "calculator",
    "code_executor",
    "file_writer",
    "format_converter",
    "read_and_convert",
    "table_analyzer",
    "table_query",
)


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
    def catalog(self) -> Catalog:
        return Catalog(self.workspace, self.limits, self.worker)

    @cached_property
    def index(self) -> Index:
        return Index(self.workspace, self.reader, self.limits, self._home)

    def close(self) -> None:
        self.worker.close()

    def files_in_view(self, situation: Situation) -> list[File]:
        """Those that the question names, and those that the model has seen something of."""
        named = situation.evidence.named or [
            file.name for file in named_files(situation.question, self.workspace).found
        ]
        files = []
        for name in dict.fromkeys([*named, *(source.path for source in situation.sources)]):
            with suppress(ToolError):
                files.append(self.workspace.resolve(name))
        return files

    def shapes_of(self, files: Sequence[File], question: str) -> list[Shape]:
        """Of the first few tables in these files. They are loaded together, ready for a join."""
        tables: list[Table] = []
        for file in files:
            if file.suffix in TABLE_SUFFIXES:
                tables += self.catalog.tables_in(file)
        # Of many sheets, those that the question names.
        if len(tables) > MOST_TABLES_IN_VIEW:
            tables.sort(key=lambda table: (table.sheet or "").lower() not in question.lower())
        return self.catalog.shapes(tuple(tables[:MOST_TABLES_IN_VIEW]), question) if tables else []


def is_a_lookup(situation: Situation) -> bool:
    """Shown a few figures and a calculator, a weak model does a sum that nobody asked for."""
    question = without_names(situation.question, situation.evidence.named)
    if cues.TOTAL.search(situation.evidence.text):  # the total may be stated
        question = cues.TOTAL.sub(" ", question)
    is_computed = cues.asks_for_a_calculation(question) or cues.asks_for_a_statistic(question)
    return bool(situation.sources) and not is_computed


def is_settled(situation: Situation) -> bool:
    """Calls only lead a weak model astray once it has computed something, or if its files are missing."""
    return situation.has_run(*_FINISHING_TOOLS) or situation.evidence.found_nothing
