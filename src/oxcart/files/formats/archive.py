"""Documents that are zip files of XML: checks before anything is unpacked, and their parts."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from lxml import etree

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.core.text import size_of
from oxcart.files.file import OLE, ZIP, File

_BOMB_RATIO = 200
_HARMLESS_BYTES = 20_000_000


def check_container(file: File, limits: Limits) -> None:
    file.check_size(limits.document_bytes)
    start = file.read_bytes(4)
    if start == OLE and "EncryptedPackage".encode("utf-16-le") in file.read_bytes():
        raise file.encrypted()
    if start != ZIP:
        return
    try:
        with zipfile.ZipFile(file.location) as archive:
            unzipped = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise file.damaged("it is truncated or damaged") from error
    if unzipped > min(limits.unzipped_bytes, max(_HARMLESS_BYTES, file.size * _BOMB_RATIO)):
        message = f"{file.name} unpacks to {size_of(unzipped)}, which is too large for its size or the limit."
        raise ToolError(message, ErrorCode.TOO_LARGE)


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        # Some writers differ from their own links in case, or in the slash.
        self._names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names.values())

    def read(self, part: str) -> bytes:
        return self._archive.read(self._names[part.lower()])

    def xml(self, part: str) -> Any:
        """Of a part that is not there, an empty element."""
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(self.read(part) if part in self else b"<none/>", parser)

    def links(self, part: str, kind: str = "") -> dict[str, str]:
        """By id, the parts or addresses that an Office part refers to. Those of "" are the package's own."""
        folder, name = posixpath.split(part)
        return {
            link.get("Id"): link.get("Target")
            if link.get("TargetMode") == "External"
            else beside(part, link.get("Target", ""))
            for link in self.xml(posixpath.join(folder, "_rels", f"{name}.rels"))
            if link.get("Type", "").endswith(f"/{kind}" if kind else "")
        }

    def linked(self, part: str, kind: str, usual: str = "") -> str:
        return next(iter(self.links(part, kind).values()), usual)


@contextmanager
def open_package(file: File, limits: Limits, kind: str) -> Iterator[Package]:
    check_container(file, limits)
    try:
        with zipfile.ZipFile(file.location) as archive:
            yield Package(archive)
    except (zipfile.BadZipFile, zlib.error, KeyError, etree.XMLSyntaxError) as error:
        raise file.damaged(f"it is damaged, or not {kind}") from error


def beside(part: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(part), unquote(relative))).lstrip("/")


def tag_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Any, name: str = "val") -> str:
    """In whichever namespace, since the strict form of Office's formats has others."""
    if element is None:
        return ""
    # One with a namespace comes first: a slide has an id and an r:id, of which the second is the link.
    qualified: list[str] = [value for key, value in element.items() if key.endswith("}" + name)]
    return qualified[-1] if qualified else element.get(name) or ""


def text_in(element: Any) -> str:
    return "".join(element.itertext())


def whole_number(element: Any, default: int, name: str = "val") -> int:
    value = attribute(element, name)[:7]
    return int(value) if value.isdecimal() else default


def is_on(element: Any) -> bool:
    return element is not None and attribute(element) not in ("0", "false", "off")
