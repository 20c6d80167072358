"""A file of delimited text, such as CSV, as a table."""

from oxcart.core.limits import Limits
from oxcart.files.encoding import decode
from oxcart.files.file import File
from oxcart.files.tables.delimited import Delimited
from oxcart.files.tables.grid import Grid, grid_of_text
from oxcart.files.tables.kinds import Sheet
from oxcart.files.tables.layout import find_layout

_HEAD_BYTES = 64_000


def sheets(file: File, limits: Limits) -> list[Sheet]:
    head = Delimited(decode(start_of(file, _HEAD_BYTES), file.name).text, file.name).head()
    return [Sheet(None, find_layout(head).columns)]


def start_of(file: File, size: int) -> bytes:
    start = file.read_bytes(size)
    return start if len(start) < size else start[: start.rfind(b"\n") + 1 or size]


def grid(file: File, sheet: None, limits: Limits, data: bytes | None = None) -> Grid:
    file.check_size(limits.table_bytes)
    decoded = decode(data or file.read_bytes(), file.name)
    return grid_of_text(decoded.text, file.name, decoded.notes)
