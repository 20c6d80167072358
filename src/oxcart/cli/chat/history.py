"""The editor's history."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from prompt_toolkit.history import History

from oxcart.cli.terminal import print_error
from oxcart.core.errors import StorageError
from oxcart.journal.typed import TypedLines
from oxcart.system.storage import storing

_MOST_ENTRIES = 1000
_LONGEST_ENTRY = 10_000


class InputHistory(History):
    """A file that cannot be used is reported once and left alone, and the history then lasts for one chat."""

    def __init__(self, home: Path) -> None:
        super().__init__()
        self._lines = TypedLines(home)
        self._is_usable = True

    def load_history_strings(self) -> Iterable[str]:
        with self._unless_unusable():
            return self._lines.read()[::-1]
        return []

    def store_string(self, string: str) -> None:
        if not self._is_usable or not string.strip() or len(string) > _LONGEST_ENTRY:
            return
        with self._unless_unusable():
            self._lines.change(lambda entries: [*entries, string][-_MOST_ENTRIES:])

    @contextmanager
    def _unless_unusable(self) -> Iterator[None]:
        try:
            with storing(self._lines.path):
                yield
        except StorageError as error:
            self._is_usable = False
            print_error(error)
