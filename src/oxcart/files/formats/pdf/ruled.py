"""Tables whose cells are drawn."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import compress, groupby, pairwise

from oxcart.files.formats.notation import joined, merged_down
from oxcart.files.formats.pdf.geometry import (
    Block,
    Phrase,
    Phrases,
    Rule,
    Rules,
    Word,
    is_figure,
    lines_of,
    phrase_of,
)
from oxcart.files.formats.pdf.rows import PrintedRow, one_row, rows_of

_SLACK = 3.0
_MOST_CROSSINGS = 400_000


def ruled_tables(words: Sequence[Word], rules: Rules) -> tuple[list[Block], list[Word]]:
    """With the words that are in none of them."""
    tables, rest = [], list(words)
    for grid in sorted(_grids(rules), key=lambda grid: len(grid.level) + len(grid.upright), reverse=True):
        xs, ys = _edges(grid.upright, grid.level), _edges(grid.level, grid.upright)
        inside = [word for word in rest if xs[0] < _centre(word) < xs[-1] and ys[0] < _middle(word) < ys[-1]]
        if len(xs) > 2 and (table := _table(inside, grid, xs, ys)):
            tables.append(table)
            taken = set(inside)
            rest = [word for word in rest if word not in taken]
    return tables, rest


def _middle(word: Word) -> float:
    return word.base - word.size / 3


def _grids(rules: Rules) -> Iterator[Rules]:
    """The groups of rules that touch each other."""
    if len(rules.level) * len(rules.upright) > _MOST_CROSSINGS:  # a map or a plan
        return
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for upright in rules.upright:
        reaching = (rule for rule in rules.level if rule.covers(upright.at, _SLACK))
        crossed, uprights = {rule for rule in reaching if upright.covers(rule.at, _SLACK)}, [upright]
        for group in [group for group in groups if not crossed.isdisjoint(group[0])]:
            groups.remove(group)
            crossed |= group[0]
            uprights += group[1]
        groups.append((crossed, uprights))
    yield from (Rules(sorted(level), sorted(upright)) for level, upright in groups if len(level) > 1)


def _edges(rules: Sequence[Rule], across: Sequence[Rule]) -> list[float]:
    """The outer ones need not be drawn."""
    edges = sorted({rule.at for rule in rules})
    start, end = min(rule.start for rule in across), max(rule.end for rule in across)
    return [start] * (start < edges[0] - 3 * _SLACK) + edges + [end] * (end > edges[-1] + 3 * _SLACK)


def _table(words: Sequence[Word], grid: Rules, xs: list[float], ys: list[float]) -> Block | None:
    by_band: dict[int, list[Word]] = {}
    for word in words:
        by_band.setdefault(bisect(ys, _middle(word)) - 1, []).append(word)
    bands: list[list[PrintedRow]] = []
    crowded = 0
    for band, (top, bottom) in enumerate(pairwise(ys)):
        drawn = (rule.at for rule in grid.upright if rule.covers((top + bottom) / 2))
        walls = sorted({xs[0], *drawn} - {xs[-1]})
        bands.append([])
        lines = lines_of(by_band.get(band, ()))
        if sum(len(line) > len(walls) + 1 for line in lines) > 2:  # the rules stop under the header
            walls = xs[:-1]
        for line in lines:
            cells = _cells_of(line, walls, xs)
            crowded += any(map(_is_crowded, cells))
            texts = [joined(each.text for each in cell) for cell in cells]
            bands[-1].append(PrintedRow(line[0].base, line[0].size, texts))
    if crowded > min(3, sum(map(len, bands)) / 3):  # a frame, or only some of its columns are ruled
        return None
    rows = _rows(bands, grid, xs, ys)
    used = [at for at, column in enumerate(zip(*rows, strict=True)) if any(column)]
    if len(rows) < 2 or len(used) < 2:
        return None
    kept = [[row[at] for at in used] for row in rows]
    return Block(ys[0], 0, "", xs[0], xs[-1], kept, [(xs[at], xs[at + 1]) for at in used])


def _cells_of(line: Phrases, walls: Sequence[float], xs: list[float]) -> list[list[Phrase]]:
    cells: list[list[Phrase]] = [[] for _ in xs[1:]]
    for phrase in line:
        by_wall = groupby(phrase.words, lambda word: walls[max(0, bisect(walls, _centre(word)) - 1)])
        for wall, words in by_wall:
            cells[xs.index(wall)].append(phrase_of(list(words)))
    for at, cell in enumerate(cells):  # several headers in one wide cell, each over its own column
        places = [min(bisect(xs, _centre(phrase)), len(cells)) - 1 for phrase in cell]
        if len(set(places)) > 1:
            cells[at] = []
            for place, phrase in zip(places, cell, strict=True):
                cells[max(at, place)].append(phrase)
    return cells


def _centre(text: Word | Phrase) -> float:
    return (text.left + text.right) / 2


def _is_crowded(cell: Sequence[Phrase]) -> bool:
    """A Chinese label is often spaced out to fill its cell."""
    is_apart = any(after.left - before.right > 2 * after.size for before, after in pairwise(cell))
    return len(cell) > 1 and (
        is_figure(cell[-1].text) or (is_apart and len(cell[0].text) > 1 and "☐" not in str(cell))
    )


def _rows(bands: list[list[PrintedRow]], grid: Rules, xs: list[float], ys: list[float]) -> list[list[str]]:
    parts = [_rows_in(lines, is_alone=len(bands) <= 3) if lines else [] for lines in bands]
    for column, (left, right) in enumerate(pairwise(xs)):
        drawn = {rule.at for rule in grid.level if rule.covers((left + right) / 2)}
        tops = [band for band, y in enumerate(ys[:-1]) if not band or y in drawn]
        for start, end in pairwise([*tops, len(bands)]):
            if end - start > 1 and all(len(rows) < 2 for rows in parts[start:end]):
                _merge([row for rows in parts[start:end] for row in rows], column)
    return [row for rows in parts for row in rows]


def _merge(rows: Sequence[list[str]], column: int) -> None:
    """A cell that is open to the rows below has one text. Many texts are rows that lack their rules."""
    filled = [row[column] for row in rows if row[column]]
    if len(filled) <= max(2, len(rows) / 2) and not any(map(is_figure, filled[1:])):
        for at, row in enumerate(rows):
            row[column] = merged_down(joined(filled), column) if at else joined(filled)


def _rows_in(lines: Sequence[PrintedRow], *, is_alone: bool) -> list[list[str]]:
    """A statement often rules its columns, but not the rows between its header and its end."""
    columns = list(zip(*(line.cells for line in lines), strict=True))
    full = [line for line in lines if sum(map(bool, line.cells)) > 1]
    has_amounts = any(sum(is_figure(line.cells[at]) for line in full) > 1 for at in range(len(columns)))
    is_a_list = is_alone and len(full) > 2 and not any(line.cells[0][:1].islower() for line in full)
    if not (has_amounts or is_a_list):
        return [one_row(lines)]
    # A line of its own between the rows, in columns that they leave empty, is centred over them all.
    single = [sum(map(bool, column)) == 1 for column in columns]
    centred = next((line for line in lines[1:-1] if all(compress(single, line.cells))), None)
    rows = rows_of([line for line in lines if line is not centred])
    for at, cell in enumerate(centred.cells if centred else ()):
        if cell:
            rows[0][at] = cell
            _merge(rows, at)
    return rows
