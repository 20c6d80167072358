"""The registry of readers: for each suffix, how a file gives its lines and its tables."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from oxcart.core.errors import InputError
from oxcart.files.file import OLE, ZIP, File
from oxcart.files.formats import plain
from oxcart.files.passages import Line
from oxcart.files.tables import delimited

SQLITE = b"SQLite format 3"
FROM_OCR = "That text is from OCR, which may mistake a figure."


@dataclass(frozen=True)
class Format:
    structure: Callable[[str], Iterable[Line]] = plain.prose
    """From its text to its lines, unless it has a parser."""
    parser: str = ""
    """A module of `formats` with `read(file, limits)`. It runs in the worker."""
    tables: str = ""
    """A module of `files` with `sheets` and `grid`. Without one, its tables are those among its lines."""
    is_data: bool = False
    """It is nothing but tables, so a model is shown their columns."""
    is_markup: bool = False
    convert: Callable[[bytes], str] | None = None
    """A programmer's, from its bytes to Markdown."""
    remedy: str = ""
    """For a format that may hold an answer, but has no reader."""


def _html(text: str) -> Iterable[Line]:
    from oxcart.files.formats import html

    return html.read(text)


DELIMITED = Format(delimited.lines, tables="formats.separated", is_data=True)
_TAB_SEPARATED = Format(delimited.lines, tables=DELIMITED.tables)
WORKBOOK = Format(parser="sheets.workbook", tables="formats.sheets.workbook", is_data=True)
PICTURE = Format(parser="ocr")
_DATABASE = Format(parser="records", tables="formats.records", is_data=True)
_HTML, _MAIL = Format(_html, is_markup=True), Format(parser="mail")
_WORD, _CONVERTED = Format(parser="word.document"), Format(parser="converted")

_FORMATS = {
    suffix: each
    for suffixes, each in {
        ".txt .text .md .markdown .rst": Format(),
        ".log .out": Format(plain.log),
        ".json .jsonl .ndjson": Format(plain.json, tables="formats.records"),
        ".geojson .ipynb": Format(plain.json),
        ".yaml .yml": Format(plain.yaml),
        ".toml .ini .cfg .conf": Format(plain.sections),
        ".html .htm .xhtml": _HTML,
        ".csv .tsv .tab": DELIMITED,
        ".xlsx .xlsm .xlsb .xls .ods": WORKBOOK,
        ".parquet .sqlite .sqlite3 .db": _DATABASE,
        ".pdf": Format(parser="pdf.document"),
        ".docx .docm .dotx": _WORD,
        ".pptx .pptm .ppsx": Format(parser="slides"),
        ".doc .wps .ppt .odt .odp .rtf": _CONVERTED,
        ".epub": Format(parser="epub"),
        ".eml .mht .mhtml": _MAIL,
        ".png .jpg .jpeg .tif .tiff .bmp .webp": PICTURE,
        ".msg .pst": Format(remedy="Save the mail as .eml."),
        ".pages .one .pub .vsdx .xps .ofd .caj .djvu .mobi .dps": Format(remedy="Save it as a PDF."),
        ".numbers .et .mdb .accdb": Format(remedy="Save its tables as xlsx."),
        ".zip .7z .rar": Format(remedy="Unpack it."),
        ".heic": Format(remedy="Save it as a JPEG."),
    }.items()
    for suffix in suffixes.split()
}

_OFTEN_MISNAMED = (".csv", ".tsv", ".tab", ".txt", ".xls", ".doc", ".docx", ".rtf", ".db")
_HTML_TAG = re.compile(rb"<(?:!doctype html|html|table|body|meta|style)")


def register_reader(suffix: str, convert: Callable[[bytes], str]) -> None:
    """Read files with this suffix by a function from their bytes to Markdown."""
    if not re.fullmatch(r"\.?\w+", suffix):
        raise InputError(f"{suffix!r} is not a suffix. Give one such as '.ics'.")
    _FORMATS[f".{suffix.lower().lstrip('.')}"] = Format(convert=convert)


def register_installed_reader(suffix: str) -> None:
    """From a package's entry point. Installing one does nothing until it is named."""
    from importlib.metadata import entry_points

    installed, name = entry_points(group="oxcart.readers"), suffix.lower().lstrip(".")
    if name not in installed.names:
        others = ", ".join(sorted(installed.names)) or "none"
        raise InputError(f"No installed package has a reader {name!r}. Installed: {others}.")
    try:
        register_reader(name, installed[name].load())
    except Exception as error:
        raise InputError(f"Cannot load the reader {name}: {type(error).__name__}: {error}.") from error


def listed_format(name: str) -> Format | None:
    """By a file's name alone."""
    return _FORMATS.get(name[name.rfind(".") :].lower())


def is_data(name: str) -> bool:
    return bool((listed := listed_format(name)) and listed.is_data)


def edition_of(file: File) -> str:
    """Changes when the file gains a reader, so that it is indexed again."""
    listed = listed_format(file.name) or Format()
    return getattr(listed.convert, "__qualname__", "") or "ocr" * (bool(listed.parser) and has_ocr())


@cache
def has_ocr() -> bool:
    return find_spec("rapidocr") is not None


def format_of(file: File) -> Format:
    """A file is often not what it is called: an export named .xls or .doc may be a web page."""
    listed = listed_format(file.name)
    if listed is None:
        is_a_log = ".log." in file.name  # rotated, as in app.log.1
        return Format(plain.log if is_a_log else plain.source_code if file.suffix else plain.prose)
    if listed.convert or file.suffix not in _OFTEN_MISNAMED:
        return listed
    start = file.read_bytes(2048)
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").lower()
    if file.suffix == ".txt":
        return _TAB_SEPARATED if delimited.is_tab_separated(text) else listed
    if file.suffix == ".db":
        return listed if start.startswith(SQLITE) else Format()
    if start.startswith((ZIP, OLE)):
        is_word = start.startswith(ZIP) and file.suffix != ".rtf"
        return WORKBOOK if listed.is_data else _WORD if is_word else _CONVERTED
    if text.startswith(b"mime-version:"):
        return _MAIL
    if text.startswith(b"<") and _HTML_TAG.search(text) and b"<workbook" not in text:
        return _HTML
    return DELIMITED if listed.is_data else _CONVERTED if text.startswith(b"{\\rtf") else listed
