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
from oxcart.files.documents import Reader
from oxcart.files.file import File, fold
from oxcart.files.listing import Listing
from oxcart.files.readers import PICTURE, format_of, is_data, listed_format
from oxcart.files.tables.alike import LikeFiles, signature_of
from oxcart.files.tables.kinds import Sheet, Table
from oxcart.files.tables.quoting import key_of
from oxcart.files.workspace import Workspace, not_looked_in
from oxcart.system.worker import Worker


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
        signature = next(signature_of(each) for each in self._sheets(table.file) if each.name == table.sheet)
        group = self._alike.groups(files, table.file).get(signature)
        return self._of_group(signature, *group) if group and table.file in group[1] else None

    def named(self, name: str, listing: Listing) -> Table:
        """Oxcart's own output is a table only under a name that none of the user's has."""
        files, key = listing.searched + listing.ignored, key_of(name)
        uses = _uses_of_names(files)
        if "*" in name or "?" in name:
            return self._matching(name, files)
        if listed_format(name) or "/" in name or "\\" in name:
            return self.one_of(self._workspace.resolve(name))
        known: list[str] = []
        # Data files come first, so a document of the same name does not get in their way.
        for candidates in (_data(files), _documents(files), _data(listing.outputs)):
            owners = [
                (file, self._shown(file, _name_among(file, uses)))
                for file in candidates
                if key in _names_of(file.name)
            ]
            owners = [(file, tables) for file, tables in owners if tables]
            if len(owners) > 1:
                choices = ", ".join(tables[0].name for _, tables in owners[:8])
                raise ToolError(
                    f"Several tables are called {name}. Use one of: {choices}.", ErrorCode.AMBIGUOUS_NAME
                )
            if owners:
                return _pick(*owners[0], None)
            parts = [
                (table, key == f"{prefix}_{key_of(table.part)}")
                for file in candidates
                for prefix in _names_of(file.name)
                if key.startswith(f"{prefix}_")
                for table in self._all(file, _name_among(file, uses))
            ]
            if len(exact := [table for table, matches in parts if matches]) == 1:
                return exact[0]
            known += [table.name for table, _ in parts if table.part]
        for signature, (called, members) in (
            self._alike.groups(listing.searched).items() if "_all" in key else ()
        ):
            if called == key:
                return self._of_group(signature, called, members)
        for file in _data(files):  # a database's tables also go by their own names
            if format_of(file).parser == "records" and file.suffix != ".parquet":
                known += [table.name for table in self._all(file, _name_among(file, uses))]
                if own := [
                    each for each in self._all(file, _name_among(file, uses)) if key_of(each.part) == key
                ]:
                    return own[0]
        known = list(dict.fromkeys(known or (_names_of(file.name)[0] for file in _data(files))))
        listed = known if len(known) <= 12 else difflib.get_close_matches(key, known, n=8, cutoff=0)
        message = f"There is no table {name}. Tables include: {', '.join(listed) or 'none'}."
        raise ToolError(f"{message} {not_looked_in(listing)}".strip(), ErrorCode.NOT_FOUND)

    def _matching(self, pattern: str, files: Sequence[File]) -> Table:
        wanted = fold(pattern).replace("\\", "/").removeprefix("./").replace("**/", "").replace("[", "[[]")
        fitting = [
            file for file in files if listed_format(file.name) and fnmatchcase(fold(file.name), wanted)
        ]
        parts = [
            table
            for file in sorted(fitting, key=lambda file: file.name)
            for table in self._shown(file, file.name)[:1]
        ]
        if not parts:
            raise ToolError(f"No table's file matches {pattern}.", ErrorCode.NOT_FOUND)
        for at, part in reversed(list(enumerate(parts))):  # a workbook's other sheets, if they are alike
            if is_data(part.file.name) and not part.cells:
                parts[at : at + 1] = self._with_columns(
                    part.file,
                    signature_of(next(each for each in self._sheets(part.file) if each.name == part.sheet)),
                ) or [part]
        return Table(pattern, parts[0].file, parts=tuple(parts))

    def _of_group(self, signature: str, name: str, files: Sequence[File]) -> Table:
        return Table(
            name,
            files[0],
            parts=tuple(part for file in files for part in self._with_columns(file, signature)),
        )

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
        tables = [
            Table(
                "",
                file,
                None,
                document.notes,
                number,
                rows[0].page,
                rows[0].number,
                tuple(row.cells for row in rows),
            )
            for number, rows in enumerate(document.tables(), start=1)
        ]
        return sorted(tables, key=lambda table: -len(table.cells) * len(table.cells[0]))


def _data(files: Sequence[File]) -> list[File]:
    return [file for file in files if is_data(file.name)]


def _documents(files: Sequence[File]) -> list[File]:
    kinds = ((file, listed_format(file.name)) for file in files)
    return [file for file, kind in kinds if kind and not (kind is PICTURE or kind.is_data or kind.remedy)]


def _uses_of_names(files: Sequence[File]) -> tuple[Counter[str], Counter[str]]:
    """By data files, and by documents."""
    data, documents = (
        Counter(name for file in each for name in _names_of(file.name))
        for each in (_data(files), _documents(files))
    )
    return data, documents


def _name_among(file: File, uses: tuple[Counter[str], Counter[str]]) -> str:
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
