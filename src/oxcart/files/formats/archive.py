"""Checks on the containers of Office documents, before anything is unpacked."""

import zipfile

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.core.text import size_of
from oxcart.files.file import File

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BOMB_RATIO = 200
_HARMLESS_BYTES = 20_000_000


def damaged(file: File, cause: object) -> ToolError:
    cause = "the file is empty" if not file.size else cause
    message = f"{file.name} cannot be read as {file.suffix} ({cause}). Save it again from its program."
    return ToolError(message, ErrorCode.UNREADABLE_FILE)


def encrypted(file: File) -> ToolError:
    return ToolError(f"{file.name} is encrypted. Save a copy without a password.", ErrorCode.ENCRYPTED_FILE)


def check_container(file: File, limits: Limits) -> None:
    file.check_size(limits.document_bytes)
    start = file.read_bytes(4)
    if start == OLE and "EncryptedPackage".encode("utf-16-le") in file.read_bytes():
        raise encrypted(file)
    if start != ZIP:
        return
    try:
        with zipfile.ZipFile(file.location) as archive:
            unzipped = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise damaged(file, "it is truncated or damaged") from error
    if unzipped > min(limits.unzipped_bytes, max(_HARMLESS_BYTES, file.size * _BOMB_RATIO)):
        message = f"{file.name} unpacks to {size_of(unzipped)}, which is too large for its size or the limit."
        raise ToolError(message, ErrorCode.TOO_LARGE)
