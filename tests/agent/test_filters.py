"""The filters that a guided model's query is held to."""

import re

import pytest

from oxcart import Agent
from oxcart.testing import ScriptedEngine
from support.grammars import admits

pytestmark = pytest.mark.usefixtures("one_worker")

FILES = {
    "sales.csv": "team,grade,size,door,is_insured,Paid?,fee paid\n"
    "Sales,A,S,in,TRUE,yes,10\nIT,B,M,out,FALSE,no,20\nUS,I,L,in,TRUE,no,40\n",
    "订单.csv": "部门,优先级,性别,是否已付,会员,销售额\n"
    "销售,高,男,是,有,10\n仓库,中,女,否,无,20\n仓库,低,女,是,无,40\n",
}


@pytest.mark.parametrize(
    ("question", "filters"),
    [
        ("What's the total fee in sales.csv?", []),
        ("A quick one: I need a total fee from sales.csv, is it hard for us?", []),
        ("The total fee of the sales team in sales.csv?", ["team Sales"]),
        ("The total fee of IT in sales.csv?", ["team IT"]),
        ("In sales.csv, how many got an A?", ["grade A"]),
        ("The total fee for grade I in sales.csv?", ["grade I"]),
        ("The total fee for size s in sales.csv?", ["size S"]),
        ("In sales.csv, how many went in?", ["door in"]),
        ("The total fee in sales.csv where door is in and size is L?", ["size L", "door in"]),
        ("How many have paid, in sales.csv?", ["Paid? yes"]),
        ("How many haven't yet paid, in sales.csv?", ["Paid? no"]),
        ("The total unpaid fee in sales.csv?", ["Paid? no"]),
        ("How many in sales.csv have paid = no?", ["Paid? no"]),
        ("How many in sales.csv are paid but not insured?", ["is_insured FALSE", "Paid? yes"]),
        ("Has IT paid, in sales.csv?", ["team IT"]),
        ("The total fee in sales.csv, no rounding?", []),
        ("订单.csv 中销售额合计是多少？", []),
        ("订单.csv 里最高的销售额有多少？", []),
        ("订单.csv 里销售部的销售额是多少？", ["部门 销售"]),
        ("订单.csv 中高优先级的有几单？", ["优先级 高"]),
        ("订单.csv 里优先级为中的有几单？", ["优先级 中"]),
        ("订单.csv 里女客户有几个？", ["性别 女"]),
        ("订单.csv 里还没付的销售额是多少？", ["是否已付 否"]),
        ("订单.csv 里支付宝的销售额是多少？", []),
        ("What is the total fee paid in sales.csv?", []),
        ("订单.csv 里已付的有几单？", ["是否已付 是"]),
        ("订单.csv 里是否已付为否的有几单？", ["是否已付 否"]),
        ("订单.csv 里非会员有几个？", ["会员 无"]),
        ("订单.csv 里会员有几个？", ["会员 有"]),
        ("订单.csv 里仓库的单付了吗？", ["部门 仓库"]),
    ],
)
def test_a_query_filters_by_the_values_that_are_meant(folder, question, filters):
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    engine = ScriptedEngine(lambda _: "Answer: x")
    with Agent(engine, workspace=folder, profile="guided") as agent:
        agent.run(question)
    shown = engine.prompts[0].rpartition("Table ")[2]
    grammar = engine.completions[0].constraint.gbnf
    held_to = [
        f"{column} {value}"
        for column, value in re.findall(r"([\w?]+)\"? \('(\w+)', …\)", shown)
        if f"'{value}'" in grammar
    ]
    assert held_to == filters
    assert ("WHERE" in grammar) == bool(filters)


MEMBERS = "name,dues,paid,signed,badge,strikes,bearing,已到\n" + "".join(
    f"{name},{2**at},{bit},{tick},{cross},{strikes},N,{bit}\n"
    for at, (name, bit, tick, cross, strikes) in enumerate(
        [("Ann", 1, "✓", "x", 0), ("Bo", 1, "", "x", 1), ("Cy", 0, "✓", "", 1), ("Di", 0, "", "", 0)]
    )
)


def may_ask(engine, sql):
    return admits(engine.completions[0].constraint.gbnf, f"table_query({sql})")


@pytest.mark.parametrize(
    ("question", "where", "total"),
    [
        ("The total dues of those who have paid", "paid = '1'", 3),
        ("The total unpaid dues", "paid = '0'", 12),
        ("The total dues of those with no strikes", "strikes = '0'", 9),
        ("The total dues of those who have signed", "signed = '✓'", 5),
        ("The total dues of those who have not signed", "signed IS NULL", 10),
        ("The total dues where signed is blank", "signed IS NULL", 10),
        ("The total dues of those without a badge", "badge IS NULL", 12),
        ("The total dues of those who have paid and 已到", "paid = '1' AND 已到 = '1'", 3),
        ("The total dues over 1 of those who have paid", "paid = '1' AND dues > 1", 2),
        ("还没到的人 dues 合计是多少", "已到 = '0'", 12),
    ],
)
def test_zeros_and_ones_and_ticks_are_yes_and_no(folder, question, where, total):
    (folder / "members.csv").write_text(MEMBERS, encoding="utf-8")
    unfiltered = "SELECT sum(dues) FROM members"
    sql = f"{unfiltered} WHERE {where}"
    engine = ScriptedEngine([f"table_query({sql})", f"Answer: {total}"])
    with Agent(engine, workspace=folder, profile="guided") as agent:
        result = agent.run(f"{question} in members.csv?")
    assert (may_ask(engine, sql), may_ask(engine, unfiltered)) == (True, False)
    assert result.unverified == []  # so the query gave that total


@pytest.mark.parametrize(
    ("question", "sql"),
    [
        ("What is the average of strikes", "SELECT avg(strikes) FROM members"),
        ("How many strikes are there", "SELECT sum(strikes) FROM members"),
        ("What share have paid", "SELECT avg(paid) FROM members"),
        ("Show the bearing", "SELECT bearing FROM members"),
    ],
)
def test_a_column_that_only_looks_like_a_flag_is_no_filter(folder, question, sql):
    (folder / "members.csv").write_text(MEMBERS, encoding="utf-8")
    engine = ScriptedEngine(lambda _: "Answer: x")
    with Agent(engine, workspace=folder, profile="guided") as agent:
        agent.run(f"{question} in members.csv?")
    assert may_ask(engine, sql)


@pytest.mark.parametrize(
    ("question", "value", "is_open"),
    [
        ("What is the total fee", "Zürich", False),
        ("What is the total fee", "✓", False),
        ("What’s the total fee, in €,", "Bern", False),
        ("What is the total fee for Beijing", "北京", True),
        ("苏黎世的 fee 合计是多少", "Zürich", True),
    ],
)
def test_only_another_script_lets_the_model_pick_a_value(folder, question, value, is_open):
    (folder / "fees.csv").write_text(f"fee,place\n10,{value}\n20,\n40,{value}\n", encoding="utf-8")
    engine = ScriptedEngine(lambda _: "Answer: x")
    with Agent(engine, workspace=folder, profile="guided") as agent:
        agent.run(f"{question} in fees.csv?")
    assert may_ask(engine, "SELECT sum(fee) FROM fees")
    assert may_ask(engine, f"SELECT sum(fee) FROM fees WHERE place = '{value}'") == is_open
