"""The text layer of a PDF, by page."""

import ctypes
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import pypdfium2

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.files.file import File
from oxcart.files.formats.archive import damaged, encrypted
from oxcart.files.passages import Line, Outline

# Ligatures, and the radicals that some fonts give in place of ordinary Chinese characters.
_LOOKALIKES = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5]")
_STAMP_CHARACTERS = 40
_HEADING_SCALE = 1.15


def read(file: File, limits: Limits) -> tuple[list[Line], list[str]]:
    file.check_size(limits.document_bytes)
    try:
        document = pypdfium2.PdfDocument(file.read_bytes())
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.IGNORECASE):
            raise encrypted(file) from error
        raise damaged(file, "it is damaged, or not a PDF") from error
    sized: list[tuple[Line, float]] = []
    scanned = []
    for number, page in enumerate(document, start=1):
        on_page = _lines_of(page, number) + [(Line(each, page=number), 0.0) for each in _fields_of(page)]
        sized += on_page
        if sum(len(line.text) for line, _ in on_page) < _STAMP_CHARACTERS and _has_picture(page):
            scanned.append(number)
        page.close()
    if len(scanned) == len(document) or (scanned and not sized):
        message = f"{file.name} is a scanned PDF: its pages are pictures without text. Run OCR on it first."
        raise ToolError(message, ErrorCode.SCANNED_DOCUMENT)
    notes = []
    if scanned:
        pages = ", ".join(map(str, scanned[:20])) + (" and more" if len(scanned) > 20 else "")
        notes.append(f"{file.name} has scanned pages, which were not read: {pages}.")
    return _with_headings(sized), notes


def _lines_of(page: Any, number: int) -> list[tuple[Line, float]]:
    """Each line with the size of its letters."""
    text_page = page.get_textpage()
    lines = []
    for found in re.finditer(r"\S[^\r\n]*", text_page.get_text_range()):
        # PDFium marks a hyphen at a line's end with U+FFFE or U+0002.
        text = re.sub("[\ufffe\x02]", "-", _LOOKALIKES.sub(_ordinary, found[0])).rstrip()
        index = pypdfium2.raw.FPDFText_GetCharIndexFromTextIndex(text_page, found.start())
        _, bottom, _, top = text_page.get_charbox(index, loose=True) if index >= 0 else (0, 0, 0, 0)
        lines.append((Line(text, page=number), top - bottom))
    return lines


def _fields_of(page: Any) -> Iterator[str]:
    """What was typed into a form is not in the text layer."""
    for index in range(pypdfium2.raw.FPDFPage_GetAnnotCount(page)):
        field = pypdfium2.raw.FPDFPage_GetAnnot(page, index)
        name, value = (_string_of(field, key) for key in (b"T", b"V"))
        pypdfium2.raw.FPDFPage_CloseAnnot(field)
        if value and value != "Off":
            yield f"Form field {name}: {' '.join(value.split())}"


def _string_of(annotation: Any, key: bytes) -> str:
    size = pypdfium2.raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = (ctypes.c_ushort * (size // 2 + 1))()
    pypdfium2.raw.FPDFAnnot_GetStringValue(annotation, key, buffer, size)
    return bytes(buffer).decode("utf-16-le", errors="replace").rstrip("\x00")


def _ordinary(found: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", found[0])


def _has_picture(page: Any) -> bool:
    width, height = page.get_size()
    for picture in page.get_objects(filter=[pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = picture.get_bounds()
        if (right - left) * (top - bottom) > width * height / 4 or not page.get_textpage().count_chars():
            return True
    return False


def _with_headings(sized: list[tuple[Line, float]]) -> list[Line]:
    """A PDF marks no headings, so a short line in larger letters is taken for one."""
    sizes = sorted(size for line, size in sized for _ in range(1 + len(line.text) // 20))
    outline = Outline()
    lines = []
    for line, size in sized:
        is_heading = size > sizes[len(sizes) // 2] * _HEADING_SCALE and len(line.text) < 80
        lines.append(outline.place(line, -round(size) if is_heading else None))
    return lines
