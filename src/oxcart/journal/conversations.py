"""A conversation is a named list of runs; what was said stays in their journals."""

import json
from pathlib import Path

from oxcart.core.errors import StorageError
from oxcart.journal.store import checked_name
from oxcart.system.storage import private_folder, replacing, storing

VERSION = 1


class Conversation:
    def __init__(self, home: Path, name: str) -> None:
        self._path = home / "conversations" / f"{checked_name(name, 'conversation name')}.json"

    def runs(self) -> tuple[str, ...]:
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["version"] > VERSION:
                raise StorageError(f"{self._path} was written by a newer Oxcart. Upgrade to open it.")
            return tuple(stored["runs"])
        except FileNotFoundError:
            return ()
        except (ValueError, LookupError, TypeError) as error:
            raise StorageError(f"{self._path} is damaged. Use another conversation name.") from error

    def add(self, run_id: str) -> None:
        from filelock import FileLock

        folder = private_folder(self._path.parent)
        with storing(folder), FileLock(folder / ".lock"), replacing(self._path) as temporary:
            runs = list(dict.fromkeys([*self.runs(), run_id]))
            stored = {"format": "oxcart-conversation", "version": VERSION, "runs": runs}
            temporary.write_text(json.dumps(stored, indent=2), encoding="utf-8")
