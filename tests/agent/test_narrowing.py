"""What a guided model is shown and offered, given the wording of the question."""

import pytest

from oxcart import Agent
from oxcart.testing import ScriptedEngine

pytestmark = pytest.mark.usefixtures("one_worker")

FILES = {
    "crew.csv": "member_no,name,rank,age,km_per_day\n007,Ann,mate,31,12\n012,Bo,cook,45,9\n",
    "pay.csv": "member_no,hours,wages\n007,8,96\n012,6,70\n",
    "渔获.csv": "港口,箱数,货款\n舟山,3,900\n温州,4,750\n",
    "浮标.md": "- 浮标标价每只 80 元，批发价每只 64 元。\n- 浮标订了 15 只。\n",
    "crates.csv": "crate,weight_kg,depth_cm\n1,12,30\n2,14,35\n",
    "winch.md": "Top speed: 42 metres a minute. Idle speed: 7 metres a minute.\n",
    "refit.md": "The refit's total is 900 euros. Paint took 200.\n",
    "rope.md": "- Rope is 3.20 euros a metre.\n- We ordered 45 metres of rope.\n",
    "缆绳.md": "- 缆绳每米 21.5 元。\n- 缆绳订了 45 米。\n- 缆绳押金 900 元，其中 200 元用于包装。\n",
}


@pytest.fixture
def ask(folder):
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")

    def ask(prompt, replies=("Answer: x",)):
        engine = ScriptedEngine(list(replies))
        with Agent(engine, workspace=folder, profile="guided") as agent:
            result = agent.run(prompt)
        return result, engine.prompts, [each.constraint.gbnf for each in engine.completions]

    return ask


@pytest.mark.parametrize(
    ("prompt", "has", "lacks"),
    [
        ("What is the average of kilos in catch.csv?", "avg(", "sum("),
        ("What is the mean crate weight in crates.csv?", '"weight_kg"', '"crate"'),
        ("The mean kilos in catch.csv, to 2 decimals?", "avg(", "WHERE"),
        ("How many kilos in total in May, in catch.csv?", "month(day) = 5", "GROUP BY"),
        ("Which fish has the lowest kilos in catch.csv?", "ORDER BY", "DESC"),
        ("Which fish has the top kilo count in catch.csv?", "sum(", "count("),
        ("How many cods weigh over 5 kilos in catch.csv?", " > 5", " < "),
        ("Who has the most km per day in crew.csv? I need the member number.", '"member_no, "', '"name, "'),
        ("I forget which it was: the mean km per day in crew.csv?", '"km_per_day"', '" / "'),
        ("Add up the wages for all the hours in pay.csv.", '"wages"', '"hours"'),
        ("The total wages of a cook, by crew.csv and pay.csv?", "JOIN", '" FROM crew"'),
        ("渔获.csv 里舟山一共卖了多少钱？", "货款", "箱数"),
        ("How many days from 2 May 2020 to 2021年1月9日?", "days(2020-05-02, 2021-01-09)", "Answer"),
        ("At the price and quantity in rope.md, how much do we owe?", "3.20*45", "Answer"),
        ("照 浮标.md 的批发价和数量，该给多少钱？", "64*15", "80*15"),
        ('How many vowels has "mackerel"?', 'text = \\"mackerel', "calculator"),
        ("Which ocean is the deepest?", "Answer", "code_executor"),
        ("欠的电费是多少？", "Answer", "code_executor"),
        ("How many primes are under a thousand?", "code_executor", "table_query"),
        ("Print the alphabet backward.", "code_executor", "calculator"),
        ("What is the total in refit.md?", "Answer", "calculator"),
        ("照 缆绳.md 的价格和数量，缆绳该给多少钱？", "21.5*45", "Answer"),
    ],
)
def test_the_wording_narrows_the_call(ask, prompt, has, lacks):
    grammar = ask(prompt)[2][0]
    assert has in grammar
    assert lacks not in grammar


def test_a_lookup_has_no_calculator_until_its_answer_needs_one(ask):
    replies = ["Answer: 150 euros.", "calculator(3.20*45)", "Answer: 144 euros."]
    result, _, grammars = ask("What did the rope in rope.md come to?", replies)
    assert ["calculator" in each for each in grammars[:2]] == [False, True]
    assert (result.answer, result.unverified) == ("144 euros.", [])


@pytest.mark.parametrize("expression", ["415/1240", "415*0.075", "415*7.5/100", "415/2"])
def test_a_sum_that_makes_up_or_skips_a_number_is_dropped_with_its_tool(ask, expression):
    result, prompts, grammars = ask("What is 415 less 7.5?", [f"calculator({expression})", "Answer: 415."])
    assert (result.answer, result.working) == ("415.", [])
    assert prompts[1] == prompts[0]
    assert "calculator" not in grammars[1]


@pytest.mark.parametrize("expression", ["800*1.075^6", "800*(1+7.5/100)^6", "800*(1+0.075)^6"])
def test_a_rate_may_be_written_in_any_form(ask, expression):
    replies = [f"calculator({expression})", "Answer: 1234.64"]
    result, *_ = ask("800 in 2019 grows by 7.5% for 6 years. To 2 decimals?", replies)
    assert (result.answer, result.unverified, result.usage.model_calls) == ("1234.64", [], 2)


@pytest.mark.parametrize(
    ("prompt", "has", "lacks"),
    [("缆绳.md 里缆绳是多少钱？", "21.5", "45 米"), ("缆绳.md 里押金是多少元？", "900", "200")],
)
def test_a_chinese_question_about_money_is_not_shown_other_figures(ask, prompt, has, lacks):
    shown = ask(prompt)[1][0].rpartition("[缆绳.md]")[2]
    assert has in shown
    assert lacks not in shown


def test_a_part_that_the_question_names_is_shown(ask):
    assert "200 元" in ask("缆绳.md 里包装是多少元？")[1][0]


def test_columns_are_exported_in_the_order_that_they_are_listed(ask):
    grammar = ask("Save crew.csv as crew.json with name, rank and age, and do not sort the names.")[2][0]
    assert grammar.index("name\\") < grammar.index("rank\\") < grammar.index("age\\")


@pytest.mark.parametrize(
    ("which", "shown"),
    [("top", "Top speed: 42 metres a minute."), ("idle", "Idle speed: 7 metres a minute.")],
)
def test_clauses_that_each_have_a_label_keep_their_own(ask, which, shown):
    _, prompts, _ = ask(f"What is the {which} speed in winch.md?")
    assert f"[winch.md]\n{shown}\n" in prompts[0]
