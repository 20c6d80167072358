"""Which files are tables."""

from oxcart.files.file import File
from oxcart.files.formats.archive import OLE, ZIP

DELIMITED = (".csv", ".tsv", ".tab")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = DELIMITED + WORKBOOKS


def is_workbook(file: File) -> bool:
    """Exports called .xls are often text, and a workbook is sometimes renamed to .csv."""
    if file.suffix in (*DELIMITED, ".xls"):
        return file.read_bytes(4) in (ZIP, OLE)
    return file.suffix in WORKBOOKS
