"""What an answer rests on, and the doubts about it."""

from dataclasses import replace

import pytest

from oxcart import Agent
from oxcart.testing import ScriptedEngine

pytestmark = pytest.mark.usefixtures("one_worker")


def run(folder, prompt, *replies, engine=ScriptedEngine):
    with Agent(engine(replies), workspace=folder, profile="guided") as agent:
        return agent.run(prompt)


def engine_with(likelihood):
    class Engine(ScriptedEngine):
        def complete(self, completion):
            completed = yield from super().complete(completion)
            return replace(completed, likelihood=likelihood)

    return Engine


@pytest.mark.parametrize(
    ("prompt", "reply", "basis", "sources"),
    [
        (
            "The kilos in catch.csv?",
            "table_query(SELECT sum(kilos) FROM catch)",
            "computation",
            ["catch.csv"],
        ),
        ("What is the mooring fee?", "Answer: 415 pounds.", "quotation", ["notes/boat.md"]),
        ("Which ocean is deepest?", "Answer: The Pacific.", "general knowledge", []),
        ("Who collects the mooring fee?", "Answer: I could not find who does.", "not found", []),
    ],
)
def test_every_answer_says_what_it_rests_on(folder, prompt, reply, basis, sources):
    result = run(folder, prompt, reply)
    assert (result.basis, [each.path for each in result.sources], result.doubts) == (basis, sources, [])


def test_an_answer_that_is_not_in_the_passages_is_not_passed_off_as_theirs(folder):
    result = run(folder, "Who collects the mooring fee?", "Answer: The harbour master.")
    assert result.answer == "I could not find that in the files. From general knowledge: The harbour master."
    assert (result.basis, result.sources, len(result.doubts)) == ("general knowledge", [], 1)


@pytest.mark.parametrize("reply", ["I could not find that in the files.", "文件里没有找到答案。"])
@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        ("Who collects the mooring fee?", "I could not find that in the files."),
        ("停泊费由谁来收？", "文件里没有找到答案。"),
    ],
)
def test_that_nothing_was_found_is_said_in_the_questions_language(folder, prompt, reply, answer):
    result = run(folder, prompt, f"Answer: {reply}")
    assert (result.answer, result.basis) == (answer, "not found")


def test_all_the_passages_of_one_long_line_back_an_answer(folder):
    filler = "The regatta went on through the afternoon, as the wind rose and fell again. " * 5
    (folder / "race.md").write_text(f"The regatta trophy went to Wren. {filler}")
    result = run(folder, "Who got the regatta trophy in race.md?", "Answer: Wren.")
    assert (result.basis, result.doubts) == ("quotation", [])


@pytest.mark.parametrize(
    ("prompt", "reply", "doubt"),
    [
        (
            "What is the mooring fee?",
            "Answer: 415 pounds, paid to Ida Roos.",
            "Nothing that was read has Ida Roos.",
        ),
        ("The fee for a harpoon licence in winter?", "Answer: 415 pounds.", "may be about something else"),
        ("The kilos in catch.csv?", "SELECT sum(kilos) FROM catch WHERE fish = 'cod'", "uses 'cod', which"),
        ("The kilos of hake in catch.csv?", "SELECT sum(kilos) FROM catch", "has 'hake', a value"),
        ("Days over 45 kilos in catch.csv?", "SELECT count(*) FROM catch", "question's 45 was not used"),
        ("Top 3 fish in catch.csv?", "SELECT fish FROM catch ORDER BY kilos LIMIT 3", "Totals may have been"),
        ("The kilos in catch.csv?", "SELECT 777 FROM catch LIMIT 1", "No file or tool backs 777."),
        ("Open jobs.csv and count them.", "SELECT count(*) FROM jobs WHERE state = 'open'", "first word"),
        ("The longest in jobs.csv?", "SELECT state FROM jobs ORDER BY took DESC LIMIT 1", "letter by letter"),
        ("The longest time in jobs.csv?", "SELECT max(took) FROM jobs", "letter by letter"),
        ("The top one in flat.csv?", "SELECT id FROM flat ORDER BY score LIMIT 1", "Many rows tie"),
        ("Copy catch.csv to c.txt", 'file_writer(path="c.txt", content="fish")', "typed the saved file"),
        ("The sum in a_1.csv, and in b.csv?", "SELECT sum(kilos) FROM catch", "neither found nor written"),
        ("How many whales are there?", "code_executor(print(8123))", "No file or tool backs 8123."),
        ("17 boats of 6 each, less 95?", "calculator(17 * 6)", "question's 95 was not used"),
        (
            "catch.csv 里一共有多少公斤？",
            "SELECT sum(kilos) FROM catch WHERE fish = 'cod'",
            "问题里却没有提到",
        ),
    ],
)
def test_a_doubt_is_told_in_plain_words(folder, prompt, reply, doubt):
    (folder / "jobs.csv").write_text("state,took\nopen,9 or so\nshut,about 12\n")
    (folder / "flat.csv").write_text("id,score\n" + "".join(f"{n},1\n" for n in range(9)))
    result = run(folder, prompt, f"table_query({reply})" if reply.startswith("SELECT") else reply)
    assert [each for each in result.doubts if doubt in each], result.doubts


@pytest.mark.parametrize(
    ("likelihood", "doubts"), [(0.5, []), (0.001, ["The model was unsure of what it wrote."])]
)
def test_a_query_that_the_model_found_unlikely_is_doubted(folder, likelihood, doubts):
    reply = "table_query(SELECT sum(kilos) FROM catch)"
    assert run(folder, "The kilos in catch.csv?", reply, engine=engine_with(likelihood)).doubts == doubts


@pytest.mark.parametrize(
    ("arguments", "likelihood", "guessed"),
    [
        ('place="Sydney", days=3', 0.1, "place='Sydney'"),
        ('place="the coast road", days=7', 0.1, "days=7"),
        ('place="the coast road", days=3', 0.1, None),
        ('place="Sydney", days=7', 0.9, None),
    ],
)
def test_values_that_an_unsure_model_made_up_for_a_tool_are_named(arguments, likelihood, guessed):
    def forecast(place: str, days: int) -> str:
        """The weather ahead."""
        return f"Rain in {place} for {days} days."

    engine = engine_with(likelihood)([f"forecast({arguments})", "Answer: Rain."])
    result = Agent(engine, tools=[forecast], profile="guided").run("Is the coast dry for 3 days?")
    assert result.doubts == [f"The model guessed values for forecast: {guessed}."] * bool(guessed)


def test_a_date_in_a_query_is_no_value_that_the_question_lacks(folder):
    where = "day BETWEEN '2025-05-01' AND '2025-05-31' AND strftime(day, '%m') > ''"
    result = run(
        folder,
        "The kilos of last spring in catch.csv?",
        f"table_query(SELECT sum(kilos) FROM catch WHERE {where})",
    )
    assert (result.answer, result.doubts) == ("sum(kilos): 22.5", [])


def test_a_reply_that_loops_is_stopped_early():
    result = Agent(ScriptedEngine(["And the tide came in. " * 500]), tools=[]).run("Tell a tale.")
    assert result.status == "answer_cut_off"
    assert result.usage.completion_tokens < 500


@pytest.mark.parametrize(
    ("prompt", "figures", "is_doubted"),
    [
        ("The profit in sales.csv?", "sum(sales * units) AS total_sales, sum(profit) AS profit", True),
        (
            "The profit and revenue in sales.csv?",
            "sum(sales * units) AS revenue, sum(profit) AS profit",
            False,
        ),
        ("The profit in sales.csv?", "sum(units) AS units, count(*) AS n, sum(profit) AS profit", False),
        ("The takings in sales.csv?", "sum(sales * units) AS revenue", False),
    ],
)
def test_an_extra_figure_with_a_formula_of_the_models_own_is_doubted(folder, prompt, figures, is_doubted):
    (folder / "sales.csv").write_text("sales,units,profit\n40,2,9\n")
    doubts = run(folder, prompt, f"table_query(SELECT {figures} FROM sales)").doubts
    assert (
        doubts == ["Nobody asked for total_sales, which the model works out from sales * units."] * is_doubted
    )
