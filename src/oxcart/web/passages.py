"""A source opened: its lines among their neighbours, or the first rows of its table."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from oxcart.builtin.resources import Resources
from oxcart.builtin.tables import TableAnalyzer
from oxcart.core.messages import Source
from oxcart.files.passages import Line
from oxcart.files.readers import is_data

_BEFORE, _MOST_LINES, _MOST_ROWS = 12, 200, 100
_LONGEST_LINE = 5000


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
    """As the file is now. If no line is cited though the source had an excerpt, that is no longer there."""

    path: str
    lines: list[ShownLine] = field(default_factory=list)
    is_whole: bool = False
    table: ShownTable | None = None


def opened(source: Source, resources: Resources) -> PassageView:
    file = resources.workspace.resolve(source.path)
    if is_data(file.name) and source.line is None:
        found = TableAnalyzer(resources)(file.name, _MOST_ROWS, describe=False, sheet=source.sheet).value
        rows = [list(row.values()) for row in found["preview"]]
        return PassageView(file.name, table=ShownTable(found["columns"], rows, found["num_rows"]))
    document = resources.reader.read(file)
    # A file that has changed may have the excerpt on other lines.
    for by_number in (True, False):
        if passage := _around_the_cited(file.name, _shown(document.lines(), source, by_number=by_number)):
            return passage
    start = list(islice(_shown(document.lines(), source, by_number=True), _MOST_LINES + 1))
    return PassageView(file.name, start[:_MOST_LINES], is_whole=len(start) <= _MOST_LINES)


def _shown(lines: Iterable[Line], source: Source, *, by_number: bool) -> Iterator[ShownLine]:
    parts = [" ".join(part.split()) for part in source.excerpt.split("\n") if part.strip()][:_MOST_LINES]
    first, last = source.line or 0, source.end_line or source.line or 0
    for line in lines:
        if source.page in (None, line.page) and source.sheet in (None, line.sheet):
            text, is_there = " ".join(line.text.split()), first <= (line.number or -1) <= last
            is_cited = is_there if by_number else bool(text)
            if is_cited and parts and text:
                is_cited = any(text == part or _overlap(text, part, is_there) for part in parts)
            yield ShownLine(_clipped(line.text, parts), line.number, is_cited and bool(text))


def _overlap(text: str, part: str, is_there: bool) -> bool:
    """A passage may be a part of a long line. Away from its place, a short match would be chance."""
    return (part in text or text in part) and (is_there or min(len(part), len(text)) >= 20)


def _clipped(text: str, parts: list[str]) -> str:
    if len(text) <= _LONGEST_LINE:
        return text
    start = max(0, (text.find(parts[-1]) if parts else 0) - _LONGEST_LINE // 4)
    return f"{'…' * bool(start)}{text[start : start + _LONGEST_LINE]}…"


def _around_the_cited(path: str, lines: Iterator[ShownLine]) -> PassageView | None:
    before: deque[ShownLine] = deque(maxlen=_BEFORE)
    for passed, line in enumerate(lines):
        if line.is_cited:
            shown = [*before, line, *islice(lines, _MOST_LINES)]
            return PassageView(path, shown, is_whole=passed <= _BEFORE and next(lines, None) is None)
        before.append(line)
    return None
