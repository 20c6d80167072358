"""An output folder. Files are replaced whole, and logs appended to."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import Any

from oxcart.core.errors import InputError
from oxcart.core.system.storage import (
    PRIVATE,
    home_folder,
    locked,
    make_folder,
    replacing,
    storing,
)

FLAG = "--outdir"


class ResultsFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        with storing(self.path, FLAG):
            self._is_private = make_folder(self.path)

    def inner(self, name: str) -> "ResultsFolder":
        if (self.path / name).resolve().parent != self.path:
            raise InputError(f"{self.path / name} leads out of the output folder. Remove the link.")
        return ResultsFolder(self.path / name)

    def write(self, name: str, content: str | bytes | Iterable[str]) -> Path:
        target = self.path / name
        with (
            storing(self.path, FLAG),
            replacing(target, private=self._is_private) as temporary,
            temporary.open("wb") as file,
        ):
            for part in [content] if isinstance(content, str | bytes) else content:
                file.write(part if isinstance(part, bytes) else part.encode(errors="replace"))
        return target

    def write_json(self, name: str, value: Any) -> Path:
        return self.write(name, _indented(json.dumps(value)))

    def log(self, name: str, entries: Iterable[Any]) -> None:
        lines = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries)
        with storing(self.path, FLAG):
            if self._is_private:
                (self.path / name).touch(PRIVATE)
            with (self.path / name).open("ab") as file:
                file.write(lines.encode(errors="replace"))

    def remove(self, pattern: str) -> None:
        with storing(self.path, FLAG):
            for file in self.path.glob(pattern):
                file.unlink()

    def file_names(self) -> Iterator[str]:
        """With those of inner folders, as `inner/name`."""
        for parent, _, names in os.walk(self.path):
            inner = Path(parent).parts[len(self.path.parts) :]
            yield from ("/".join([*inner, name]) for name in names)

    def held(self) -> AbstractContextManager[None]:
        """For this process alone. The lock lies elsewhere, so that the folder holds only results."""
        name = hashlib.sha256(bytes(self.path)).hexdigest()[:24]
        refusal = InputError(f"Another run is writing to {self.path}. Wait, or choose another {FLAG}.")
        return locked(home_folder() / "locks" / name, 0, refusal)


@lru_cache(maxsize=16)
def _indented(compact: str) -> str:
    """Indenting is slow, and every task writes the same long list of tools."""
    return json.dumps(json.loads(compact), ensure_ascii=False, indent=2) + "\n"
