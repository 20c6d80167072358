import pytest

from oxcart import Memory, OxcartError, Turn
from oxcart.core.errors import EngineError

PAIRS = {
    "duplicate": [
        ("My locker code is 4821.", "my locker code is 4821"),
        ("I live in Porto.", "Remember that I live in Porto."),
        ("The boat is blue. The van is a red Transit.", "The van is red."),
        ("我的门禁密码是 4821。", "门禁密码是4821"),
    ],
    "addition": [
        ("I like tea.", "I like coffee."),
        ("I am allergic to peanuts.", "I am allergic to shellfish."),
        ("My dog is brown.", "My dog is called Biscuit."),
        ("My dog is 3 years old.", "My dog is 12 kilos."),
        ("The code of locker 12 is 4821.", "The code of locker 14 is 7733."),
        ("Plan A costs 40 pounds.", "Plan B costs 55 pounds."),
        ("My sister lives in Porto.", "I live in Lisbon."),
        ("My phone number is 555 0101.", "Her phone number is 555 0177."),
        ("Ida owes Tom.", "Tom owes Ida."),
        ("The meeting is on Monday.", "The meeting is in Leeds."),
        ("I live in Leeds with my wife Ann and our two kids.", "I live in Bristol."),
        ("My son Jack is vegan.", "My son Jack is diabetic."),
        ("I work at Google.", "I work at night."),
        ("Todo: Call Ann", "Todo: Pay rent"),
        ("The meeting is before lunch.", "The meeting is after lunch."),
        ("I used to smoke.", "I smoke."),
        ("I write C++.", "I write C#."),
        ("I ran 5 km.", "I ran 8 km."),
        ("My wife's phone number is 5550101.", "My phone number has changed to 5550177."),
        ("# Home\nThe gate code is 1111.\n# Office\nThe gate code is 2222.", "The gate code is 3333."),
        ("我住在杭州。", "我住在三楼。"),
        ("我喜欢喝茶。", "我喜欢喝咖啡。"),
        ("张三的工号是 1024。", "李四的工号是 2048。"),
    ],
    "contradiction": [
        ("My locker code is 4821.", "My locker code is 7733."),
        ("My locker code is 4821.", "Actually, the locker code has changed to 7733."),
        ("My locker code is 4821.", "Correction: my locker code is 7733, not 4821."),
        ("The wifi password is HK-2291.", "The new wifi password is ZZ-1000."),
        ("I live in Porto.", "I moved to Lisbon."),
        ("My dog is called Biscuit.", "My dog's name is Pepper."),
        ("My manager is Ida.", "My manager is Tom."),
        ("My favourite drink is tea.", "My favourite drink is coffee."),
        ("The meeting is on Monday.", "The meeting has moved to Friday."),
        ("The shop opens at 9:30.", "The shop opens at 10:00."),
        ("The rent is 900 pounds a month.", "The rent is now 950."),
        ("The balance is 500.", "The balance is -500."),
        ("The password is Tiger7.", "The password is tiger7."),
        ("I have two cats.", "I have three cats."),
        ("I eat meat.", "I no longer eat meat."),
        ("我的门禁密码是 4821。", "门禁密码改成 7733 了。"),
        ("我住在上海。", "我搬到北京了。"),
        ("我的猫叫小白。", "更正：我的猫叫团子。"),
        ("项目负责人是张伟。", "项目负责人现在是李娜。"),
        ("我吃辣。", "我不吃辣。"),
    ],
}


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path / "memory", embedding_model="none")


@pytest.mark.parametrize(("kind", "old", "new"), [(kind, *pair) for kind in PAIRS for pair in PAIRS[kind]])
def test_a_duplicate_an_addition_and_a_contradiction_are_told_apart(memory, kind, old, new):
    memory.add(old, id="first")
    assert memory.remember(new).kind == kind
    expected = {"duplicate": [old], "addition": [old, new], "contradiction": [new]}
    assert [each.text for each in memory.all()] == expected[kind]
    assert [each.text for each in memory.history("first")] == [old] * (kind == "contradiction")


def test_an_update_changes_only_the_sentence_that_it_contradicts_and_can_be_undone(memory):
    first = memory.add("# Boat\n- The fee is 415 pounds.\n- The hull is blue.", id="boat")
    with pytest.raises(OxcartError, match="no earlier version"):
        memory.undo("boat")
    change = memory.update("boat", "The fee is 520 pounds. It has two oars.")
    assert change.record.text == "# Boat\n- The fee is 520 pounds.\n- The hull is blue.\nIt has two oars."
    assert (change.record.created_at, memory.search("415")) == (first.created_at, [])
    assert memory.undo("boat").text == first.text
    assert memory.history("boat")[-1].text == change.record.text


def test_each_clause_goes_to_its_own_place(memory):
    memory.add("The gate code is 4821 and the alarm code is 9900.")
    memory.add("Back gate code: 4821\nMy rent is 900.")
    assert memory.remember("The gate code is 7733. My rent is 950. I like tea.").kind == "contradiction"
    assert [each.text for each in memory.all()] == [
        "The gate code is 7733 and the alarm code is 9900.",
        "Back gate code: 4821\nMy rent is 950.",
        "I like tea.",
    ]


def recalled(memory, question, **options):
    return [each.text for each in memory.recall(question, **options).memories]


def test_a_workspace_overrules_a_global_fact_only_for_itself(memory):
    memory.add("The database port is 5432.")
    assert memory.remember("The database port is 6543.", workspace="a").kind == "contradiction"
    assert recalled(memory, "Which database port?", workspace="a") == ["The database port is 6543."]
    assert recalled(memory, "Which database port?", workspace="b") == ["The database port is 5432."]


def test_memories_under_different_titles_do_not_overrule_each_other(memory):
    for title, password in (("Home", 1111), ("Office", 2222)):
        memory.add(f"The wifi password is {password}.", title=title)
    assert recalled(memory, "What is the home wifi password?")[0] == "Home\nThe wifi password is 1111."


def test_a_text_to_work_on_overrules_nothing(memory):
    memory.add("I live in Leeds.")
    memory.save_conversation("c", [Turn("Translate this to French. I live in Paris.", "J'habite à Paris.")])
    assert "I live in Leeds." in recalled(memory, "Where do I live?")


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("我的生日是5月6日。", "我的生日是哪天？"),
        ("我女儿叫小雨。", "我女儿的名字是什么？"),
        ("我住在杭州。", "我住哪儿？"),
    ],
)
def test_a_short_chinese_question_recalls_its_fact(memory, fact, question):
    memory.add(fact)
    assert recalled(memory, question) == [fact]


@pytest.mark.parametrize("conversations", [("one", "two"), ("one", "one")])
def test_of_two_statements_only_the_newer_is_recalled(memory, conversations):
    for name, said in zip(
        conversations, ["The gate code is 4821.", "The gate code is now 7733."], strict=True
    ):
        memory.save_conversation(name, [Turn(said, "Noted.")])
    recalled = " ".join(each.text for each in memory.recall("What is the gate code?").memories)
    assert ["4821" in recalled, "7733" in recalled] == [False, True]


def fail(_prompt):
    raise EngineError("It died.")


@pytest.mark.parametrize(
    ("summarise", "kept"),
    [
        (None, "Answered: Berth 90 is"),
        (fail, "Answered: Berth 90 is"),
        (lambda _: "Depths. It is 98765.", "Depths."),
    ],
)
def test_a_long_conversation_is_compressed_and_keeps_what_the_user_stated(memory, summarise, kept):
    memory.save_conversation("c", [Turn("My boat draws 140 cm.", "Noted.")])
    for berth in range(100):
        turn = Turn(f"How deep is berth {berth}?", f"Berth {berth} is deep.", ["The tide was high. " * 8])
        record = memory.save_conversation("c", [turn], summarise=summarise)
    assert len(record.text) < 9000
    assert all(each in record.text for each in ("My boat draws 140 cm.", kept, "Berth 99 is deep."))
    assert "98765" not in record.text
    assert "berth 0?" in memory.history(record.id)[0].text
