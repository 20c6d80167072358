import re

import docx
import pytest

from oxcart import Agent, ToolCall, events
from oxcart.testing import ScriptedEngine, call
from support.jobs import job
from support.run_files import put


def report(parts, lines=30):
    def part(number):
        routine = "".join(f"Crew {number} logged trip {line} in the usual book.\n\n" for line in range(lines))
        notice = "All rights are reserved by the harbour board."
        return f"## Part {number}\n\n{routine}Pier {number} was rebuilt.\n\n{notice}\n\n"

    put("in/report.md", "".join(map(part, range(parts))))


def reader(question):
    return next(iter(re.findall(r"Pier \d+ was rebuilt.", question)), question.split("\n")[-3])


def test_each_part_is_read_once_and_each_point_has_its_source():
    report(4)
    result, done, questions = job("in", "summarise", reader, path="report.md", points=4)
    assert [each["text"] for each in done.output["points"]] == [f"Pier {n} was rebuilt." for n in range(4)]
    assert all(
        f"Pier {n} was" in source.excerpt and str(source) in result.answer
        for n, source in enumerate(result.sources)
    )
    read = "".join(questions)
    assert (len(questions), read.count("logged trip"), read.count("All rights")) == (4, 120, 1)
    assert (result.doubts, "All of the text was read" in result.answer) == ([], True)


@pytest.mark.parametrize(("parts", "points"), [(1, 3), (12, 3), (40, 2), (7, 1)])
def test_it_has_as_many_points_as_were_asked_for(parts, points):
    report(parts)
    _, done, questions = job("in", "summarise", reader, path="report.md", points=points)
    assert len(done.output["points"]) == points
    assert len(questions) <= max(points, parts * 1.3)


def test_only_the_changed_section_is_read_again(tmp_path):
    report(4)
    job("in", "summarise", reader, path="report.md", points=4)
    file = tmp_path / "in/report.md"
    file.write_text(file.read_text().replace("Pier 2 ", "Pier 77 "))
    result, _, questions = job("in", "summarise", reader, path="report.md", points=4)
    assert (len(questions), "Pier 77" in result.answer) == (1, True)


@pytest.mark.parametrize(
    "made_up", ["Pier 0 was rebuilt for 9,400 pounds.", "A sudden storm destroyed every rebuilt pier."]
)
def test_a_sentence_that_the_text_does_not_back_gives_way_to_the_texts_own(made_up):
    report(1, lines=3)
    _, done, _ = job("in", "summarise", lambda _: made_up, path="report.md", points=1)
    assert done.output["points"][0]["text"] == "Pier 0 was rebuilt."


def test_a_long_one_says_so_first_and_the_quick_one_gives_its_share():
    report(70, lines=60)
    with Agent(ScriptedEngine([]), workspace="in") as agent:
        seen = agent.stream("Go.", call=ToolCall("summarise", {"path": "report.md"}))
        assert "quick summary" in next(each for each in seen if isinstance(each, events.Notice)).text
        seen.close()
    result, done, questions = job("in", "summarise", reader, "快速总结", path="report.md", quick=True)
    assert 0 < done.output["share_read"] < 0.1
    assert f"只读了全文的 {done.output['share_read']:.0%}" in result.answer
    assert "中文" in questions[0]


def test_a_folder_is_summarised_and_what_was_not_read_is_a_doubt(tmp_path):
    put("in/a.md", "Pier 1 was rebuilt. It rained.")
    put("in/b.md", "Pier 2 was rebuilt. It snowed.")
    (tmp_path / "in/c.docx").write_bytes(b"PK\x03\x04 torn")
    result, _, _ = job("in", "summarise", reader, path=".", output_filename="gist.docx")
    assert [each.text for each in docx.Document("out/gist.docx").paragraphs][1:3] == [
        "Pier 1 was rebuilt. (a.md, line 1)",
        "Pier 2 was rebuilt. (b.md, line 1)",
    ]
    assert ["c.docx" in each for each in result.doubts] == [True]


def test_a_programs_own_tool_of_that_name_takes_its_place(folder):
    def summarise(text: str) -> str:
        return "Mine."

    engine = ScriptedEngine([call("summarise", text="x"), "Done."])
    with Agent(engine, workspace=folder, tools=["builtin", summarise]) as agent:
        assert agent.run("Go.").messages[2].text == "Mine."
