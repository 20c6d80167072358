"""A source opened: its lines among their neighbours, or the first rows of its table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from oxcart.builtin.resources import Resources
from oxcart.builtin.tables import TableAnalyzer
from oxcart.core.messages import Source
from oxcart.files.readers import is_data

_BEFORE, _MOST_LINES, _MOST_ROWS = 12, 200, 100
_LONGEST_LINE, _DISTINCTIVE = 5000, 20


@dataclass(frozen=True)
class ShownLine:
    text: str
    number: int | None
    is_cited: bool


@dataclass(frozen=True)
class ShownTable:
    columns: list[str]
    rows: list[list[str]]
    num_rows: int


@dataclass(frozen=True)
class PassageView:
    """As the file is now. Only lines that still have the excerpt's words are cited."""

    path: str
    lines: list[ShownLine] = field(default_factory=list)
    is_whole: bool = False
    table: ShownTable | None = None
    lacks_words: bool = False
    """Some of the excerpt is not found."""
    has_changed: bool | None = None
    """Since the run read it, if that is known."""


def opened(source: Source, resources: Resources) -> PassageView:
    file = resources.workspace.resolve(source.path)
    if is_data(file.name) and source.line is None:
        found = TableAnalyzer(resources)(file.name, _MOST_ROWS, describe=False, sheet=source.sheet).value
        rows = [list(row.values()) for row in found["preview"]]
        return PassageView(file.name, table=ShownTable(found["columns"], rows, found["num_rows"]))
    lines = [
        line
        for line in resources.reader.read(file).lines()
        if source.page in (None, line.page) and source.sheet in (None, line.sheet)
    ]
    parts = [_spaced(part) for part in source.excerpt.split("\n") if part.strip()][:_MOST_LINES]
    first, last = source.line or 0, source.end_line or source.line or 0
    in_place = [at for at, line in enumerate(lines) if first <= (line.number or -1) <= last]
    places = _places_of(parts, [_spaced(line.text) for line in lines], in_place)
    cited = {at for at in places if at is not None} if parts else set(in_place)
    start = max(0, min(cited or in_place or [0]) - _BEFORE)
    shown = [
        ShownLine(_clipped(line.text, parts), line.number, at in cited and bool(line.text.strip()))
        for at, line in enumerate(lines[start : start + _BEFORE + _MOST_LINES], start)
    ]
    return PassageView(file.name, shown, is_whole=len(shown) == len(lines), lacks_words=None in places)


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _places_of(parts: Sequence[str], texts: Sequence[str], in_place: Sequence[int]) -> list[int | None]:
    """Each part's line. Lines move, so they are looked for around the longest part that is still there."""

    def nearest(part: str, to: int) -> int | None:
        # A passage may be a piece of a long line. A short piece could stand anywhere by chance.
        found = (
            at
            for at, text in enumerate(texts)
            if text == part or (part in text and (len(part) >= _DISTINCTIVE or at in in_place))
        )
        return min(found, key=lambda at: abs(at - to), default=None)

    start = in_place[0] if in_place else 0
    for number, part in sorted(enumerate(parts), key=lambda each: -len(each[1])):
        if (at := nearest(part, start + number)) is not None:
            start = at - number if len(part) >= _DISTINCTIVE else start
            break
    places = [nearest(part, start + number) for number, part in enumerate(parts)]
    reach = len(in_place) + len(parts) + _BEFORE
    return [
        at if at is not None and (len(part) >= _DISTINCTIVE or abs(at - start) <= reach) else None
        for at, part in zip(places, parts, strict=True)
    ]


def _clipped(text: str, parts: list[str]) -> str:
    if len(text) <= _LONGEST_LINE:
        return text
    start = max(0, (text.find(parts[-1]) if parts else 0) - _LONGEST_LINE // 4)
    return f"{'…' * bool(start)}{text[start : start + _LONGEST_LINE]}…"
