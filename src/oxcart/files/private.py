"""The files that a model may not see unless the user allows it: hidden ones, and keys."""

import os
import re
import stat

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import shorten

_KEY_FILE = re.compile(
    r"(?i)id_(?:rsa|dsa|ecdsa|ed25519)[^.]*(?:\.(?:bak|old))?|.*\.(?:pem|key|ppk|p8|p12|pfx|jks|keystore|kdbx?|gpg|env)"
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]{0,200}?[A-Za-z0-9+/]{40}")
_LARGEST_KEY_FILE = 32_000


def is_private(name: str) -> bool:
    """Of one part of a path. Windows drops the dots and spaces at a name's end, and what follows a colon."""
    is_hidden = name.startswith(".") and name not in (".", "..")
    return is_hidden or _KEY_FILE.fullmatch(name.partition(":")[0].rstrip(". ")) is not None


def is_marked_hidden(status: os.stat_result) -> bool:
    """By Windows's attribute, or by macOS's flag."""
    attributes, flags = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN or flags & stat.UF_HIDDEN)


def holds_a_key(content: bytes) -> bool:
    """A key may go by any name, as one in a cloud account's JSON does."""
    return len(content) <= _LARGEST_KEY_FILE and _PRIVATE_KEY.search(content) is not None


def out_of_reach(name: str) -> ToolError:
    return ToolError(
        f"{shorten(name, 120)} is hidden or a key file, and so out of reach. The user can allow that with"
        " --hidden-files.",
        ErrorCode.OUTSIDE_WORKSPACE,
    )
