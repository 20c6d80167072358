"""A Word document's styles, and the clause numbers that they and its lists give."""

import re
from collections.abc import Callable
from typing import Any

from oxcart.files.formats.archive import attribute, is_on, whole_number
from oxcart.files.formats.notation import in_font, letters, roman


class Styles:
    def __init__(self, root: Any) -> None:
        self._by_id = {attribute(style, "styleId"): style for style in root.iter("{*}style")}
        self._found: dict[tuple[str, str], Any] = {}

    def find(self, style_id: str, path: str) -> Any:
        if (style_id, path) not in self._found:
            self._found[style_id, path] = None  # ends a circle of styles
            if (style := self._by_id.get(style_id)) is not None:
                own, parent = style.find(path), attribute(style.find("{*}basedOn"))
                self._found[style_id, path] = self.find(parent, path) if own is None else own
        return self._found[style_id, path]

    def heading_level(self, style_id: str) -> int | None:
        """By the style's name, since its id is translated."""
        name = re.fullmatch(r"title|heading (\d)", attribute(self.find(style_id, "{*}name")).lower())
        return int(name[1] or 0) if name else None


def style_of(paragraph: Any) -> str:
    return attribute(paragraph.find("{*}pPr/{*}pStyle"))


def _chinese(number: int, digits: str = "零一二三四五六七八九", units: str = "十百千") -> str:
    places = zip(str(number)[::-1], ["", *units], strict=False)
    text = "".join(digits[int(digit)] + unit * (digit != "0") for digit, unit in reversed(list(places)))
    return re.sub("零+", "零", text).rstrip("零").removeprefix("一" if 10 <= number < 20 else "")


def _one_of(signs: str) -> Callable[[int], str]:
    return lambda number: signs[number - 1] if number <= len(signs) else str(number)


_circled = _one_of("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳")
_FORMS: dict[str, Callable[[int], str]] = {
    "decimalZero": "{:02}".format,
    "lowerLetter": letters,
    "upperLetter": lambda number: letters(number).upper(),
    "lowerRoman": roman,
    "upperRoman": lambda number: roman(number).upper(),
    "chineseLegalSimplified": lambda number: _chinese(number, "零壹贰叁肆伍陆柒捌玖", "拾佰仟"),
    "ideographTraditional": _one_of("甲乙丙丁戊己庚辛壬癸"),
    "none": lambda _: "",
    "decimalEnclosedCircle": _circled,
    "decimalEnclosedCircleChinese": _circled,
    "chineseCounting": _chinese,
    "chineseCountingThousand": _chinese,
    "japaneseCounting": _chinese,
    "taiwaneseCounting": _chinese,
    "taiwaneseCountingThousand": _chinese,
}
_LEVELS = 9


class Numbering:
    def __init__(self, root: Any, styles: Styles) -> None:
        self._styles = styles
        self._forms = {attribute(each, "abstractNumId"): each for each in root.iter("{*}abstractNum")}
        self._lists = {attribute(each, "numId"): each for each in root.iter("{*}num")}
        self._counts: dict[Any, dict[int, int]] = {}
        """By form and level. Lists of one form count on from each other, unless they say where to start."""
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, paragraph: Any) -> str:
        list_id = attribute(self._setting(paragraph, "numId"))
        if (form := self._form_of(list_id)) is None:
            return ""
        own, style = self._lists[list_id], style_of(paragraph)
        overrides = _by_level(own, "lvlOverride")
        levels = _by_level(form, "lvl") | _by_level(own, "lvl")
        by_style = [at for at, each in levels.items() if attribute(each.find("{*}pStyle")) == style != ""]
        level = whole_number(self._setting(paragraph, "ilvl"), by_style[0] if by_style else 0)
        if level not in levels:
            return ""
        counts = self._counts.setdefault(form, {})
        for depth in (each for each in levels if each <= level):
            restart = overrides[depth].find("{*}startOverride") if depth in overrides else None
            if depth not in counts or (restart is not None and (list_id, depth) not in self._begun):
                counts[depth] = whole_number(restart, whole_number(levels[depth].find("{*}start"), 1))
            elif depth == level:
                counts[depth] += 1
            self._begun.add((list_id, depth))
        for depth in (each for each in levels if each > level):
            if level < whole_number(levels[depth].find("{*}lvlRestart"), _LEVELS):
                counts.pop(depth, None)
        return _label(levels, level, counts)

    def _setting(self, paragraph: Any, name: str) -> Any:
        path = f"{{*}}pPr/{{*}}numPr/{{*}}{name}"
        own = paragraph.find(path)
        return self._styles.find(style_of(paragraph), path) if own is None else own

    def _form_of(self, list_id: str) -> Any:
        if list_id not in self._lists:
            return None
        form = self._forms.get(attribute(self._lists[list_id].find("{*}abstractNumId")))
        shared = attribute(None if form is None else form.find("{*}numStyleLink"))
        owners = (each for each in self._forms.values() if attribute(each.find("{*}styleLink")) == shared)
        return next(owners, form) if shared else form


def _by_level(parent: Any, tag: str) -> dict[int, Any]:
    return {whole_number(each, 0, "ilvl"): each for each in parent.iter("{*}" + tag)}


def _label(levels: dict[int, Any], level: int, counts: dict[int, int]) -> str:
    text = attribute(levels[level].find("{*}lvlText"))
    if attribute(levels[level].find("{*}numFmt")) == "bullet":
        sign = in_font(text, attribute(levels[level].find("{*}rPr/{*}rFonts"), "ascii"))
        return sign if sign in ("☐", "☒", "☑") else ""

    def number(found: re.Match[str]) -> str:
        depth = int(found[1]) - 1
        count = counts.get(depth, 0)
        is_plain = depth not in levels or is_on(levels[level].find("{*}isLgl")) or not 0 < count < 4000
        return str(count) if is_plain else _FORMS.get(attribute(levels[depth].find("{*}numFmt")), str)(count)

    return re.sub(r"%(\d)", number, text)
