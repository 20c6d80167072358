"""A conversation is a named list of runs; what was said stays in their journals."""

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from oxcart.core.errors import InputError, StorageError
from oxcart.core.journal.store import Runs, checked_name
from oxcart.core.system.storage import (
    PRIVATE,
    private_folder,
    read_versioned,
    replacing,
    storing,
)

VERSION = 1


class Conversation:
    def __init__(self, home: Path, name: str) -> None:
        self._home = home
        self._path = home / "conversations" / f"{checked_name(name, 'conversation name')}.json"

    def runs(self) -> tuple[str, ...]:
        return self._read()[0]

    def title(self) -> str:
        """Empty unless the user gave it one."""
        return self._read()[1]

    def _read(self) -> tuple[tuple[str, ...], str]:
        try:
            stored = read_versioned(self._path, VERSION)
            runs = tuple(checked_name(each, "run id") for each in stored["runs"])
            return runs, str(stored.get("title", ""))
        except FileNotFoundError:
            return (), ""
        except (ValueError, LookupError, TypeError, InputError) as error:
            raise StorageError(f"{self._path} is damaged. Use another conversation name.") from error

    def turns(self) -> list[str]:
        """Its runs whose journals still exist."""
        return list(filter(Runs(self._home).exists, self.runs()))

    def folders(self) -> dict[str, str | None]:
        """By run. A damaged journal names none, so that its fault shows wherever the conversation goes on."""
        runs, found = Runs(self._home), dict.fromkeys(self.turns())
        for run_id in found:
            with suppress(StorageError, InputError):
                found[run_id] = runs.start_of(run_id).workspace
        return found

    def turns_in(self, folder: str | None) -> list[str]:
        """One name in two folders is two conversations. Without a folder, it is seen if there is only one."""
        folders = self.folders()
        if folder is None and len({*folders.values()} - {None}) <= 1:
            return list(folders)
        return [run_id for run_id, its in folders.items() if its in (None, folder)]

    def changed_at(self) -> float:
        try:
            return self._path.stat().st_mtime
        except OSError:
            return 0.0

    def add(self, run_id: str) -> None:
        self._change(lambda runs: list(dict.fromkeys([*runs, run_id])))

    def remove(self, run_ids: Collection[str]) -> None:
        self._change(lambda runs: [each for each in runs if each not in run_ids])

    def rename(self, title: str) -> None:
        self._change(list, title)

    def _change(self, changed: Callable[[tuple[str, ...]], list[str]], title: str | None = None) -> None:
        from filelock import FileLock

        folder = private_folder(self._path.parent)
        with storing(folder), FileLock(folder / ".lock", mode=PRIVATE):
            before, title_before = self._read()
            runs = changed(before)
            if not (runs or title):
                self._path.unlink(missing_ok=True)
                return
            with replacing(self._path) as temporary:
                stored = {"format": "oxcart-conversation", "version": VERSION, "runs": runs}
                if title := title_before if title is None else title:
                    stored["title"] = title
                temporary.write_text(json.dumps(stored, indent=2), encoding="utf-8")


def conversation_names(home: Path) -> list[str]:
    return sorted(path.stem for path in (home / "conversations").glob("*.json"))
