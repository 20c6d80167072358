"""Where Oxcart keeps its state, and writes that happen whole or not at all."""

import errno
import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from oxcart.core.errors import StorageError

SETTINGS_FILE = "oxcart.toml"
PRIVATE = 0o600
_PAUSES_WHILE_OPEN = (0.01, 0.05, 0.2, 0.5, 1.0) if os.name == "nt" else ()


def home_folder() -> Path:
    """Runs, conversations, indexes and saved caches."""
    return _from_environment("OXCART_HOME") or platformdirs.user_data_path("oxcart", appauthor=False)


def models_folder() -> Path:
    # Not under OXCART_HOME: starting with a fresh home should not cost gigabytes of downloads.
    default = platformdirs.user_cache_path("oxcart", appauthor=False) / "models"
    return _from_environment("OXCART_MODELS") or default


def _from_environment(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


@contextmanager
def storing(place: Path, setting: str = "OXCART_HOME") -> Iterator[None]:
    """Turn an operating system's error into one that names the place and the way out."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            message = f"The disk that holds {place} is full. Free some space, or point {setting} elsewhere."
        else:
            message = f"Cannot write to {place}: {error.strerror or error}. Point {setting} elsewhere."
        raise StorageError(message) from error


def refuse_if_newer(path: Path, version: int, known: int) -> None:
    if version > known:
        raise StorageError(f"{path} was written by a newer Oxcart. Upgrade to open it.")


def read_versioned(path: Path, known: int) -> dict[str, Any]:
    """A stored JSON object. One that is damaged raises ValueError, LookupError or TypeError."""
    stored: dict[str, Any] = json.loads(path.read_bytes())
    refuse_if_newer(path, stored["version"], known)
    return stored


def private_folder(path: Path, setting: str = "OXCART_HOME") -> Path:
    """Create a folder that only its owner can open: state holds the user's text."""
    with storing(path, setting):
        _make_private(path)
    return path


def _make_private(folder: Path) -> None:
    """`parents=True` would leave the folders above it, the home among them, open to all."""
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except FileNotFoundError:
        if folder.parent == folder:
            raise
        _make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def keep_private(database: Path | str) -> None:
    """SQLite takes no mode for a new file, but gives its logs the mode that the file has."""
    if isinstance(database, Path):
        with suppress(OSError):
            database.chmod(PRIVATE)


def is_state(path: Path) -> bool:
    places = filter(None, [home_folder(), _from_environment("OXCART_MEMORY")])
    return any(path.is_relative_to(each) or path.is_relative_to(os.path.realpath(each)) for each in places)


def state_places() -> list[Path]:
    """The home, and its parts that hold text or keys, for a workspace that is the home itself."""
    home = Path(os.path.realpath(home_folder()))
    parts = ("runs", "conversations", "memory", "indexes", "prefixes", "engines", "chat-history.json")
    memory = filter(None, [_from_environment("OXCART_MEMORY")])
    return [home, *(home / part for part in parts), *(Path(os.path.realpath(each)) for each in memory)]


@contextmanager
def locked(path: Path, wait_seconds: float, refusal: Exception) -> Iterator[None]:
    """Hold a lock whose file is gone afterward. filelock tries again if its file goes as it takes it."""
    from filelock import FileLock, Timeout

    lock = FileLock(private_folder(path.parent) / path.name, mode=PRIVATE, thread_local=False)
    with storing(path.parent):
        try:
            lock.acquire(wait_seconds)
        except Timeout:
            raise refusal from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and filelock removes it there
            path.unlink()
        lock.release()


def make_folder(path: Path) -> bool:
    """For output, which is the user's to share unless it lies in Oxcart's home. Whether it is private."""
    if private := is_state(path):
        _make_private(path)
    else:
        path.mkdir(parents=True, exist_ok=True)
    return private


@contextmanager
def replacing(path: Path, *, private: bool | None = None) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block succeeds.

    Unless `private` says, a file is private if it is state.
    """
    temporary = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        if is_state(path) if private is None else private:
            temporary.touch(PRIVATE)
        yield temporary
        _replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


def _replace(temporary: Path, path: Path) -> None:
    """Windows refuses while anyone has either file open, as a reader or a virus scanner briefly does."""
    for pause in _PAUSES_WHILE_OPEN:
        with suppress(PermissionError):
            temporary.replace(path)
            return
        time.sleep(pause)
    temporary.replace(path)
