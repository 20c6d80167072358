"""Tables, charts and reports from a query; and claims about files."""

from datetime import datetime
from pathlib import Path

import docx
import pytest

from oxcart import Agent
from oxcart.testing import ScriptedEngine, call
from support.grammars import admits
from support.jobs import job, sheet
from support.run_files import put

BY_FISH = "SELECT fish, sum(kilos) FROM catch GROUP BY fish"


def test_every_row_is_saved_with_its_type():
    put("in/log.csv", "day,code,note,n\n" + "".join(f"2025-05-01,00{at},=1+1,{at}.5\n" for at in range(3000)))
    result, _, _ = job("in", "save_table", sql="SELECT * FROM log", output_filename="all")
    rows = sheet("out/all.xlsx")
    assert (len(rows), rows[1]) == (3001, (datetime(2025, 5, 1), "000", "=1+1", 0.5))
    assert "The first 12 of 3,000 rows" in result.answer


@pytest.mark.parametrize("name", [" ", "reports/"])
def test_a_file_without_a_name_is_refused(bench, name):
    bench.write("t.csv", "n\n1\n")
    error = bench.error("write_report", title="N", sql="SELECT n FROM t", output_filename=name)
    assert (error.message, bench.out.exists()) == ("The file needs a name, such as result.docx.", False)


def test_an_empty_result_saves_nothing_and_a_guided_model_tries_again(folder):
    replies = [
        f'save_table(output_filename="k.csv", sql="SELECT kilos FROM catch WHERE fish = \'{fish}\'")'
        for fish in ("hakes", "hake")
    ]
    engine = ScriptedEngine(replies)
    with Agent(engine, profile="guided", workspace=folder, output_dir="out") as agent:
        result = agent.run("Save the kilos of hake as k.csv.")
    assert all(
        admits(each.constraint.gbnf, reply) for each, reply in zip(engine.completions, replies, strict=True)
    )
    assert [each.read_text("utf-8-sig") for each in Path("out").iterdir()] == ["kilos\n7\n"]
    assert result.answer.endswith("Saved as k.csv.")


@pytest.mark.parametrize(
    ("sql", "kind", "drawn"),
    [
        (BY_FISH, None, "patch_"),
        ("SELECT day, kilos FROM catch", "line", "line2d_"),
        ("SELECT kilos, kilos * 2 AS price FROM catch", None, "PathCollection_"),
        ("SELECT kilos FROM catch", None, "patch_"),
        ("SELECT day, fish, kilos FROM catch", None, "legend_"),
    ],
)
def test_a_chart_has_its_title_and_axes_as_text(folder, sql, kind, drawn):
    job(folder, "draw_chart", sql=sql, title="$5 to $6 <b>", kind=kind, output_filename="c.svg")
    picture = Path("out/c.svg").read_text()
    assert all(text in picture for text in ("$5 to $6 &lt;b&gt;", "<!-- kilos -->", drawn))


def test_letters_that_no_font_has_are_left_to_the_viewer(folder):
    result, _, _ = job(folder, "draw_chart", sql=BY_FISH, title="\U00017000")
    assert "\U00017000</text>" in Path("out/chart.svg").read_text("utf-8")
    assert any("SVG" in note for note in result.notes)


def test_a_report_has_the_table_a_chart_and_the_source(folder):
    job(folder, "write_report", sql=BY_FISH, title="The catch")
    report = docx.Document("out/report.docx")
    assert [[cell.text for cell in row.cells] for row in report.tables[0].rows] == [
        ["fish", "kilos"],
        ["cod", "15.50"],
        ["hake", "7.00"],
    ]
    texts = [each.text for each in report.paragraphs]
    assert "Kilos is highest for cod, at 15.50, and lowest for hake, at 7.00." in texts
    assert (len(report.inline_shapes), f"Source: catch.csv. Query: {BY_FISH}" in texts) == (1, True)


def test_a_markdown_report_takes_several_queries_and_keeps_text_as_text(folder):
    sql = f"{BY_FISH};\nSELECT '<img src=x> | [a](b)' AS note"
    job(folder, "write_report", sql=sql, title="Catch", output_filename="the catch.md")
    text = Path("out/the catch.md").read_text()
    assert all(
        part in text for part in ("| cod | 15.50 |", "![](the%20catch.png)", r"&lt;img src=x> \| \[a](b)")
    )
    assert Path("out/the catch.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("replies", "doubts"),
    [
        (["I saved it as mooring.docx."], ["mooring.docx was neither found nor written."]),
        (["The mooring fee is in boat.md."], []),
        ([call("file_writer", path="fee.md", content="415 a year"), "It is in fee.md."], []),
        (
            [call("file_writer", path="fee.md", content="415, or 4,980 in all"), "It is in fee.md."],
            ["No file or tool backs 4,980, which the model wrote into fee.md."],
        ),
    ],
)
def test_what_is_claimed_was_done(folder, replies, doubts):
    with Agent(ScriptedEngine(replies), workspace=folder, output_dir="out") as agent:
        found = agent.run("Write up the mooring fee.").doubts
    assert [each for each in found if "written" in each or "wrote" in each] == doubts
