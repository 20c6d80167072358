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
def test_a_file_that_was_asked_for_and_only_said_to_be_saved_is_noted(folder, writes):
    replies = [call("file_writer", path="memo.txt", content="Hello.")] * writes
    result, _ = run([*replies, "I saved it."], "Write a greeting to memo.txt.", workspace=folder)
    assert result.notes == ([] if writes else ["No file was written."])


class TestAGuidedModel:
    TOP = "table_query(SELECT fish, sum(kilos) FROM catch GROUP BY fish ORDER BY sum(kilos) DESC LIMIT 1)"

    def ask(self, folder, replies, prompt="Which fish gave the most kilos in catch.csv?"):
        return run(replies, prompt, workspace=folder, profile="guided")

    def test_a_result_that_the_answer_leaves_out_is_added(self, folder):
        assert self.ask(folder, [self.TOP, "Answer: Cod."])[0].answer == "Cod. (cod, 15.5)"
        assert self.ask(folder, [self.TOP, "Answer: Cod, 15.50."])[0].answer == "Cod, 15.50."

    def test_a_chinese_question_gets_its_result_in_chinese(self, folder):
        assert self.ask(folder, [self.TOP], "catch.csv 里哪种鱼最多？")[0].answer == "结果是 cod, 15.5。"

    def test_a_miscopied_result_leaves_only_the_result_as_the_answer(self, folder):
        assert self.ask(folder, [self.TOP, "Answer: Cod, 55.1."])[0].answer == "cod, 15.5"

    @pytest.mark.parametrize(
        ("prompt", "answer"),
        [
            ("What do my notes say about quinces?", "Not found: a search of the folder's 3 files"),
            ("笔记里有没有写榴莲？", "没有找到"),
        ],
    )
    def test_an_empty_search_of_the_users_files_says_where_it_looked(self, folder, prompt, answer):
        assert answer in self.ask(folder, [], prompt)[0].answer

    def test_look_alike_entries_are_left_out_of_its_evidence_only(self, folder):
        (folder / "rates.md").write_text(
            "- Ferry: cars 31 euros, bikes 4 euros.\n- Bus: adults 2 euros.\nPay on board."
        )
        prompt = "What do bikes pay on the ferry, by rates.md?"
        assert (
            "- Ferry: bikes 4 euros.\nPay on board." in self.ask(folder, ["Answer: 4"], prompt)[1].prompts[0]
        )
        (folder / "order.md").write_text("- Rope: 3 euros a metre.\n- First order of rope: 40 metres.")
        _, engine = self.ask(folder, ["Answer: 4"], "What does the first order of rope in order.md come to?")
        assert "3 euros" in engine.prompts[0]
        assert "cars 31 euros" in run(["4"], prompt, workspace=folder)[1].prompts[0]
