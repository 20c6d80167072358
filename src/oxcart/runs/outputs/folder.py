"""An output folder. Files are replaced whole, and logs appended to."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from oxcart.core.errors import InputError
from oxcart.system.storage import (
    PRIVATE,
    home_folder,
    is_state,
    make_folder,
    private_folder,
    replacing,
    storing,
)

_FLAG = "--outdir"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        with storing(self.path, _FLAG):
            make_folder(self.path)

    def inner(self, name: str) -> "Folder":
        if (self.path / name).resolve().parent != self.path:
            raise InputError(f"{self.path / name} leads out of the output folder. Remove the link.")
        return Folder(self.path / name)

    def write(self, name: str, content: str | bytes | Iterable[str]) -> Path:
        with (
            storing(self.path, _FLAG),
            replacing(self.path / name) as temporary,
            temporary.open("wb") as file,
        ):
            for part in [content] if isinstance(content, str | bytes) else content:
                file.write(part if isinstance(part, bytes) else part.encode(errors="replace"))
        return self.path / name

    def write_json(self, name: str, value: Any) -> Path:
        return self.write(name, json.dumps(value, ensure_ascii=False, indent=2) + "\n")

    def log(self, name: str, entries: Iterable[Any]) -> None:
        lines = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries)
        with storing(self.path, _FLAG):
            if is_state(self.path):
                (self.path / name).touch(PRIVATE)
            with (self.path / name).open("ab") as file:
                file.write(lines.encode(errors="replace"))

    def remove(self, pattern: str) -> None:
        with storing(self.path, _FLAG):
            for file in self.path.glob(pattern):
                file.unlink()

    @contextmanager
    def held(self) -> Iterator[None]:
        """For this process alone. The lock lies elsewhere, so that the folder holds only results."""
        name = hashlib.sha256(bytes(self.path)).hexdigest()[:24]
        locks = private_folder(home_folder() / "locks")
        lock = FileLock(locks / name, mode=PRIVATE, thread_local=False)
        with storing(locks):
            try:
                lock.acquire(0)
            except Timeout:
                raise InputError(
                    f"Another run is writing to {self.path}. Wait, or choose another {_FLAG}."
                ) from None
        try:
            yield
        finally:
            lock.release()
