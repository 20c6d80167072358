"""From the blocks of all pages to lines: paragraphs joined, headings found, tables carried over pages."""

import re
from collections.abc import Iterator, Mapping, Sequence

from oxcart.files.formats.notation import CJK, joined
from oxcart.files.formats.pdf.geometry import Block, is_figure
from oxcart.files.passages import Line, Outline, row_line

_HEADING_SCALE = 1.15
_LABELLED = re.compile(r"[^\W\d][\w、 ]{1,11}[：:]")
"""A line of a form. In Chinese no capital shows that it is not the rest of the line above."""

Pages = Mapping[int | None, Sequence[Block]]
"""By number, which a lone picture lacks."""


def lines_of_pages(pages: Pages) -> Iterator[Line]:
    blocks = [block for page in pages.values() for block in page if block.text]
    sizes = sorted(block.size for block in blocks for _ in range(1 + len(block.text) // 20))
    spellings = {word.lower() for block in blocks for word in re.findall(r"\w+(?:-\w+)?", block.text)}
    outline = Outline()
    carried: tuple[Block, Line] | None = None
    for number, page in pages.items():
        earlier, carried = carried, None
        for block in _paragraphs(page, spellings):
            if not block.rows:
                # A PDF marks no headings, so a short line in larger letters is taken for one.
                is_heading = block.size > sizes[len(sizes) // 2] * _HEADING_SCALE and len(block.text) < 80
                yield outline.place(Line(block.text, page=number), -round(block.size) if is_heading else None)
                continue
            rows = _as_more_of(earlier[0], block) if earlier else None
            if earlier and rows is not None:
                table, first = earlier
                earlier = None
            else:
                table, first, rows = block, row_line(block.rows[0], None), block.rows[1:]
                yield outline.place(first._replace(page=number))
            for row in rows:
                line = row_line(row, first)._replace(page=number)
                yield outline.place(line if _is_header(first.cells) else line._replace(heading=""))
            if _is_header(first.cells) and (carried is None or len(table.columns) >= len(carried[0].columns)):
                carried = table, first


def _is_header(row: Sequence[str]) -> bool:
    return not any(
        cell.endswith((":", "：")) or (is_figure(cell) and not re.fullmatch(r"(19|20)\d\d", cell))
        for cell in row
    )


def _as_more_of(table: Block, block: Block) -> Sequence[Sequence[str]] | None:
    """Its rows in the columns of a table of the page before, if it goes on from that."""
    if list(block.rows[0]) == list(table.rows[0]):
        return block.rows[1:]
    places: list[int] = []
    for left, right in block.columns:
        overlaps = [min(right, end) - max(left, start) for start, end in table.columns]
        place = overlaps.index(max(overlaps))
        start, end = table.columns[place]
        if place in places or not (left < end and start < right):
            return None
        places.append(place)
    width = len(table.columns)
    if _is_header(block.rows[0]) or 2 * len(places) <= width:
        return None
    return [[row[places.index(at)] if at in places else "" for at in range(width)] for row in block.rows]


def _paragraphs(blocks: Sequence[Block], spellings: set[str]) -> Iterator[Block]:
    """A sentence that wraps is one line, so that a word which is split there can be found."""
    parts: list[str] = []
    for block, below in zip(blocks, [*blocks[1:], None], strict=False):
        parts.append(block.text)
        if below and _wraps(block, below):
            if _splits_a_word(block.text, below.text, spellings):
                parts[-1] = block.text[:-1] + "\u00ad"
        else:
            yield block._replace(text=joined(parts))
            parts = []


def _wraps(line: Block, below: Block) -> bool:
    is_next = 0 < below.base - line.base < 2.2 * line.size and abs(line.size - below.size) < 0.1 * line.size
    if not (line.text and below.text and is_next) or " | " in line.text + below.text:
        return False
    if _LABELLED.match(line.text) and _LABELLED.match(below.text):
        return False
    if re.search(r"[^\W\d]-$", line.text) and below.text[0].islower():
        return True
    is_full = line.right - line.left > 12 * line.size and line.right > below.right - 3 * line.size
    end, start = line.text[-1], below.text[0]
    is_chinese = re.fullmatch(f"[{CJK}]{{2}}", end + start) and end not in "。！？：；"
    return is_full and bool(is_chinese or (start.islower() and end not in ".:;!?"))


def _splits_a_word(line: str, below: str, spellings: set[str]) -> bool:
    """A hyphen at its end may be a compound's instead, going by how the document spells that elsewhere."""
    split = re.search(r"(\w{1,40})-$", line)
    if not (split and split[1].isalpha()):
        return False
    start, rest = split[1].lower(), re.split(r"\W", below)[0]
    return f"{start}-{rest}" not in spellings or start + rest in spellings
