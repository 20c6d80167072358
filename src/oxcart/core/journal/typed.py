"""What was typed in earlier chats, in one private file that several chats can share."""

import json
from collections.abc import Callable
from pathlib import Path

from oxcart.core.errors import StorageError
from oxcart.core.system.storage import locked, read_versioned, replacing, storing

VERSION = 1


class TypedLines:
    def __init__(self, home: Path) -> None:
        self.path = home / "chat-history.json"

    def read(self) -> list[str]:
        try:
            stored = read_versioned(self.path, VERSION)
            return [entry for entry in stored["entries"] if isinstance(entry, str)]
        except FileNotFoundError:
            return []
        except (ValueError, LookupError, TypeError) as error:
            raise StorageError(f"{self.path} is damaged. Delete it to have a history again.") from error

    def change(self, changed: Callable[[list[str]], list[str]]) -> None:
        busy = StorageError(f"Another chat does not let go of {self.path}.")
        with locked(self.path.with_name(".chat-history.lock"), 10, busy), storing(self.path):
            stored = {"format": "oxcart-chat-history", "version": VERSION, "entries": changed(self.read())}
            with replacing(self.path, private=True) as temporary:
                temporary.write_text(json.dumps(stored, ensure_ascii=False, indent=2), "utf-8", "replace")
