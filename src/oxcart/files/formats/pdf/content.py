"""What is on a page, as PDFium tells it: words, rules, pictures and annotations."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple

from pypdfium2 import PdfMatrix, raw

from oxcart.files.formats.notation import SYMBOL_CODES, box, in_font
from oxcart.files.formats.pdf.geometry import Rule, Rules, Word

# Ligatures, and the radicals that some fonts give in place of ordinary Chinese characters.
_LOOKALIKES = {
    code: unicodedata.normalize("NFKC", chr(code))
    for span in ((0xFB00, 0xFB07), (0x2F00, 0x2FD6), (0xF900, 0xFADA))
    for code in range(*span)
}
# These radicals have no such mapping in Unicode.
_RADICALS = str.maketrans(
    "⻅⻈⻉⻋⻓⻔⻚⻛⻜⻢⻥⻦⻧⻪⻬⻮⻰⻳⻙⻨⻩⻆⺠⺟⻄⻑⻘⻝⻣⻤⻗⺜⺝⻡",
    "见讠贝车长门页风飞马鱼鸟卤黾齐齿龙龟韦麦黄角民母西長青食骨鬼雨日月首",
)
_LOOKALIKES |= {code: chr(char) for code, char in _RADICALS.items()}
# PDFium gives a hyphen at a line's end as U+0002 or U+FFFE.
_LOOKALIKES |= dict.fromkeys((0x02, 0xFFFE, 0xAD), "-")
_MOST_OBJECTS = 20_000
_THIN = 3.0
_WITHOUT_TEXT = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_FIELD_SIZE = 9.0

_Point = tuple[float, float]


def _turned(x: float, y: float, turns: int) -> _Point:
    """A page's point, with the page held so that text of this direction is level, and y pointing down."""
    return ((x, -y), (y, x), (-x, y), (-y, -x), (x, -y))[turns]


def words_on(text_page: Any) -> dict[int, list[Word]]:
    """By their direction, in quarter turns. Slanted ones, such as a watermark's, are under 4."""
    found: dict[int, list[Word]] = {}
    page, rect, matrix = text_page.raw, raw.FS_RECTF(), raw.FS_MATRIX()
    x, y = ctypes.c_double(), ctypes.c_double()
    text, font, turns, origin = "", "", 0, (0.0, 0.0)
    left = right = base = size = 0.0

    def finish() -> None:
        shown = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(_LOOKALIKES)
        shown = in_font(shown, font, SYMBOL_CODES)
        if (shown := re.sub("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff]", "\ufffd", shown)).strip():
            found.setdefault(turns, []).append(Word(shown, left, right, base, size))

    for index in range(raw.FPDFText_CountChars(page)):
        char = chr(min(raw.FPDFText_GetUnicode(page, index), 0x10FFFF))
        if char.isspace() or char in "\u200b\ufeff":
            if text:
                text += " " * (not raw.FPDFText_IsGenerated(page, index))
                finish()
            text = ""
            continue
        raw.FPDFText_GetCharOrigin(page, index, x, y)
        raw.FPDFText_GetLooseCharBox(page, index, rect)
        start, level = _turned(x.value, y.value, turns)
        follows = abs(level - base) < 0.12 * size and left - 0.1 * size <= start < right + 0.6 * size
        if text and not (follows or (turns == 4 and math.dist(origin, (x.value, y.value)) < 2 * size)):
            finish()
            text = ""
        if not text:
            raw.FPDFText_GetMatrix(page, index, matrix)
            angle = math.degrees(math.atan2(matrix.b, matrix.a))
            turns = round(angle / 90) % 4 if abs((angle + 45) % 90 - 45) < 8 else 4
            size = abs(raw.FPDFText_GetFontSize(page, index)) * math.hypot(matrix.c, matrix.d)
            height = rect.right - rect.left if turns % 2 else rect.top - rect.bottom
            size = max(size if height / 3 < size < height * 3 or not height else height, 0.5)
            left, base = _turned(x.value, y.value, turns)
            right, font = left, ""
        if "\uf020" <= char <= "\uf0ff":
            name = ctypes.create_string_buffer(256)
            raw.FPDFText_GetFontInfo(page, index, name, len(name), None)
            font = name.value.decode("latin-1")
        elif char > "\xff" and raw.FPDFText_HasUnicodeMapError(page, index) == 1:
            char = "\ufffd"  # only a glyph's number; a low one is mostly the right Latin letter
        right = max(right, (rect.right, rect.top, -rect.left, -rect.bottom, rect.right)[turns])
        text, origin = text + char, (x.value, y.value)
    if text:
        finish()
    return found


def main_direction(words: dict[int, list[Word]]) -> int:
    straight = (turns for turns in words if turns < 4)
    return max(straight, key=lambda turns: sum(len(word.text) for word in words[turns]), default=0)


class Drawing:
    def __init__(self, page: Any, turns: int) -> None:
        self.picture_share = 0.0
        """Of the page."""
        self.curves = 0
        level: list[Rule] = []
        upright: list[Rule] = []
        area = page.get_width() * page.get_height() or 1
        objects = page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH])
        for drawn in islice(objects, _MOST_OBJECTS):
            matrix = _placement(drawn)
            if drawn.type == raw.FPDF_PAGEOBJ_IMAGE:
                self.picture_share += abs(matrix.a * matrix.d - matrix.b * matrix.c) / area
                continue
            for (x0, y0), (x1, y1) in self._strokes(drawn, matrix, turns):
                if abs(y0 - y1) < 1 and abs(x0 - x1) > _THIN:
                    level.append(Rule(y0, min(x0, x1), max(x0, x1)))
                elif abs(x0 - x1) < 1 and abs(y0 - y1) > _THIN:
                    upright.append(Rule(x0, min(y0, y1), max(y0, y1)))
        self.rules = Rules(_joined(level), _joined(upright))

    def _strokes(self, path: Any, matrix: Any, turns: int) -> Iterator[tuple[_Point, _Point]]:
        fill, stroke, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
        raw.FPDFPath_GetDrawMode(path.raw, fill, stroke)
        figures: list[list[_Point]] = []
        for index in range(min(raw.FPDFPath_CountSegments(path.raw), _MOST_OBJECTS)):
            segment = raw.FPDFPath_GetPathSegment(path.raw, index)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            kind = raw.FPDFPathSegment_GetType(segment)
            self.curves += kind == raw.FPDF_SEGMENT_BEZIERTO
            if kind != raw.FPDF_SEGMENT_LINETO or not figures:
                figures.append([])
            across, up = matrix.on_point(x.value, y.value)
            figures[-1].append(_turned(across, up, turns))
        for points in figures:
            # A shape that is only filled is a rule if it is thin. Otherwise it is shading.
            if stroke.value or min(max(axis) - min(axis) for axis in zip(*points, strict=True)) < _THIN:
                yield from pairwise(points)


def _placement(drawn: Any) -> Any:
    matrix = PdfMatrix()
    while drawn is not None:
        matrix, drawn = matrix.multiply(drawn.get_matrix()), drawn.container
    return matrix


def _joined(rules: list[Rule]) -> list[Rule]:
    """Pieces of one rule, and the two edges of a thick one, as one."""
    snapped: list[Rule] = []
    for rule in sorted(rules):
        is_near = snapped and rule.at - snapped[-1].at < _THIN
        snapped.append(rule._replace(at=snapped[-1].at) if is_near else rule)
    joined: list[Rule] = []
    for rule in sorted(snapped):
        if joined and rule.at == joined[-1].at and rule.start < joined[-1].end + _THIN:
            joined[-1] = joined[-1]._replace(end=max(rule.end, joined[-1].end))
        else:
            joined.append(rule)
    return joined


class Annotation(NamedTuple):
    line: str
    in_place: Word | None = None
    """A field's name often says nothing, so its value also stands beside its printed label."""


def annotations_on(page: Any, form: Any, turns: int) -> Iterator[Annotation]:
    """Form fields and comments. Neither is in the page's text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        each = raw.FPDFPage_GetAnnot(page, index)
        try:
            kind = raw.FPDFAnnot_GetSubtype(each)
            if kind in _WITHOUT_TEXT or raw.FPDFAnnot_GetFlags(each) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                continue
            if kind == raw.FPDF_ANNOT_WIDGET:
                yield _field(each, form, turns)
            elif said := _string(raw.FPDFAnnot_GetStringValue, each, b"Contents"):
                author = _string(raw.FPDFAnnot_GetStringValue, each, b"T")
                yield Annotation(f"Comment{f' by {author}' * bool(author)}: {said}")
        finally:
            raw.FPDFPage_CloseAnnot(each)


def _field(widget: Any, form: Any, turns: int) -> Annotation:
    """The form knows a name and a value that only a parent field has."""
    name, value = (
        (form and _string(of_form, form, widget)) or _string(raw.FPDFAnnot_GetStringValue, widget, key)
        for of_form, key in ((raw.FPDFAnnot_GetFormFieldName, b"T"), (raw.FPDFAnnot_GetFormFieldValue, b"V"))
    )
    shown = "" if value == "Off" else value
    if form and raw.FPDFAnnot_GetFormFieldType(form, widget) in _TICKED:
        shown = box(is_ticked := raw.FPDFAnnot_IsChecked(form, widget))
        value = value if is_ticked else ""
    elif form and value:
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        chosen = (at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at))
        labels = (_string(raw.FPDFAnnot_GetOptionLabel, form, widget, at) for at in chosen)
        shown = value = ", ".join(labels) or value
    rect = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(widget, rect)
    (x0, y0), (x1, y1) = _turned(rect.left, rect.top, turns), _turned(rect.right, rect.bottom, turns)
    left, width = min(x0, x1) + 1, min(abs(x1 - x0) - 2, len(shown) * _FIELD_SIZE)
    base = min(y0, y1) + min(abs(y1 - y0), 24) / 2 + _FIELD_SIZE / 3
    word = Word(f"{shown} ", left, left + width, base, _FIELD_SIZE)
    line = f"Form field {name}: {value}" if value not in ("", "Off") else ""
    return Annotation(line, word if shown else None)


def _string(function: Callable[..., int], *args: Any) -> str:
    size = function(*args, None, 0)
    buffer = (ctypes.c_ushort * (size // 2 + 1))()
    function(*args, buffer, size)
    return " ".join(bytes(buffer).decode("utf-16-le", errors="replace").rstrip("\x00").split())
