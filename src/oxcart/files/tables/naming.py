"""The workspace's tables, and what each is called."""

import difflib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PurePosixPath

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.core.system.worker import Worker
from oxcart.core.text import count_of
from oxcart.files.documents import Reader
from oxcart.files.file import File, fold
from oxcart.files.listing import Listing
from oxcart.files.readers import PICTURE, format_of, is_data, listed_format
from oxcart.files.tables.alike import LikeFiles, signature_of
from oxcart.files.tables.kinds import Sheet, Table
from oxcart.files.tables.quoting import key_of
from oxcart.files.workspace import Workspace, not_looked_in

_Uses = tuple[Counter[str], Counter[str]]
"""How many data files go by each name, and how many documents."""


@lru_cache(maxsize=1 << 16)
def _names_of(path: str) -> tuple[str, ...]:
    """From the shortest to the fullest."""
    own = PurePosixPath(path)
    return tuple(dict.fromkeys(key_of(name) for name in (own.stem, str(own.with_suffix("")), own.name, path)))


class Tables:
    def __init__(
        self, workspace: Workspace, reader: Reader, limits: Limits, worker: Worker, home: Path
    ) -> None:
        self._workspace, self._reader, self._limits, self._worker = workspace, reader, limits, worker
        # A `File` includes its version, so a changed file is not found in these.
        self._sheets = lru_cache(maxsize=4096)(self._list_sheets)
        self._in_document = lru_cache(maxsize=8)(self._find_in_document)
        self._alike = LikeFiles(self._sheets, workspace.root, home, limits.indexing_seconds)

    def within(self, file: File) -> list[Table]:
        """The likeliest first, and none that is hidden."""
        return self._shown(file, _name_among(file, _uses_of_names(self._workspace.files())))

    def one_of(self, file: File, sheet: str | None = None) -> Table:
        name = _name_among(file, _uses_of_names(self._workspace.files()))
        return _pick(file, self._shown(file, name) if sheet is None else self._all(file, name), sheet)

    def joined(self, table: Table, files: Sequence[File]) -> Table | None:
        """The tables with the same columns as this one, as one table, if there are several."""
        if table.cells or table.parts or not is_data(table.file.name):
            return None
        signature = self._signature(table)
        group = self._alike.groups(files, table.file).get(signature)
        return self._of_group(signature, *group) if group and table.file in group[1] else None

    def named(self, name: str, listing: Listing) -> Table:
        """Data files come first, so neither a document nor Oxcart's output takes a name from one."""
        files, key = listing.searched + listing.ignored, key_of(name)
        if "*" in name or "?" in name:
            return self._matching(name, files)
        uses, near = _uses_of_names(files), list[str]()
        if not any(key in each for each in uses):
            # Outside quotes, a small model drops the slashes of a path.
            meant = [file for file in _data(files) if key in _names_of(file.name.replace("/", ""))]
            if len(meant) == 1:
                return self.one_of(meant[0])
        if listed_format(name) or "/" in name or "\\" in name:
            return self.one_of(self._workspace.resolve(name))
        table = (
            self._among(_data(files), key, uses, near)
            or self._group_called(key, listing.searched)
            or self._among(_documents(files), key, uses, near)
            or self._in_a_database(key, files, uses)
            or self._among(_data(listing.outputs), key, uses, near)
        )
        if table:
            return table
        known = list(dict.fromkeys(near or (_names_of(file.name)[0] for file in _data(files))))
        listed = known if len(known) <= 12 else difflib.get_close_matches(key, known, n=8, cutoff=0)
        message = f"There is no table {name}. Tables include: {', '.join(listed) or 'none'}."
        raise ToolError(f"{message} {not_looked_in(listing)}".strip(), ErrorCode.NOT_FOUND)

    def _among(self, files: Sequence[File], key: str, uses: _Uses, near: list[str]) -> Table | None:
        """By its file's name, or that and its sheet. `near` gets the other sheets of such a file."""
        owners = [self._shown(file, _name_among(file, uses)) for file in files if key in _names_of(file.name)]
        if len(owners := list(filter(None, owners))) > 1:
            choices = ", ".join(tables[0].name for tables in owners[:8])
            raise ToolError(
                f"Several tables are called {key}. Use one of: {choices}.", ErrorCode.AMBIGUOUS_NAME
            )
        if owners:
            return _pick(owners[0][0].file, owners[0], None)
        parts = [
            (table, key == f"{prefix}_{key_of(table.part)}")
            for file in files
            for prefix in _names_of(file.name)
            if key.startswith(f"{prefix}_")
            for table in self._all(file, _name_among(file, uses))
        ]
        near += [table.name for table, _ in parts if table.part]
        exact = [table for table, matches in parts if matches]
        return exact[0] if len(exact) == 1 else None

    def _group_called(self, key: str, files: Sequence[File]) -> Table | None:
        groups = self._alike.groups(files) if "_all" in key else {}
        return next((self._of_group(each, *group) for each, group in groups.items() if group[0] == key), None)

    def _in_a_database(self, key: str, files: Sequence[File], uses: _Uses) -> Table | None:
        """Its tables also go by their own names, where only one has that."""
        tables = [
            table
            for file in _data(files)
            if format_of(file).parser == "records"
            for table in self._all(file, _name_among(file, uses))
            if key_of(table.part) == key
        ]
        return tables[0] if len(tables) == 1 else None

    def _matching(self, pattern: str, files: Sequence[File]) -> Table:
        """Each file's likeliest table, with those of its sheets that have the same columns."""
        wanted = fold(pattern).replace("\\", "/").removeprefix("./").replace("**/", "").replace("[", "[[]")
        parts: list[Table] = []
        for file in sorted(files, key=lambda file: file.name):
            is_fit = listed_format(file.name) and fnmatchcase(fold(file.name), wanted)
            for first in self._shown(file, file.name)[:1] if is_fit else ():
                parts += self._with_columns(file, self._signature(first)) or [first]
        if not parts:
            raise ToolError(f"No table's file matches {pattern}.", ErrorCode.NOT_FOUND)
        return Table(pattern, parts[0].file, parts=tuple(parts))

    def _signature(self, table: Table) -> str:
        return next((signature_of(each) for each in self._sheets(table.file) if each.name == table.sheet), "")

    def _of_group(self, signature: str, name: str, files: Sequence[File]) -> Table:
        parts = tuple(part for file in files for part in self._with_columns(file, signature))
        waiting = self._alike.waiting
        note = (
            f"{count_of(waiting, 'file')} not yet compared, and so perhaps missing here. Ask again to go on."
        )
        return Table(name, files[0], notes=(note,) if waiting else (), parts=parts)

    def _with_columns(self, file: File, signature: str) -> list[Table]:
        return [
            Table(file.name, file, each.name)
            for each in self._sheets(file)
            if signature and signature_of(each) == signature
        ]

    def _shown(self, file: File, name: str) -> list[Table]:
        tables = self._all(file, name)
        shown = [table for table in tables if not table.is_hidden] or tables
        return [replace(shown[0], name=name)] if len(shown) == 1 else shown

    def _all(self, file: File, name: str) -> list[Table]:
        if format_of(file).tables:
            tables = [Table(name, file, each.name, is_hidden=each.is_hidden) for each in self._sheets(file)]
        else:
            tables = self._in_document(file)
        if not tables and is_data(file.name):
            raise ToolError(f"{file.name} is empty.", ErrorCode.UNREADABLE_FILE)
        return [
            replace(table, name=f"{name}_{key_of(table.part)}" if table.part else name) for table in tables
        ]

    def _list_sheets(self, file: File) -> list[Sheet]:
        target, seconds = f"oxcart.files.{format_of(file).tables}:sheets", self._limits.reading_seconds
        if not format_of(file).tables:
            return []
        found: list[Sheet] = self._worker.call(
            target, file, self._limits, what=f"Reading {file.name}", seconds=seconds
        )
        return found

    def _find_in_document(self, file: File) -> list[Table]:
        document = self._reader.read(file)
        tables = []
        for number, rows in enumerate(document.tables(), start=1):
            first, cells = rows[0], tuple(row.cells for row in rows)
            tables.append(Table("", file, None, document.notes, number, first.page, first.number, cells))
        return sorted(tables, key=lambda table: -len(table.cells) * len(table.cells[0]))


def _data(files: Sequence[File]) -> list[File]:
    return [file for file in files if is_data(file.name)]


def _documents(files: Sequence[File]) -> list[File]:
    kinds = ((file, listed_format(file.name)) for file in files)
    return [file for file, kind in kinds if kind and not (kind is PICTURE or kind.is_data or kind.remedy)]


def _uses_of_names(files: Sequence[File]) -> _Uses:
    data, documents = (
        Counter(name for file in each for name in _names_of(file.name))
        for each in (_data(files), _documents(files))
    )
    return data, documents


def _name_among(file: File, uses: _Uses) -> str:
    """Its shortest that no other file has."""
    names, rivals = _names_of(file.name), uses[:1] if is_data(file.name) else uses
    own = min(1, sum(each[names[-1]] for each in rivals))
    return next((name for name in names if sum(each[name] for each in rivals) <= own), file.name)


def _pick(file: File, tables: list[Table], sheet: str | None) -> Table:
    if not tables:
        raise ToolError(f"{file.name} has no table. Read it with file_reader.", ErrorCode.UNSUPPORTED_FORMAT)
    if sheet is not None:
        for table in tables:
            if key_of(sheet) in (key_of(table.part or sheet), table.name):
                return table
        sheets = ", ".join(table.part for table in tables)
        raise ToolError(f"{file.name} has no sheet {sheet}. Its sheets are: {sheets}.", ErrorCode.NOT_FOUND)
    if len(tables) == 1:
        return tables[0]
    first, others = tables[0], ", ".join(table.name for table in tables[1:13]) + ", …" * (len(tables) > 13)
    kind = "table" if first.cells else "the sheet"
    note = f"This is {kind} {first.part} of {file.name}; the others are {others}."
    return replace(first, notes=(note, *first.notes))
