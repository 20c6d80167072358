import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxcart import Agent, Memory, OxcartError, Turn
from oxcart.core.errors import EngineError
from oxcart.testing import ScriptedEngine

THREE_DATES = (
    "The shop is closed on 25 December.\nThe shop is closed on 1 January.\nThe shop is closed on 3 April."
)
BOTH_TRUE = [
    ("The shop is closed on Mondays.", "The shop is closed on Sundays.", "When is the shop closed?"),
    ("My mother is allergic to Penicillin.", "My mother is in Leeds.", "Tell me about my mother."),
    ("订单1041已付款。", "订单1042已付款。", "哪些订单已付款？"),
    ("The deposit is 60 euros.", "The deposit is 500 euros.", "How much is the deposit?"),
    (THREE_DATES, "The shop is closed on 1 May.", "When is the shop closed?"),
    ("The password is Tiger7.", "The password is tiger7.", "What is the password?"),
]


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path / "memory", embedding_model="none")


@pytest.mark.parametrize(("old", "new", "question"), BOTH_TRUE)
@pytest.mark.parametrize("way", ["add", "remember", "update", "turn"])
def test_a_new_fact_neither_replaces_nor_hides_an_old_one(memory, old, new, question, way):
    memory.add(old, id="first")
    ways = {
        "add": lambda: memory.add(new),
        "remember": lambda: memory.remember(new),
        "update": lambda: memory.update("first", new),
        "turn": lambda: memory.save_conversation("c", [Turn(f"{new} What is 20% of that?", "So.")]),
    }
    ways[way]()
    by_age = sorted(memory.recall(question).memories, key=lambda each: each.moment)
    assert "\n".join(each.text for each in by_age) == f"{old}\n{new}"


SUBJECTS = ["The shop", "My mother", "The deposit", "Order 1041", "订单1041", "我的猫"]
CLAIMS = [
    "is closed on Mondays.",
    "is not closed on Mondays.",
    "is now 60.",
    "is 500.",
    "已付款。",
    "改成 7 了。",
]
FACTS = st.builds("{} {}".format, st.sampled_from(SUBJECTS), st.sampled_from(CLAIMS))


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.sampled_from(["add", "remember"]), FACTS, st.sampled_from(["", "a"])), max_size=14)
)
def test_no_sequence_of_add_and_remember_loses_or_hides_a_fact(steps):
    with tempfile.TemporaryDirectory() as folder, Memory(folder, embedding_model="none") as memory:
        for method, fact, workspace in steps:
            getattr(memory, method)(fact, workspace=workspace)
        stored = memory.all()
        assert {(each.text, bool(each.workspace)) for each in stored} == {(f, bool(w)) for _, f, w in steps}
        for _, fact, _ in steps:
            assert fact in recalled(memory, fact, workspace="a")
            subject = next(each for each in SUBJECTS if fact.startswith(each))
            about_it = memory.recall(subject, workspace="a")
            told_of = [each.text for each in about_it.memories] + [
                memory[each].text for each in about_it.left_out
            ]
            assert fact in told_of


def test_a_fact_that_is_told_again_is_the_newest(memory):
    kinds = [memory.remember(f"The gate code is {code}.").kind for code in (1111, 2222, 1111)]
    assert kinds == ["addition", "addition", "duplicate"]
    assert max(memory.recall("gate code").memories, key=lambda each: each.moment).text.endswith("1111.")


def test_the_latest_of_many_corrections_is_not_crowded_out(memory):
    for code in range(1000, 1012):
        memory.remember(f"The gate code is {code}.")
    memory.remember("Since the break-in last week the gate code is 7733.")
    recalled = memory.recall("What is the gate code?", top_k=3)
    assert any("7733" in each.text for each in recalled.memories)
    assert len(recalled.left_out) == 10


def judging(verdicts):
    """A model that gives these verdicts on old sentences, and otherwise finds both true."""

    def reply(prompt):
        compared = prompt.rpartition("Old: ")[2]
        return next((verdict for words, verdict in verdicts.items() if compared.startswith(words)), "both")

    return ScriptedEngine(reply)


def test_a_loaded_model_names_the_sentence_that_an_update_replaces_and_that_can_be_undone(memory):
    first = memory.add("# Boat\n- The fee is 415 pounds.\n- The hull is blue.", id="boat")
    with pytest.raises(OxcartError, match="no earlier version"):
        memory.undo("boat")
    verdicts = {"The fee is 415 pounds. New: The fee": "changed", "The hull is blue. New: A blue": "Same."}
    with Agent(judging(verdicts), tools=[], memory=memory) as agent:
        list(agent.load())
        assert memory.update("boat", "A blue hull.").kind == "duplicate"
        change = memory.update("boat", "The fee is 520 pounds. It has two oars.")
    assert (change.kind, change.before) == ("contradiction", "The fee is 415 pounds.")
    assert change.record.text == "# Boat\n- The fee is 520 pounds.\n- The hull is blue.\nIt has two oars."
    assert (change.record.created_at, memory.search("415")) == (first.created_at, [])
    assert memory.undo("boat").text == first.text
    assert memory.history("boat")[-1].text == change.record.text
    assert memory.update("boat", "The fee is 520 pounds.").kind == "addition"  # the model is gone


@pytest.mark.parametrize(
    "engine", [judging({"The shop": "changed"}), ScriptedEngine([])], ids=["all", "failed"]
)
def test_an_update_adds_unless_the_model_names_just_one_sentence(memory, engine):
    memory.add(THREE_DATES, id="shop")
    with Agent(engine, tools=[], memory=memory) as agent:
        list(agent.load())
        change = memory.update("shop", "The shop is closed on 1 May.")
    assert (change.kind, change.record.text) == ("addition", f"{THREE_DATES}\nThe shop is closed on 1 May.")


def recalled(memory, question, **options):
    return [each.text for each in memory.recall(question, **options).memories]


def test_a_workspaces_fact_stands_beside_a_global_one_only_there(memory):
    memory.add("The database port is 5432.")
    memory.remember("The database port is 6543.", workspace="a")
    assert len(recalled(memory, "Which database port?", workspace="a")) == 2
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
def test_a_correction_stays_the_newer_when_the_first_conversation_goes_on(memory, conversations):
    statements = ["The gate code is 4821.", "The gate code is now 7733."]
    for name, said in zip([*conversations, "one"], [*statements, "Thanks."], strict=True):
        memory.save_conversation(name, [Turn(said, "Noted.")])
    by_age = sorted(memory.recall("What is the gate code?").memories, key=lambda each: each.moment)
    assert [each.text for each in by_age] == statements


def test_all_that_the_user_told_in_a_long_conversation_stays(memory):
    for berth in range(120):
        memory.save_conversation(
            "c", [Turn(f"Berth {berth} is let to tenant T{berth}.", "Noted, well. " * 9)]
        )
    assert all(f"tenant T{berth}." in memory["mem_conversation_c"].text for berth in range(120))
    assert "Berth 0 is let to tenant T0." in recalled(memory, "Where is tenant T0?")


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
