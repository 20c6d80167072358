"""What was typed in earlier chats, in one private file that several chats can share."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from prompt_toolkit.history import History

from oxcart.cli.terminal import print_error
from oxcart.core.errors import StorageError
from oxcart.system.storage import PRIVATE, private_folder, refuse_if_newer, replacing, storing

VERSION = 1
_MOST_ENTRIES = 1000
_LONGEST_ENTRY = 10_000


class InputHistory(History):
    """A file that cannot be used is reported once and left alone, and the history then lasts for one chat."""

    def __init__(self, home: Path) -> None:
        super().__init__()
        self._path = home / "chat-history.json"
        self._is_usable = True

    def load_history_strings(self) -> Iterable[str]:
        with self._unless_unusable():
            return self._entries()[::-1]
        return []

    def store_string(self, string: str) -> None:
        if not self._is_usable or not string.strip() or len(string) > _LONGEST_ENTRY:
            return
        lock = ".chat-history.lock"
        with self._unless_unusable(), FileLock(private_folder(self._path.parent) / lock, mode=PRIVATE):
            entries = [*self._entries(), string][-_MOST_ENTRIES:]
            with replacing(self._path, private=True) as temporary:
                stored = {"format": "oxcart-chat-history", "version": VERSION, "entries": entries}
                temporary.write_text(json.dumps(stored, ensure_ascii=False, indent=2), "utf-8", "replace")

    def _entries(self) -> list[str]:
        try:
            stored = json.loads(self._path.read_bytes())
            refuse_if_newer(self._path, stored["version"], VERSION)
            return [entry for entry in stored["entries"] if isinstance(entry, str)]
        except FileNotFoundError:
            return []
        except (ValueError, LookupError, TypeError) as error:
            raise StorageError(f"{self._path} is damaged. Delete it to have a history again.") from error

    @contextmanager
    def _unless_unusable(self) -> Iterator[None]:
        try:
            with storing(self._path):
                yield
        except StorageError as error:
            self._is_usable = False
            print_error(error)
