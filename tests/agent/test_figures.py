"""The figure check, and the working that is shown."""

import pytest

from oxcart import Agent
from oxcart.core.errors import EngineError
from oxcart.testing import ScriptedEngine, call

pytestmark = pytest.mark.usefixtures("one_worker")


def run(replies, prompt="Go.", **options):
    engine = ScriptedEngine(replies)
    with Agent(engine, **options) as agent:
        return agent.run(prompt), engine


@pytest.mark.parametrize(
    ("known", "answer", "unverified"),
    [
        ("Part AB-1234 of 5", "It is ab-1234, AB‑1234 or AB1234.", []),
        ("Part AB-1234 of 5", "It is CD-1234 or AB-123.", ["CD-1234", "AB-123"]),
        ("A share of 0.1708", "That is 17.08%, not 17.2%.", ["17.2"]),
        ("共 15,020 元", "约 1.5万元", []),
        ("It costs 1.234,50 or 2 500", "1,234.50 or EUR2500", []),
        ("Away four days, 两晚", "4 days and 2 nights, not 3.", ["3"]),
    ],
)
def test_formatting_is_allowed_for_and_codes_are_traced_whole(known, answer, unverified):
    assert run([answer], known, tools=[])[0].unverified == unverified


@pytest.mark.parametrize(("expression", "unverified"), [("2000*1.04^2", []), ("2000*1.0816", ["2163.2"])])
def test_a_sum_of_invented_numbers_backs_nothing(expression, unverified):
    replies = [call("calculator", expression=expression), *["It is 2163.2."] * 2]
    assert run(replies, "2,000 at 4% for two years?")[0].unverified == unverified


def test_an_untraced_figure_goes_back_once_and_what_remains_is_listed():
    result, engine = run(
        ["About 400.", call("calculator", expression="19*23"), "437, or 440."], "19 times 23?"
    )
    assert "No file or tool result backs 400" in engine.prompts[1]
    assert (result.answer, result.unverified, result.usage.model_calls) == ("437, or 440.", ["440"], 3)


def test_the_first_answer_stands_if_the_check_cannot_be_made():
    result, _ = run(["About 400.", EngineError("Gone.")], "19 times 23?")
    assert (result.status, result.answer, result.unverified) == ("success", "About 400.", ["400"])


def test_general_knowledge_is_marked_and_not_sent_back():
    result, _ = run(["In 1066."], "When was the battle of Hastings?")
    assert (result.unverified, result.usage.model_calls) == (["1066"], 1)


def test_the_working_leaves_the_notes_to_the_notes(folder):
    (folder / "nets.csv").write_text("net,metres\na,30\nb,12\nTotal,42\n")
    result = run([call("table_query", sql="SELECT sum(metres) FROM nets"), "42."], workspace=folder)[0]
    assert ([step.result for step in result.working], len(result.notes)) == (["42"], 1)


def test_the_working_is_the_calls_behind_the_figures(folder):
    sql = "SELECT sum(kilos) FROM catch"
    replies = [
        call("file_reader", path="钥匙.txt"),
        call("table_query", sql=sql),
        call("calculator", expression="22.5*4"),
    ]
    result, _ = run([*replies, "It is 90."], "Four times the catch?", workspace=folder, evidence_first=False)
    assert [(each.tool, each.args, each.figures) for each in result.working] == [
        ("table_query", {"sql": sql}, ()),
        ("calculator", {"expression": "22.5*4"}, ("90",)),
    ]


@pytest.mark.parametrize("writes", [False, True])
def test_a_file_that_was_asked_for_and_only_said_to_be_saved_is_doubted(folder, writes):
    replies = [call("file_writer", path="memo.txt", content="Hello.")] * writes
    result, _ = run([*replies, "I saved it."], "Write a greeting to memo.txt.", workspace=folder)
    assert result.doubts == ([] if writes else ["memo.txt was neither found nor written."])
    assert bool(result.notes) != writes
