"""The built-in tools, by name."""

from typing import Any

from oxcart.builtin.calculator import Calculator
from oxcart.builtin.code import CodeExecutor
from oxcart.builtin.converters import FileWriter, FormatConverter, ReadAndConvert
from oxcart.builtin.docstore import Lookup, QuickSearch, Search
from oxcart.builtin.jobs.compare import Compare
from oxcart.builtin.jobs.extract import ExtractFields, ExtractRows
from oxcart.builtin.jobs.saving import DrawChart, SaveTable, WriteReport
from oxcart.builtin.jobs.summarise import Summarise
from oxcart.builtin.reader import FileReader
from oxcart.builtin.resources import BuiltinTool, Resources
from oxcart.builtin.search import LocalFileSearch, SearchAndAnalyze
from oxcart.builtin.tables import TableAnalyzer, TableQuery
from oxcart.core.errors import InputError
from oxcart.tools.tool import Tool


def _by_name(*tools: type[BuiltinTool]) -> dict[str, type[BuiltinTool]]:
    return {each.name: each for each in tools}


_STANDALONE = _by_name(Calculator, CodeExecutor, FormatConverter, FileWriter)
_READING = _by_name(FileReader, LocalFileSearch, TableAnalyzer, TableQuery, ReadAndConvert, SearchAndAnalyze)
JOBS = _by_name(ExtractFields, Summarise, Compare, SaveTable, DrawChart, WriteReport)
_WHEN_NAMED = _by_name(QuickSearch, Search, Lookup, ExtractRows)
_ALL = _STANDALONE | _READING | JOBS | _WHEN_NAMED
NAMES = tuple(_ALL)
_WRITING = {CodeExecutor.name, FormatConverter.name, FileWriter.name, ReadAndConvert.name, *JOBS}


def builtin_names(resources: Resources) -> list[str]:
    """Without a workspace, only the tools that need none."""
    return [*_STANDALONE, *(_READING | JOBS if resources.has_workspace else ())]


def builtin_tool(name: str, resources: Resources) -> Tool[..., Any]:
    if name not in _STANDALONE and not resources.has_workspace:
        raise InputError(f"The tool {name} reads a folder. Give the agent one with workspace=.")
    # They keep their own time limits, so this one only catches a sandbox that fails to stop.
    timeout = resources.limits.seconds + 10 if name == CodeExecutor.name else None
    only_reads = name not in _WRITING
    return Tool(
        _ALL[name](resources),
        timeout=timeout,
        read_only=only_reads,
        concurrent=only_reads,
        idempotent=only_reads or name in JOBS,  # at worst, a job saves a second copy
        repeatable=name == Lookup.name,
    )
