"""What differs between two documents, by sentence, or between two tables, by key. No model is asked."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import combinations
from typing import Any, Literal, NamedTuple

from oxcart.core.cancellation import current_cancellation
from oxcart.core.text import HAN, sentences_in
from oxcart.files.conversion.data import Rows, cell_text
from oxcart.files.file import fold
from oxcart.files.passages import Line

_CLAUSE_NUMBER = re.compile(
    rf"(?:#+ )?(?:\d{{1,3}}[.)] |\d{{1,3}}、|\d{{1,2}}(?:\.\d{{1,2}})+\.? (?=[A-Z{HAN}])|"
    r"[(（]\w{1,3}[)）] ?|第[\d一二三四五六七八九十百]+[条章节] ?|[一二三四五六七八九十]+、)"
)
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[^\W\d{HAN}]+|\s+|.")
_FRACTION = re.compile(r"-?\d+\.\d+")
_ALIKE = 0.5
_NEARBY = 20

_Row = tuple[str, ...]


class Difference(NamedTuple):
    kind: Literal["changed", "added", "removed"]
    where: str
    """A clause's number or heading, or a row's key."""
    old: str = ""
    new: str = ""
    line: Line | None = None
    """In the new document, unless it was removed."""

    @property
    def shown(self) -> str:
        """With only the words that differ in brackets."""
        if self.kind != "changed":
            return self.old or self.new
        if self.line is None:
            return f"{self.old or '∅'} → {self.new or '∅'}"
        old, new = _WORD.findall(self.old), _WORD.findall(self.new)
        steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        parts: list[list[str]] = []
        for tag, i, j, k, m in steps:
            before, after = "".join(old[i:j]), "".join(new[k:m])
            if parts and len(parts[-1]) == 2 and (tag != "equal" or (before.isspace() and j < len(old))):
                parts[-1] = [parts[-1][0] + before, parts[-1][1] + after]
            else:
                parts.append([before] if tag == "equal" else [before, after])
        return "".join(f"[{each[0] or '∅'} → {each[1] or '∅'}]" if each[1:] else each[0] for each in parts)


class Differences(NamedTuple):
    changes: list[Difference]
    same: int
    moved: int = 0
    """Of those that are the same, the ones with another place or number."""
    key: str = ""


class _Sentence(NamedTuple):
    text: str
    number: str
    line: Line
    heading: str
    """Without its number."""

    @property
    def where(self) -> str:
        heading = _heading_above(self.line)
        return self.number or ("" if "|" in heading else heading)


def between_documents(old_lines: Iterable[Line], new_lines: Iterable[Line]) -> Differences:
    old, new = list(_sentences(old_lines)), list(_sentences(new_lines))
    # Under another heading a sentence may mean something else. But a heading may be only renamed.
    headings = {each.heading for each in old} & {each.heading for each in new}
    old, new = (
        [each._replace(heading=each.heading * (each.heading in headings)) for each in side]
        for side in (old, new)
    )
    steps = SequenceMatcher(None, list(map(_identity, old)), list(map(_identity, new))).get_opcodes()
    blocks = [(old[i:j], new[k:m]) for tag, i, j, k, m in steps if tag != "equal"]
    kept = [
        pair for tag, i, j, k, m in steps if tag == "equal" for pair in zip(old[i:j], new[k:m], strict=True)
    ]
    gone, come = (Counter(_identity(each) for block in blocks for each in block[side]) for side in (0, 1))
    moved = gone & come
    gone, come, changes = moved.copy(), moved.copy(), list[Difference]()
    for removed, added in blocks:
        current_cancellation().check()
        changes += _paired(_without(removed, gone), _without(added, come))
    renumbered = sum(one.number != other.number for one, other in kept)
    return Differences(changes, len(kept) + moved.total(), moved.total() + renumbered)


def _heading_above(line: Line) -> str:
    return line.heading.partition("\n")[0].rpartition(" > ")[2]


def _identity(sentence: _Sentence) -> tuple[str, str]:
    return sentence.text, sentence.heading


def _without(sentences: Sequence[_Sentence], moved: Counter[tuple[str, str]]) -> list[_Sentence]:
    left = []
    for each in sentences:
        moved[_identity(each)] -= 1
        left += [each] * (moved[_identity(each)] < 0)
    return left


def _paired(removed: Sequence[_Sentence], added: Sequence[_Sentence]) -> Iterator[Difference]:
    old, new = (
        [list(filter(str.strip, _WORD.findall(each.text))) for each in side] for side in (removed, added)
    )
    likeness = [
        (SequenceMatcher(None, old[i], new[k], autojunk=False).ratio(), i, k)
        for i in range(len(old))
        for middle in [i * len(new) // len(old)]
        for k in range(max(0, middle - _NEARBY), min(len(new), middle + _NEARBY))
    ]
    partners: dict[int, int] = {}
    taken: set[int] = set()
    for ratio, i, k in sorted(likeness, key=lambda each: -each[0]):
        is_alike = ratio >= _ALIKE and removed[i].heading == added[k].heading
        if is_alike and k not in partners and i not in taken:
            partners[k] = i
            taken.add(i)
    yield from (
        Difference("removed", each.where, each.text, "", each.line)
        for i, each in enumerate(removed)
        if i not in taken
    )
    for k, each in enumerate(added):
        before = removed[partners[k]].text if k in partners else ""
        yield Difference("changed" if before else "added", each.where, before, each.text, each.line)


def _sentences(lines: Iterable[Line]) -> Iterator[_Sentence]:
    for line in _unwrapped(lines):
        text = " ".join(line.text.split())
        number = None if line.cells else _CLAUSE_NUMBER.match(text)
        text, label = (text[number.end() :], number[0].strip("# ")) if number else (text, "")
        parts = [text] if line.cells or line.is_heading else _whole_sentences(text)
        heading = _CLAUSE_NUMBER.sub("", _heading_above(line))
        yield from (
            _Sentence(part.lstrip("# "), label, line, heading) for part in parts if re.search(r"\w", part)
        )


def _whole_sentences(text: str) -> list[str]:
    """One added word would move every cut that was made only for length."""
    sentences: list[str] = []
    end = 0
    for part in sentences_in(text):
        start, end = end, text.index(part, end) + len(part)
        if sentences and not re.search(r"[.!?。！？；][\"']?$", sentences[-1]):
            sentences[-1] += text[start:end]
        else:
            sentences.append(part)
    return sentences


def _unwrapped(lines: Iterable[Line]) -> Iterator[Line]:
    """A paragraph that is only wrapped anew has not changed."""
    held: Line | None = None
    for line in lines:
        text = line.text.strip()
        is_prose = held and not (held.cells or line.cells or held.is_heading or line.is_heading)
        is_open = held and len(held.text.encode()) > 50 and held.text.rstrip()[-1:] not in ".!?:;。！？：；"
        if held and is_prose and is_open and text[:1] not in "-*•" and not _CLAUSE_NUMBER.match(text):
            held = held._replace(text=held.text.rstrip() + " " * (not re.match(f"[{HAN}]", text)) + text)
        else:
            yield from [held] if held else []
            held = line
    yield from [held] if held else []


def between_tables(old: Rows, new: Rows) -> Differences:
    """Rows are matched by the first column, or pair of columns, that tells them apart in both."""
    old_places, new_places = ({fold(name): at for at, name in enumerate(each.columns)} for each in (old, new))
    gone = [old.columns[at] for name, at in old_places.items() if name not in new_places]
    come = [new.columns[at] for name, at in new_places.items() if name not in old_places]
    changes = [Difference("removed", "", old=f"column {name}") for name in gone]
    changes += [Difference("added", "", new=f"column {name}") for name in come]
    if not (shared := [name for name in old_places if name in new_places]):
        return Differences(changes, 0)
    names = [new.columns[new_places[name]] for name in shared]
    before, after = (
        [tuple(_text_of(row[places[name]]) for name in shared) for row in table.rows]
        for table, places in [(old, old_places), (new, new_places)]
    )
    key = _key_of(before, after, len(names))

    def key_in(row: _Row) -> _Row:
        return tuple(row[at] for at in key) if key else row

    def label_of(row: _Row) -> str:
        return ", ".join(f"{names[at]} {row[at]}" for at in key)

    def rest_of(row: _Row) -> str:
        return ", ".join(f"{names[at]} {cell}" for at, cell in enumerate(row) if cell and at not in key)

    waiting: dict[_Row, list[_Row]] = defaultdict(list)
    for row in before:
        waiting[key_in(row)].append(row)
    same = 0
    for row in after:
        if not waiting[key_in(row)]:
            changes.append(Difference("added", label_of(row), new=rest_of(row)))
        elif (earlier := waiting[key_in(row)].pop()) == row:
            same += 1
        else:
            changes += [
                Difference("changed", f"{label_of(row)}, {name}", was, now)
                for name, was, now in zip(names, earlier, row, strict=True)
                if was != now
            ]
    left = (row for rows in waiting.values() for row in rows)
    changes += [Difference("removed", label_of(row), rest_of(row)) for row in left]
    return Differences(changes, same, key=", ".join(names[at] for at in key))


def _key_of(old: Sequence[_Row], new: Sequence[_Row], width: int) -> tuple[int, ...]:
    """Amounts are what changes, so a column with fractions is no key."""
    plain = [
        at for at in range(min(width, 8)) if not any(_FRACTION.fullmatch(row[at]) for row in (*old, *new))
    ]
    keys = (key for size in (1, 2, 3) for key in combinations(plain, size) if size < width)
    for key in sorted(keys, key=lambda key: (key[-1], len(key))):
        current_cancellation().check()
        in_old, in_new = ({tuple(row[at] for at in key) for row in rows} for rows in (old, new))
        is_unique = len(in_old) == len(old) and len(in_new) == len(new)
        if is_unique and 2 * len(in_old & in_new) >= min(len(old), len(new)):
            return key
    return ()


def _text_of(cell: Any) -> str:
    return cell_text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
