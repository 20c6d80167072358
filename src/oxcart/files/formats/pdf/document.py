"""A PDF's pages: their text, or for a scan what OCR makes of it."""

import re
import time
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import pypdfium2

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.core.text import listed_numbers
from oxcart.files.file import File
from oxcart.files.formats import ocr
from oxcart.files.formats.pdf.content import Drawing, annotations_on, main_direction, words_on
from oxcart.files.formats.pdf.geometry import Block, Rules, Word, lines_of, phrase_of
from oxcart.files.formats.pdf.lines import lines_of_pages
from oxcart.files.formats.pdf.order import blocks_in_order
from oxcart.files.passages import Parsed
from oxcart.files.readers import FROM_OCR, has_ocr

_STAMP_CHARACTERS = 200
_OUTLINED_TEXT_CURVES = 1500
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_OCR_PIXELS = 1700


def read(file: File, limits: Limits) -> Parsed:
    document = _opened(file, limits)
    deadline = time.monotonic() + limits.reading_seconds * 0.75
    pages: dict[int | None, Sequence[Block]] = {}
    recognised, blank, unread = [], [], []
    for number, page in enumerate(document, start=1):
        pages[number], is_scanned = _blocks_on(page, document.formenv)
        if is_scanned and has_ocr() and time.monotonic() < deadline:
            picture = page.render(scale=_OCR_PIXELS / max(page.get_size())).to_pil()
            seen = blocks_in_order(ocr.words_in(picture), Rules())
            if _length(seen) > 1.2 * _length(pages[number]):
                pages[number] = seen
                recognised.append(number)
            else:
                blank.append(number)
        elif is_scanned:
            unread.append(number)
        page.close()
    lines = [ocr.marked(line) if line.page in recognised else line for line in lines_of_pages(pages)]
    remedy = "There was no time for them: split the file." if has_ocr() else ocr.REMEDY
    if unread and not lines:
        message = f"{file.name} is a scanned PDF: its pages are pictures without text. {remedy}"
        raise ToolError(message, ErrorCode.SCANNED_DOCUMENT)
    notes = [f"{file.name} has scanned pages: {listed_numbers(recognised)}. {FROM_OCR}"] * bool(recognised)
    attached = [document.get_attachment(at).get_name() for at in range(min(document.count_attachments(), 5))]
    is_xfa = document.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL
    findings = {
        f"has scanned pages, which were not read: {listed_numbers(unread)}. {remedy}": unread,
        f"has scanned pages or pictures in which OCR found no text: {listed_numbers(blank)}.": blank,
        f"has attachments, which were not read: {', '.join(attached)}. Save them as files.": attached,
        "is an XFA form, whose fields were not read. Print it to a new PDF.": is_xfa,
    }
    gaps = (f"{file.name} {finding}" for finding, holds in findings.items() if holds)
    return Parsed(lines, tuple(notes), tuple(gaps))


def _opened(file: File, limits: Limits) -> Any:
    file.check_size(limits.document_bytes)
    try:
        document = pypdfium2.PdfDocument(file.read_bytes())
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.IGNORECASE):
            raise file.encrypted() from error
        raise file.damaged("it is damaged, or not a PDF") from error
    document.init_forms()
    return document


def _length(blocks: Sequence[Block]) -> int:
    return sum(len(block.text) + sum(len(cell) for row in block.rows for cell in row) for block in blocks)


def _blocks_on(page: Any, form: Any) -> tuple[list[Block], bool]:
    """With whether its text is only to be had by OCR."""
    text_page = page.get_textpage()
    by_direction = words_on(text_page)
    turns = main_direction(by_direction)
    words, drawing = by_direction.pop(turns, []), Drawing(page, turns)
    text = "".join(word.text for word in words)
    if text.count("\ufffd") * 3 > len(text) > 20:  # its font does not say which letters it draws
        return [], True
    annotations = list(annotations_on(page, form, turns))
    if len(_RIGHT_TO_LEFT.findall(text)) * 4 > len(text) or _runs_down(words):
        printed = text_page.get_text_range().splitlines()
        blocks = [Block(0, words[0].size, line) for line in printed if line.strip()]
    else:
        fields = [each.in_place for each in annotations if each.in_place]
        blocks = blocks_in_order(words + fields, drawing.rules)
        for direction, others in by_direction.items():
            lines = lines_of(others) if direction < 4 else [[phrase_of([word]) for word in others]]
            blocks += [Block(0, 0, " ".join(phrase.text for phrase in line)) for line in lines]
    blocks += [Block(0, 0, each.line) for each in annotations if each.line]
    is_a_picture = drawing.picture_share > (0.5 if len(text) > 40 else 0.25 if text else 0)
    is_drawn = not text and drawing.curves > _OUTLINED_TEXT_CURVES
    return blocks, len(text) < _STAMP_CHARACTERS and (is_a_picture or is_drawn)


def _runs_down(words: Sequence[Word]) -> bool:
    """As Chinese and Japanese may."""
    stacked = sum(
        len(above.text) == 1
        and not above.text.isascii()
        and abs(above.left - below.left) < 1 < below.base - above.base < 1.3 * above.size
        for above, below in pairwise(words)
    )
    return stacked * 2 > len(words) > 10
