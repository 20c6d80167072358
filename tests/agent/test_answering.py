"""A guided model on the built-in tools: what it may write, and how its result becomes the answer."""

import pytest

from oxcart import Agent
from oxcart.testing import ScriptedEngine
from support.grammars import admits

pytestmark = pytest.mark.usefixtures("one_worker")

FILES = {
    "orders.csv": "id,status,quantity,amount\n1,open,10,5\n2,closed,40,7\n3,open,70,12\n",
    "crew.csv": "crew_id,name,port\n1,Ann,Oban\n2,Bo,Leith\n3,Cy,Oban\n",
    "shifts.csv": "crew_id,hours\n1,8\n1,4\n2,6\n",
    "2024_tides.csv": "place,metres\nOban,4\n",
    "渔获.csv": "港口,箱数\n舟山,3\n温州,4\n",
    "parking.md": "Parking costs 4 euros on Saturday, and 2 euros on Sunday.\n",
}


@pytest.fixture
def ask(folder):
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")

    def ask(prompt, *replies):
        """Each reply must be one that its grammar admits."""
        engine = ScriptedEngine(replies)
        with Agent(engine, workspace=folder, profile="guided") as agent:
            result = agent.run(prompt)
        assert len(engine.completions) == len(replies)
        for completion, reply in zip(engine.completions, replies, strict=True):
            assert admits(completion.constraint.gbnf, reply), reply
        return result, engine

    return ask


@pytest.mark.parametrize(
    ("prompt", "sql", "answer"),
    [
        ("Open orders.csv and give me the total amount", "SELECT sum(amount) FROM orders", "sum(amount): 24"),
        (
            "In orders.csv, a quantity not more than 40?",
            "SELECT count(*) FROM orders WHERE quantity <= 40",
            "count: 2",
        ),
        (
            "In orders.csv, under 30 or over 60?",
            "SELECT count(*) FROM orders WHERE quantity < 30 OR quantity > 60",
            "count: 2",
        ),
        (
            "The mean and standard deviation of quantity in orders.csv",
            "SELECT avg(quantity), stddev(quantity) AS spread FROM orders",
            "avg(quantity): 40\nspread: 30",
        ),
        (
            "What share of the amount in orders.csv is closed?",
            "SELECT round(100 * sum(amount) FILTER (status = 'closed') / sum(amount), 1) FROM orders",
            "Result: 29.2",
        ),
        (
            "Who in crew.csv never had any in shifts.csv?",
            "WITH b AS (FROM shifts) SELECT name FROM crew WHERE crew_id NOT IN (SELECT crew_id FROM b)",
            "name: Cy",
        ),
        (
            "The crew at each port in crew.csv",
            "SELECT port, count(*) FROM crew GROUP BY port ORDER BY port",
            "| port | count |\n|---|---|\n| Leith | 1 |\n| Oban | 2 |",
        ),
        ("The last name in crew.csv?", "SELECT name FROM crew ORDER BY rowid DESC LIMIT 1", "name: Cy"),
        ("How high is it in 2024_tides.csv?", "SELECT metres FROM 2024_tides", "metres: 4 (place: Oban)"),
        (
            "Which port in crew.csv has the most?",
            "SELECT count(*) FROM crew GROUP BY port ORDER BY 1 DESC LIMIT 1",
            "count: 2 (port: Oban)",
        ),
        (
            "Who in crew.csv is from the last port?",
            "SELECT name FROM crew ORDER BY port DESC LIMIT 1",
            "name: Ann, Cy (a tie · port: Oban)",
        ),
        ("渔获.csv 里一共多少箱？", "SELECT sum(箱数) AS 合计 FROM 渔获.csv", "合计：7"),
    ],
)
def test_any_query_can_be_written_and_its_result_is_the_answer(ask, prompt, sql, answer):
    result, _ = ask(prompt, f"table_query({sql})")
    assert (result.answer, result.basis, result.unverified) == (answer, "computation", [])


@pytest.mark.parametrize(
    "prompt", ["What is the total in orders.csv?", "What are the notes of a C major chord?"]
)
def test_the_model_may_always_answer_search_or_read(ask, prompt):
    grammar = ask(prompt, "Answer: C, E and G.")[1].completions[0].constraint.gbnf
    assert admits(grammar, "local_file_search(chords)")
    assert "file_reader(" in grammar


def test_no_part_of_a_passage_is_hidden_for_the_questions_words(ask):
    result, engine = ask("What does parking cost at the weekend?", "Answer: 4 euros, and 2 on Sunday.")
    assert FILES["parking.md"] in engine.prompts[0]
    assert (result.basis, result.doubts) == ("quotation", [])


def test_a_word_problem_is_worked_in_named_steps(ask):
    steps = "calculator(\njars = 14 * 20\njars_left = jars - 75\n)"
    result, _ = ask("Of 14 crates of 20 jars, 75 jars break. How many are left?", steps)
    assert (result.answer, result.doubts) == ("Jars left: 205", [])


def test_a_chinese_question_on_english_text_is_answered_under_a_label_that_says_so(ask):
    result, engine = ask("parking.md 说周六停车要多少钱？", "Answer in Chinese: 4 欧元。")
    assert result.answer == "4 欧元。"
    assert not admits(engine.completions[0].constraint.gbnf, "Answer: 4 euros.")


def test_on_chinese_evidence_the_label_is_the_usual_one(ask, folder):
    (folder / "钥匙.md").write_text("大门的钥匙挂在值班室的墙上。", encoding="utf-8")
    assert ask("钥匙.md 说大门的钥匙挂在哪里？", "Answer:值班室的墙上。")[0].answer == "值班室的墙上。"


def test_no_query_can_be_written_with_no_table_in_view(ask):
    assert "table_query" not in ask("Who wrote Emma?", "Answer: Austen.")[1].completions[0].constraint.gbnf


def test_a_row_that_the_question_singles_out_is_shown_with_its_place(ask):
    result, engine = ask(
        "Who comes after Bo in crew.csv?", "table_query(SELECT name FROM crew WHERE rowid = 2 + 1)"
    )
    assert "rowid 2: crew_id 2; name 'Bo'; port 'Leith'" in engine.prompts[0]
    assert (result.answer, result.doubts) == ("name: Cy", [])


def test_of_many_columns_those_with_the_questions_words_are_named(ask, folder):
    header = [*(f"Gauge {n}" for n in range(60)), "Wind speed", "Gust (knots)"]
    (folder / "wide.csv").write_text(f"{','.join(header)}\n{','.join('1' * 62)}\n")
    prompt = ask("The top gust and wind speed in wide.csv?", "Answer: So.")[1].prompts[0]
    assert "Columns like its words: Wind_speed, Gust_knots" in prompt


def test_a_file_is_converted_by_its_path_and_never_retyped(ask):
    call = 'read_and_convert(path="crew.csv", target_format="json", output_filename="crew.json")'
    result, engine = ask("Save crew.csv as crew.json", call)
    assert (result.answer, result.doubts) == ("Saved as crew.json.", [])
    assert "format_converter" not in engine.completions[0].constraint.gbnf


class TestAnotherTry:
    def test_after_a_wrong_name_only_real_ones_can_be_written(self, ask):
        wrong, right = (
            f"table_query(SELECT sum({each}) AS total FROM orders)" for each in ("price", "amount")
        )
        result, engine = ask("What does orders.csv come to?", wrong, right)
        assert "There is no column price" in engine.prompts[1]
        assert not admits(engine.completions[1].constraint.gbnf, wrong)
        assert (result.answer, result.doubts) == ("total: 24", ["It took more than one attempt."])

    @pytest.mark.parametrize("where", ["port = 'oban'", "port = 'Obann'", "name = 'Oban'"])
    def test_a_value_that_the_column_lacks_is_told_with_the_nearest(self, ask, where):
        queries = (
            f"table_query(SELECT count(*) FROM crew WHERE {each})" for each in (where, "port = 'Oban'")
        )
        result, engine = ask("How many in crew.csv are from oban?", *queries)
        assert "The nearest is 'Oban', in port." in engine.prompts[1]
        assert result.answer == "count: 2"

    def test_what_the_calculator_cannot_read_goes_to_python(self, ask):
        replies = ['calculator(size = len("kelp"))', 'code_executor(print(len("kelp")))']
        assert ask('How long is "kelp"?', *replies)[0].answer == "Result: 4"

    def test_a_formula_on_a_column_goes_to_a_query(self, ask):
        replies = ["calculator(top = biggest(amount))", "table_query(SELECT max(amount) FROM orders)"]
        result, engine = ask("The top amount in orders.csv?", *replies)
        assert result.answer == "max(amount): 12"
        assert "code_executor" not in engine.completions[1].constraint.gbnf

    def test_after_three_tries_the_failure_is_the_answer(self, ask):
        query = "table_query(SELECT amount FROM orders WHERE quantity > 900)"
        result, _ = ask("Any in orders.csv with a quantity over 900?", *[query] * 3)
        assert (result.answer, result.doubts) == ("No rows match.", ["The result is empty."])


class TestSeveralTables:
    def evidence(self, ask, folder, prompt):
        for file in [*folder.rglob("*.*")]:
            if file.stem not in ("crew", "shifts", "orders"):
                file.unlink()
        return ask(prompt, "Answer: So.")[1].prompts[0].rpartition("<|im_start|>user\n")[2]

    def test_keys_are_shown_between_the_tables_that_are_likely_needed(self, ask, folder):
        shown = self.evidence(ask, folder, "How many hours did Ann work?")
        assert (
            "Likely needed: crew, shifts\nKeys: shifts.crew_id = crew.crew_id\nMentioned: crew.name 'Ann'"
            in shown
        )

    def test_every_table_is_shown_though_one_will_do(self, ask, folder):
        shown = self.evidence(ask, folder, "Which port has the most crew?")
        assert [f"Table {name} (" in shown for name in ("crew", "shifts", "orders")] == [True] * 3
        assert "Likely needed: crew\n" in shown
        assert "Keys:" not in shown
