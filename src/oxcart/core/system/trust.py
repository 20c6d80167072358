"""Which `oxcart.toml` holds. One that is merely found in the current folder may have come with a download."""

import hashlib
import json
import os
from pathlib import Path

import platformdirs

from oxcart.core.errors import InputError
from oxcart.core.system.storage import (
    SETTINGS_FILE,
    home_folder,
    locked,
    private_folder,
    read_versioned,
    replacing,
    storing,
)

VERSION = 1
_STORE = "trusted.json"


def settings_in_force(named: str | os.PathLike[str] | None = None) -> tuple[Path, bytes] | None:
    """The given one, else `OXCART_CONFIG`, else the current folder's if it is trusted, else the user's."""
    if named := named or os.environ.get("OXCART_CONFIG"):
        return (file := Path(named).expanduser()), content_of(file)
    if (found := _found_here()) and _is_trusted(*found):
        return found  # the very bytes that were checked
    return (_users_own(), content_of(_users_own())) if _users_own().is_file() else None


def untrusted(named: str | os.PathLike[str] | None = None) -> tuple[Path, bytes] | None:
    """The current folder's, if only the lack of a yes keeps it from holding."""
    found = None if named or os.environ.get("OXCART_CONFIG") else _found_here()
    return found if found and not _is_trusted(*found) else None


def not_used(file: Path) -> str:
    return f"{file} is not used, since it is new or has changed. Read it, and then run `oxcart trust`."


def trust(file: Path, content: bytes | None) -> None:
    """For as long as it has this content. `None` takes the trust back."""
    home = private_folder(home_folder())
    with locked(home / f".{_STORE}.lock", 10, InputError("Another command is changing what is trusted.")):
        files = {path: digest for path, digest in _trusted().items() if path != _key_of(file)}
        files |= {} if content is None else {_key_of(file): _digest(content)}
        with storing(home), replacing(home / _STORE, private=True) as temporary:
            temporary.write_text(
                json.dumps({"format": "oxcart-trust", "version": VERSION, "files": files}, indent=2)
            )


def content_of(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from None


def _users_own() -> Path:
    return platformdirs.user_config_path("oxcart", appauthor=False) / SETTINGS_FILE


def _found_here() -> tuple[Path, bytes] | None:
    file = Path(SETTINGS_FILE)
    if not file.is_file() or _key_of(file) == _key_of(_users_own()):
        return None
    return file.absolute(), content_of(file)


def _is_trusted(file: Path, content: bytes) -> bool:
    return _trusted().get(_key_of(file)) == _digest(content)


def _trusted() -> dict[str, str]:
    """A damaged list trusts nothing."""
    store = home_folder() / _STORE
    try:
        stored = read_versioned(store, VERSION)
        return dict(stored["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _key_of(file: Path) -> str:
    """By its folder, even if it is a link: a model's path in it is relative to that."""
    return str(file.parent.resolve() / file.name)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
