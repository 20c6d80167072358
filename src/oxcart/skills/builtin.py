"""The built-in tools, by name."""

from collections.abc import Callable
from typing import Any

from oxcart.core.errors import InputError
from oxcart.skills.calculator import Calculator
from oxcart.skills.code import CodeExecutor
from oxcart.skills.converters import FileWriter, FormatConverter, ReadAndConvert
from oxcart.skills.docstore import Lookup, QuickSearch, Search
from oxcart.skills.reader import FileReader
from oxcart.skills.resources import Resources
from oxcart.skills.search import LocalFileSearch, SearchAndAnalyze
from oxcart.skills.tables import TableAnalyzer, TableQuery
from oxcart.tools.tool import Tool

_Factory = Callable[[Resources], Callable[..., Any]]

_STANDALONE: dict[str, _Factory] = {
    Calculator.name: lambda _: Calculator(),
    CodeExecutor.name: CodeExecutor,
    FormatConverter.name: FormatConverter,
    FileWriter.name: FileWriter,
}
_READING: dict[str, _Factory] = {
    FileReader.name: FileReader,
    LocalFileSearch.name: LocalFileSearch,
    TableAnalyzer.name: TableAnalyzer,
    TableQuery.name: TableQuery,
    ReadAndConvert.name: ReadAndConvert,
    SearchAndAnalyze.name: SearchAndAnalyze,
}
_FOR_STYLES: dict[str, _Factory] = {QuickSearch.name: QuickSearch, Search.name: Search, Lookup.name: Lookup}
NAMES = (*_STANDALONE, *_READING, *_FOR_STYLES)
_WRITING = {CodeExecutor.name, FormatConverter.name, FileWriter.name, ReadAndConvert.name}


def builtin_names(resources: Resources) -> list[str]:
    """Without a workspace, only the tools that need none."""
    return [*_STANDALONE, *(_READING if resources.has_workspace else ())]


def builtin_tool(name: str, resources: Resources) -> Tool[..., Any]:
    factories = _STANDALONE | _READING | _FOR_STYLES
    if name not in factories:
        raise InputError(f"There is no built-in tool {name!r}. Choose among {', '.join(factories)}.")
    if name not in _STANDALONE and not resources.has_workspace:
        raise InputError(f"The tool {name} reads a folder. Give the agent one with workspace=.")
    # They keep their own time limits, so this one only catches a sandbox that fails to stop.
    timeout = resources.limits.seconds + 10 if name == CodeExecutor.name else None
    function = factories[name](resources)
    only_reads = name not in _WRITING
    return Tool(
        function,
        timeout=timeout,
        read_only=only_reads,
        concurrent=only_reads,
        idempotent=only_reads,
        repeatable=name == Lookup.name,
    )
