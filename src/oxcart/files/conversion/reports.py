"""A report as Word or Markdown. Its text stays text in either."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from oxcart.core.text import well_formed
from oxcart.files.conversion.data import Rows
from oxcart.files.conversion.exporting import export, markdown_text

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MARKDOWN = {"Title": "# ", "Heading 1": "## ", "List Bullet": "- "}


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["Title", "Heading 1", "Normal", "List Bullet", "Caption"] = "Normal"


@dataclass(frozen=True)
class Picture:
    content: bytes
    """A PNG."""
    file_name: str = ""
    """Of its copy beside a Markdown file."""


Block = Paragraph | Rows | Picture


def as_markdown(blocks: Sequence[Block]) -> bytes:
    return well_formed("\n\n".join(map(_in_markdown, blocks)) + "\n").encode()


def _in_markdown(block: Block) -> str:
    if isinstance(block, Rows):
        return export(_as_shown(block), "markdown").text
    if isinstance(block, Picture):
        return f"![]({quote(block.file_name)})"
    return _MARKDOWN.get(block.style, "") + re.sub(r"(?=[*`]|^[#>+-])", r"\\", markdown_text(block.text))


def as_word(blocks: Sequence[Block]) -> bytes:
    from docx import Document
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Cm

    document, stream = Document(), io.BytesIO()
    document.core_properties.author = document.core_properties.comments = ""
    for block in blocks:
        if isinstance(block, Paragraph):
            document.add_paragraph(_in_xml(block.text), block.style)
        elif isinstance(block, Picture):
            document.add_picture(io.BytesIO(block.content), width=Cm(15))
        else:
            table = document.add_table(0, len(block.columns), "Light List Accent 1")
            are_numbers = [any(map(_is_a_number, column)) for column in zip(*block.rows, strict=True)]
            for row in (block.columns, *_as_shown(block).rows):
                for cell, text, is_number in zip(table.add_row().cells, row, are_numbers, strict=True):
                    cell.text = _in_xml(text)
                    cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_number else None
            document.add_paragraph()
    document.save(stream)
    return stream.getvalue()


def _as_shown(table: Rows) -> Rows:
    columns = map(shown_column, zip(*table.rows, strict=True))
    return Rows(table.columns, list(zip(*columns, strict=True)))


def shown_column(cells: Sequence[Any]) -> list[str]:
    """Amounts get the same places. Whole numbers may be years or codes, and stay as they are."""
    has_fractions = any(isinstance(cell, float) for cell in cells)
    is_small = any(isinstance(cell, float) and 0 < abs(cell) < 1 for cell in cells)
    form = ",.6g" if is_small and all(abs(cell) < 1e4 for cell in cells if _is_a_number(cell)) else ",.2f"
    return [
        format(cell, form) if has_fractions and _is_a_number(cell) else "" if cell is None else str(cell)
        for cell in cells
    ]


def _is_a_number(cell: Any) -> bool:
    return type(cell) in (int, float)


def _in_xml(text: str) -> str:
    return _NOT_IN_XML.sub(" ", well_formed(text))
