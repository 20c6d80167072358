"""The formats that anydoc parses: doc, ppt, odt, odp and rtf."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import anydoc
from lxml import etree

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.files.file import OLE, ZIP, File
from oxcart.files.formats import rtf
from oxcart.files.formats.archive import Package, attribute, check_container, open_package, tag_of, text_in
from oxcart.files.formats.notation import box, in_font, letters, merged_down, raised, roman, struck
from oxcart.files.passages import Line, Outline, Parsed, numbered, table_lines


def read(file: File, limits: Limits) -> Parsed:
    check_container(file, limits)
    data = file.read_bytes()
    if data.startswith(ZIP):
        with open_package(file, limits, "an OpenDocument") as package:
            if package.xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
                raise file.encrypted()
            data = _as_seen(package)
    elif not data.startswith(OLE):
        data = rtf.as_seen(data)
    try:
        document = anydoc.to_document(data)
    except anydoc.EncryptedError as error:
        raise file.encrypted() from error
    except anydoc.ResourceLimitError as error:
        message = f"{file.name} is too large or too deeply nested. Split it."
        raise ToolError(message, ErrorCode.TOO_LARGE) from error
    except anydoc.ConvertError as error:
        raise file.damaged("it is damaged, or of another format") from error
    walk = _BlockWalk({note.id: number for number, note in enumerate(document.notes, start=1)})
    lines = list(walk.lines(document.blocks, Outline()))
    for number, note in enumerate(document.notes, start=1):
        lines.append(Line(f"^{number} {walk.flat(note.blocks)}", heading="footnotes", starts_passage=True))
    return Parsed(numbered(lines))


class _BlockWalk:
    def __init__(self, marks: dict[str, int]) -> None:
        self._marks = marks

    def lines(self, blocks: Sequence[anydoc.Block], outline: Outline) -> Iterator[Line]:
        for block in blocks:
            if block.table and block.table.kind == "data":
                yield from map(outline.place, table_lines(self._rows(block.table)))
            elif block.table:
                for cell in (slot.cell for row in block.table.grid for slot in row if slot.cell):
                    yield from self.lines(cell.blocks, outline)
            elif block.list:
                for number, item in enumerate(block.list.items, start=block.list.start):
                    label = _label(block.list.marker, number, item.marker_label)
                    for line in self.lines(item.blocks, outline):
                        yield line._replace(text=f"{label} {line.text}".strip())
                        label = ""
            elif block.blocks:
                yield from self.lines(block.blocks, outline)
            elif text := (block.text or self._text(block.content or ())).replace("~~~~", "").strip():
                yield outline.place(Line(text), block.level)

    def flat(self, blocks: Sequence[anydoc.Block]) -> str:
        return " ".join(line.text for line in self.lines(blocks, Outline()))

    def _rows(self, table: anydoc.Table) -> list[list[str]]:
        rows = [[self.flat(slot.cell.blocks) if slot.cell else "" for slot in row] for row in table.grid]
        for row, slots in zip(rows, table.grid, strict=True):
            for at, slot in enumerate(slots):
                if slot.origin_col == at and slot.origin_row is not None:
                    row[at] = merged_down(rows[slot.origin_row][at], at)
        return rows

    def _text(self, inlines: Sequence[anydoc.Inline]) -> str:
        return "".join(map(self._inline, inlines))

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "link":
                text, target = self._text(inline.content or ()), inline.target
                address = target.value if target and target.kind == "external" else ""
                return text if address.removeprefix("mailto:") in text else f"{text} ({address})"
            case "note_ref":
                return f"^{self._marks.get(inline.note_id or '', '')}"
            case "checkbox":
                return box(bool(inline.checked))
            case "line_break":
                return " "
        return struck(inline.text or "") if inline.style and inline.style.strike else inline.text or ""


def _label(marker: str, number: int, written: str | None) -> str:
    if marker == "bullet":
        return ""
    is_plain = marker == "decimal" or not 0 < number < 4000
    label = str(number) if is_plain else (roman if marker.endswith("roman") else letters)(number)
    return written or f"{label.upper() if marker.startswith('upper') else label}."


def _as_seen(package: Package) -> bytes:
    content = package.xml("content.xml")
    styles = {
        attribute(each, "name"): each
        for root in (package.xml("styles.xml"), content)
        for each in root.iter("{*}style")
    }

    def setting(element: Any, name: str) -> str:
        style = styles.get(attribute(element, "style-name"))
        for _ in range(10):
            if style is None or (value := attribute(style.find("{*}text-properties"), name)):
                return "" if style is None else value
            style = styles.get(attribute(style, "parent-style-name"))
        return ""

    for element in reversed(list(content.iter("{*}span", "{*}p", "{*}h", "{*}section", "{*}annotation"))):
        if "none" in (setting(element, "display"), attribute(element, "display")):
            element[:], element.text = [], ""
        elif tag_of(element) == "annotation":
            said = " ".join(map(text_in, element.iter("{*}p")))
            element[:], element.tail = [], f" (Comment: {said}) {element.tail or ''}"
        elif tag_of(element) == "span":
            text, position = text_in(element), setting(element, "text-position")
            shown = in_font(text, setting(element, "font-name"))
            if position and not position.startswith(("0", "-", "sub")):
                shown = raised(shown)
            if shown != text and element.find(".//{*}note") is None:
                element[:], element.text = [], shown
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as copy:
        for name in package:
            copy.writestr(name, etree.tostring(content) if name == "content.xml" else package.read(name))
    return stream.getvalue()
