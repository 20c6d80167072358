"""The `compare` tool."""

from collections import Counter

from oxcart.builtin.jobs.asking import (
    REPORT_SUFFIXES,
    JobTool,
    job_output,
    with_files,
    with_suffix_among,
    within_limit,
    worded,
)
from oxcart.builtin.jobs.differences import Difference, Differences, between_documents, between_tables
from oxcart.builtin.jobs.saving import whole_result
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.messages import Source
from oxcart.core.text import shorten
from oxcart.files.conversion.data import Rows
from oxcart.files.conversion.exporting import FORMAT_OF_TARGET, export, markdown_text
from oxcart.files.conversion.reports import Paragraph
from oxcart.files.file import File
from oxcart.files.readers import is_data
from oxcart.files.tables.kinds import Table
from oxcart.tools.results import ToolOutput

_MOST_SHOWN = 25
_ONLY_THE_FIRST = ("The first {} of {:,}.", "共 {1:,} 处，以上是前 {0} 处。")
_KINDS = {"changed": ("Changed", "修改"), "added": ("Added", "新增"), "removed": ("Removed", "删除")}


class Compare(JobTool):
    """List what was changed, added and removed between two versions of a document or table.

    Args:
        output_filename: Also save the list, as .xlsx, .csv, .docx or .md
    """

    name = "compare"

    def __call__(self, old: str, new: str, output_filename: str | None = None) -> ToolOutput:
        resources = self._resources
        name = output_filename and with_suffix_among(output_filename, (".xlsx", ".csv", *REPORT_SUFFIXES))
        files = resources.workspace.resolve(old), resources.workspace.resolve(new)
        if files[0] == files[1] or is_data(files[0].name) != is_data(files[1].name):
            raise ToolError(
                "Give two different documents, or two different tables.", ErrorCode.INVALID_ARGUMENTS
            )
        notes: list[str] = []
        unread: list[str] = []
        if is_data(files[0].name):
            found = self._of_tables(*files, notes)
        else:
            documents = [within_limit(resources.reader.read(file)) for file in files]
            found = between_documents(*(each.structure() for each in documents))
            unread += (gap for each in documents for gap in each.gaps)
            notes += (note for each in documents for note in each.notes if note not in unread)
        changes, heading = found.changes, _heading(*files, found)
        shown = changes[:_MOST_SHOWN]
        listed = [f"- {markdown_text(shorten(_line_of(each), 600))}" for each in shown]
        if len(changes) > len(shown):
            listed += ["", worded(*_ONLY_THE_FIRST, len(shown), len(changes))]
            name = name or "changes.xlsx"
        places = (
            Source(files[each.kind != "removed"].name, line.number, page=line.page, excerpt=line.text)
            for each in shown
            if (line := each.line)
        )
        rows = Rows(["change", "where", "old", "new"], [each[:4] for each in changes])
        first = rows.rows[: resources.limits.result_rows]
        output = job_output(
            "\n".join([heading, "", *listed]).strip(),
            {"changes": [dict(zip(rows.columns, row, strict=True)) for row in first], "same": found.same},
            unread,
            sources=(*(Source(file.name) for file in files), *dict.fromkeys(places)),
            notes=tuple(notes),
        )
        if not name:
            return output
        if name.lower().endswith(REPORT_SUFFIXES):
            blocks = [Paragraph(heading), *(Paragraph(_line_of(each), "List Bullet") for each in changes)]
            return self._with_report(output, name, blocks)
        content = export(rows, FORMAT_OF_TARGET[name[name.rindex(".") :].lower()]).content
        return with_files(output, resources.save(name, content, by_model=False))

    def _of_tables(self, old: File, new: File, notes: list[str]) -> Differences:
        """Sheets are matched by name, unless each file has one."""
        before, after = (
            {each.part: each for each in self._resources.tables.within(file)} for file in (old, new)
        )
        if len(before) == len(after) == 1:
            return between_tables(*(self._rows(each, notes) for each in (*before.values(), *after.values())))
        changes = [Difference("removed", "", f"sheet {name}") for name in before if name not in after]
        changes += [Difference("added", "", "", f"sheet {name}") for name in after if name not in before]
        same = 0
        for name in (name for name in after if name in before):
            found = between_tables(self._rows(before[name], notes), self._rows(after[name], notes))
            changes += (each._replace(where=f"{name}, {each.where}".strip(", ")) for each in found.changes)
            same += found.same
        return Differences(changes, same)

    def _rows(self, table: Table, notes: list[str]) -> Rows:
        result = whole_result(lambda most: self._resources.catalog.all_of(table, most))
        notes += (f"{table.name}: {note}" for note in result.notes)
        return Rows(result.columns, result.rows)


def _heading(old: File, new: File, found: Differences) -> str:
    counts = Counter(each.kind for each in found.changes)
    heading = worded(
        "From {} to {}, read whole: {:,} changed, {:,} added, {:,} removed, and {:,} {} the same.",
        "已完整比较 {} 与 {}：修改 {:,} 处，新增 {:,} 处，删除 {:,} 处，{:,} {}相同。",
        *(old.name, new.name, counts["changed"], counts["added"], counts["removed"], found.same),
        worded("rows", "行") if is_data(old.name) else worded("sentences", "句"),
    )
    if found.moved:
        heading += worded(
            " {:,} of those were moved or renumbered.", "其中 {:,} 句的位置或编号有变。", found.moved
        )
    return heading + (worded(" Rows were matched by {}.", "各行按 {} 对应。", found.key) if found.key else "")


def _line_of(change: Difference) -> str:
    where = worded(" ({})", "（{}）", change.where) if change.where else ""
    return worded("{}{}: {}", "{}{}：{}", worded(*_KINDS[change.kind]), where, change.shown)
