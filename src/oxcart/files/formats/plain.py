"""Formats that are read as they are written. What differs is how a line finds its heading."""

import re
from collections.abc import Iterator
from html import unescape
from json import loads

from oxcart.files.passages import Line, Outline

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_MARKDOWN_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.+)")
_TABLE_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*")
_DEFINITION = re.compile(
    r"(\s*)(?:(?:export|public|pub|async)\s+)*((?:def|class|function|func|fn|impl)\s+\w+)"
)
_YAML_KEY = re.compile(r"([^\s#][^#]*?):\s*(?:[&|>#].*)?")
_SECTION = re.compile(r"\s*\[\[?([^\[\],]+)\]\]?\s*(?:[#;].*)?")
_JSON_TOKEN = re.compile(r'("[^"\\\n]*(?:\\.[^"\\\n]*)*")(\s*:)?|[{}\[\]\n]|[^\s,{}\[\]"]+')


def prose(text: str) -> Iterator[Line]:
    """Markdown, and plain text, whose headings may be underlined."""
    outline = Outline()
    lines = text.split("\n")
    fenced = False
    columns = ""
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), start=1):
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        marked = None if fenced else _MARKDOWN_HEADING.fullmatch(line)
        underlined = not fenced and 0 < len(line.strip()) < 80 and _UNDERLINE.fullmatch(following)
        if marked:
            yield outline.place(Line(line, number), len(marked[1]))
        elif underlined:
            yield outline.place(Line(line, number), 2 if following.startswith("-") else 1)
        elif "|" in line and "|" in following and _TABLE_RULE.fullmatch(following):
            columns = line.strip()
            yield Line("", number, cells=markdown_cells(line), starts_table=True)
        elif not (_UNDERLINE.fullmatch(line) or (columns and _TABLE_RULE.fullmatch(line))):
            columns = columns if "|" in line else ""
            # A paragraph of some length stands alone; short ones are packed with their neighbours.
            stands_alone = len(line) > 120 and not lines[number - 2].strip()
            cells = markdown_cells(line) if columns else ()
            yield outline.place(Line(line, number, columns, starts_passage=stands_alone, cells=cells))


def markdown_cells(line: str) -> tuple[str, ...]:
    closed = re.sub(r"(?<!\\)\|?$", "|", line.strip().removeprefix("|"), count=1)
    cells = (cell.strip().replace("<br>", "\n") for cell in re.findall(r"((?:\\.|[^|\\])*)\|", closed))
    return tuple(unescape(re.sub(r"\\([\\|\[])", r"\1", cell)) for cell in cells)


def log(text: str) -> Iterator[Line]:
    """One record a passage, with its indented continuation lines."""
    for number, line in enumerate(_COLOUR_CODE.sub("", text).split("\n"), start=1):
        yield Line(line, number, starts_passage=not line.startswith((" ", "\t", "Traceback")))


def source_code(text: str) -> Iterator[Line]:
    outline = Outline()
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip() and line.lstrip()[0] not in ")]{":
            outline.close(len(line) - len(line.lstrip()))
        if definition := _DEFINITION.match(line):
            outline.open(len(definition[1]), definition[2])
        yield Line(line, number, outline.heading)


def yaml(text: str) -> Iterator[Line]:
    outline = Outline()
    for number, line in enumerate(text.split("\n"), start=1):
        content = line.lstrip(" \t-")
        if content and not content.startswith("#"):
            indent = len(line) - len(content)
            outline.close(indent)
            if parent := _YAML_KEY.fullmatch(content):
                outline.open(indent, parent[1])
        starts_record = line.lstrip().startswith("- ") and ": " in content
        yield Line(line, number, outline.heading, starts_passage=starts_record)


def sections(text: str) -> Iterator[Line]:
    """TOML and INI."""
    heading = ""
    for number, line in enumerate(text.split("\n"), start=1):
        if section := _SECTION.fullmatch(line):
            heading = section[1].strip()
        yield Line(line, number, heading, starts_passage=section is not None)


def json(text: str) -> Iterator[Line]:
    """One `key: value` line a value, under its parent keys.

    It scans instead of parsing, which keeps line numbers and forgives comments and trailing commas.
    """
    parents: list[str] = []
    key, number, starts_object = "", 1, False
    for token in _JSON_TOKEN.finditer(text):
        value = token[0]
        if token[1]:
            try:
                value = loads(token[1], strict=False).encode(errors="replace").decode()
            except ValueError:
                value = token[1]
        if token[2]:
            key = value
        elif token[0] in ("{", "["):
            parents.append(key)
            key, starts_object = "", starts_object or token[0] == "{"
        elif token[0] in ("}", "]"):
            del parents[-1:]
        elif token[0] != "\n":
            heading = " > ".join(filter(None, parents[-8:]))
            yield Line(f"{key}: {value}" if key else value, number, heading, starts_passage=starts_object)
            key, starts_object = "", False
        number += token[0].count("\n")
