"""A Word document's styles, each of which may take what it does not set from another."""

import re
from typing import Any

from oxcart.files.formats.archive import attribute


class Styles:
    def __init__(self, root: Any) -> None:
        self._by_id = {attribute(style, "styleId"): style for style in root.iter("{*}style")}
        self._found: dict[tuple[str, str], Any] = {}

    def find(self, style_id: str, path: str) -> Any:
        if (style_id, path) not in self._found:
            self._found[style_id, path] = None  # ends a circle of styles
            if (style := self._by_id.get(style_id)) is not None:
                own = style.find(path)
                self._found[style_id, path] = (
                    self.find(attribute(style.find("{*}basedOn")), path) if own is None else own
                )
        return self._found[style_id, path]

    def heading_level(self, style_id: str) -> int | None:
        """By the style's name, since its id is translated."""
        name = re.fullmatch(r"title|heading (\d)", attribute(self.find(style_id, "{*}name")).lower())
        return int(name[1] or 0) if name else None


def style_of(paragraph: Any) -> str:
    return attribute(paragraph.find("{*}pPr/{*}pStyle"))
