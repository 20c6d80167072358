"""The only file system that sandboxed code sees.

Reads go through the workspace's own checks and decoding. Writes are held in memory, and reach the output
folder only when the program has ended well.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from pydantic_monty import NOT_HANDLED, MontyFileHandle, StatResult

from oxcart.builtin.resources import Resources
from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import size_of
from oxcart.files.encoding import decode
from oxcart.files.file import File

WORKSPACE = PurePosixPath("/workspace")
OUTPUT = PurePosixPath("/output")
_MOST_FILES = 1000
_WRITING = ("Path.write_text", "Path.write_bytes", "Path.append_text", "Path.append_bytes")
_AS_PYTHON = {ErrorCode.NOT_FOUND: FileNotFoundError, ErrorCode.OUTSIDE_WORKSPACE: PermissionError}


class SandboxFiles:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self.written: dict[str, bytearray] = {}
        self.files_read: dict[str, None] = {}
        self.notes: list[str] = []
        self.refusal: ToolError | None = None
        """The last thing that was refused, which explains the program's failure best if it is the cause."""
        self._bytes_written = 0

    def __call__(self, *, name: str, args: tuple[Any, ...], **_: Any) -> Any:
        """Answer one of Monty's calls to the operating system."""
        with self.refusing():
            match name, args:
                case "open", (path, mode):
                    self._open(path, mode)
                    return MontyFileHandle(str(path), mode)
                case "Path.read_text", (path,):
                    return self._text(path)
                case "Path.read_bytes", (path,):
                    return self._bytes(path)
                case _, (path, data) if name in _WRITING:
                    content = data.encode() if isinstance(data, str) else data
                    self._write(path, content, append="append" in name)
                    return len(data)
                case "Path.exists" | "Path.is_file" | "Path.is_dir" | "Path.is_symlink", (path,):
                    return name.removeprefix("Path.") in self._facts(path)
                case "Path.iterdir", (path,):
                    children = {below.partition("/")[0] for below in self._below(path)}
                    return [path / child for child in sorted(children)]
                case "Path.scan", (path,):
                    return self._scan(path)
                case "Path.stat", (path,):
                    return self._stat(path)
                case "Path.resolve" | "Path.absolute", (path,):
                    return path
                case "Path.mkdir", (path,):
                    self._name(path)  # which refuses one that is outside
                    return None  # a folder comes into being with its first file
                case "time.sleep" | "asyncio.sleep", (seconds,):
                    current_cancellation().sleep(seconds)
                    return None
                case "Path.unlink" | "Path.rmdir" | "Path.rename", _:
                    raise ToolError(
                        "The workspace is read-only: nothing can be deleted or moved.", ErrorCode.WRITE_FAILED
                    )
        return NOT_HANDLED

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Hand a tool's error to the program as one that Python code knows how to catch."""
        try:
            yield
        except ToolError as error:
            self.refusal = error
            raise _AS_PYTHON.get(error.code, OSError)(str(error)) from None

    def resolve(self, path: PurePosixPath | str) -> File:
        file = self._resources.workspace.resolve(self._name(WORKSPACE / path))
        self.files_read[file.name] = None
        return file

    def _name(self, path: PurePosixPath) -> str:
        for root in (WORKSPACE, OUTPUT):
            if path.is_relative_to(root):
                return str(path.relative_to(root))
        raise ToolError(f"{path} is outside the workspace. Use a relative path.", ErrorCode.OUTSIDE_WORKSPACE)

    def _open(self, path: PurePosixPath, mode: str) -> None:
        if "w" in mode or "a" in mode:
            self._write(path, b"", append="a" in mode)
        elif self._name(path) not in self.written:
            self.resolve(path)

    def _bytes(self, path: PurePosixPath) -> bytes:
        if self._name(path) in self.written:
            return bytes(self.written[self._name(path)])
        file = self.resolve(path)
        file.check_size(self._resources.limits.text_bytes)
        return file.read_bytes()

    def _text(self, path: PurePosixPath) -> str:
        if path.suffix == ".py" and "is_file" not in self._facts(path):
            raise FileNotFoundError(str(path))  # an import, looking for its module
        decoded = decode(self._bytes(path), self._name(path))
        self.notes += decoded.notes
        return decoded.text

    def _write(self, path: PurePosixPath, data: bytes, *, append: bool) -> None:
        name = self._name(path)
        if name not in self.written:
            self._resources.output.locate(name)
        self._bytes_written += len(data)
        limit = self._resources.limits.output_bytes
        if self._bytes_written > limit or len(self.written) > _MOST_FILES:
            message = f"A program may write up to {size_of(limit)} in {_MOST_FILES:,} files."
            raise ToolError(message, ErrorCode.TOO_LARGE)
        if not append or name not in self.written:
            copies = append and "is_file" in self._facts(path)
            self.written[name] = bytearray(self._text(path).encode() if copies else b"")
        self.written[name] += data

    def _facts(self, path: PurePosixPath) -> set[str]:
        if path in (WORKSPACE, OUTPUT):
            return {"exists", "is_dir"}
        if self._name(path) in self.written:
            return {"exists", "is_file"}
        if not self._resources.has_workspace or path.is_relative_to(OUTPUT):
            return set()
        place = self._resources.workspace.locate(self._name(path))
        facts = {"exists": place.exists(), "is_file": place.is_file(), "is_dir": place.is_dir()}
        return {fact for fact, holds in facts.items() if holds}

    def _stat(self, path: PurePosixPath) -> StatResult:
        if "is_dir" in self._facts(path):
            return StatResult.dir_stat()
        if self._name(path) in self.written:
            return StatResult.file_stat(len(self.written[self._name(path)]))
        workspace = self._resources.workspace
        stat = workspace.locate(workspace.resolve(self._name(path)).name).stat()
        return StatResult.file_stat(stat.st_size, mtime=stat.st_mtime)

    def _below(self, path: PurePosixPath) -> list[str]:
        listed = self._resources.has_workspace and not path.is_relative_to(OUTPUT)
        files = self._resources.workspace.files() if listed else []
        names = [*(file.name for file in files), *self.written]
        prefix = f"{self._name(path)}/".removeprefix("./")
        below = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
        if not below and "is_dir" not in self._facts(path):
            raise ToolError(f"The folder {self._name(path)} does not exist.", ErrorCode.NOT_FOUND)
        return below

    def _scan(self, path: PurePosixPath) -> list[tuple[str, bool, bool, bool]]:
        """Every entry below, as (path, is_dir, is_file, is_symlink). Monty applies the pattern and depth."""
        files = dict.fromkeys(self._below(path))
        folders = {str(folder) for name in files for folder in PurePosixPath(name).parents} - {"."}
        return [(name, name not in files, name in files, False) for name in ["", *sorted([*folders, *files])]]
