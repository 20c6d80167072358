"""What was put on a page afterwards: form fields and comments. Neither is in its text."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pypdfium2 import raw

from oxcart.files.formats.notation import box
from oxcart.files.formats.pdf.content import turned
from oxcart.files.formats.pdf.geometry import Word

_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_SIZE = 9.0


class Annotation(NamedTuple):
    line: str
    in_place: Word | None = None
    """A field's name often says nothing, so its value also stands beside its printed label."""


def annotations_on(page: Any, form: Any, turns: int) -> Iterator[Annotation]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        each = raw.FPDFPage_GetAnnot(page, index)
        try:
            kind = raw.FPDFAnnot_GetSubtype(each)
            if raw.FPDFAnnot_GetFlags(each) & raw.FPDF_ANNOT_FLAG_HIDDEN or kind in (
                raw.FPDF_ANNOT_LINK,
                raw.FPDF_ANNOT_POPUP,
            ):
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
        chosen = (
            at
            for at in range(raw.FPDFAnnot_GetOptionCount(form, widget))
            if raw.FPDFAnnot_IsOptionSelected(form, widget, at)
        )
        shown = value = (
            ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, at) for at in chosen) or value
        )
    rect = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(widget, rect)
    (x0, y0), (x1, y1) = turned(rect.left, rect.top, turns), turned(rect.right, rect.bottom, turns)
    left, width = min(x0, x1) + 1, min(abs(x1 - x0) - 2, len(shown) * _SIZE)
    word = Word(f"{shown} ", left, left + width, min(y0, y1) + min(abs(y1 - y0), 24) / 2 + _SIZE / 3, _SIZE)
    return Annotation(
        f"Form field {name}: {value}" if value not in ("", "Off") else "", word if shown else None
    )


def _string(function: Callable[..., int], *args: Any) -> str:
    size = function(*args, None, 0)
    buffer = (ctypes.c_ushort * (size // 2 + 1))()
    function(*args, buffer, size)
    return " ".join(bytes(buffer).decode("utf-16-le", errors="replace").rstrip("\x00").split())
