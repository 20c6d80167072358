"""Where Oxcart keeps its state, and writes that happen whole or not at all."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from oxcart.core.errors import StorageError

SETTINGS_FILE = "oxcart.toml"


def home_folder() -> Path:
    """Runs, conversations, indexes and saved caches."""
    return _from_environment("OXCART_HOME") or platformdirs.user_data_path("oxcart", appauthor=False)


def models_folder() -> Path:
    # Not under OXCART_HOME: starting with a fresh home should not cost gigabytes of downloads.
    default = platformdirs.user_cache_path("oxcart", appauthor=False) / "models"
    return _from_environment("OXCART_MODELS") or default


def settings_file(named: str | os.PathLike[str] | None = None) -> Path | None:
    """The given one, else `OXCART_CONFIG`, else the current folder's, else the user's."""
    if named := named or os.environ.get("OXCART_CONFIG"):
        return Path(named).expanduser()
    folders = (Path(), platformdirs.user_config_path("oxcart", appauthor=False))
    return next((file for folder in folders if (file := folder / SETTINGS_FILE).is_file()), None)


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


def private_folder(path: Path, setting: str = "OXCART_HOME") -> Path:
    """Create a folder that only its owner can open: state holds the user's text."""
    with storing(path, setting):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block succeeds."""
    temporary = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()
