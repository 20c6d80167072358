"""Rewrites an OpenDocument so that a reader which ignores how text looks still gets its figures right."""

import io
import zipfile
from typing import Any

from lxml import etree

from oxcart.files.formats.archive import Package, attribute, tag_of
from oxcart.files.formats.notation import in_font, raised


def as_seen(package: Package) -> bytes:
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
        text = "".join(element.itertext())
        if "none" in (setting(element, "display"), attribute(element, "display")):
            element[:], element.text = [], ""
        elif tag_of(element) == "annotation":
            said = " ".join("".join(each.itertext()) for each in element.iter("{*}p"))
            element[:], element.tail = [], f" (Comment: {said}) {element.tail or ''}"
        elif tag_of(element) == "span":
            shown = in_font(text, setting(element, "font-name"))
            shown = (
                shown
                if setting(element, "text-position")[:1] in ("", "0", "-")
                or setting(element, "text-position").startswith("sub")
                else raised(shown)
            )
            if shown != text and element.find(".//{*}note") is None:
                element[:], element.text = [], shown
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as copy:
        for name in package:
            copy.writestr(name, etree.tostring(content) if name == "content.xml" else package.read(name))
    return stream.getvalue()
