from pathlib import Path

import pytest

from oxcart import Agent, events
from oxcart.testing import ScriptedEngine, call

pytestmark = pytest.mark.usefixtures("one_worker")


def evidence(folder, question, **options):
    with Agent(ScriptedEngine(["Yes."]), workspace=folder, **options) as agent:
        return next(
            event.evidence for event in agent.stream(question) if isinstance(event, events.EvidenceGathered)
        )


def test_evidence_goes_in_the_users_turn_and_is_cited(folder):
    engine = ScriptedEngine(["415 pounds."])
    result = Agent(engine, workspace=folder).run("What does the mooring cost?")
    user_turn = engine.prompts[0].split("<|im_start|>user\n")[-1]
    assert user_turn.startswith("[notes/boat.md]\nBoat > Mooring\nThe mooring fee is 415 pounds a year.")
    assert ([str(source) for source in result.sources], result.unverified) == (["notes/boat.md, line 4"], [])


def test_there_is_none_without_a_workspace_with_the_switch_off_or_for_general_knowledge(folder):
    assert evidence(None, "What is in boat.md?").text == ""
    assert evidence(folder, "What is in boat.md?", evidence_first=False).text == ""
    assert evidence(folder, "Which planet is the coldest, and why?").sources == ()


@pytest.mark.parametrize(
    "question", ["还没缴的会费一共多少？", "What is still outstanding on the dues altogether?"]
)
def test_a_file_is_found_by_its_name_without_the_extension(folder, question):
    (folder / "会费.csv").write_text("姓名,金额\n张伟,300\n", encoding="utf-8")
    (folder / "dues.csv").write_text("name,amount\nAnn,300\n")
    (source,) = evidence(folder, question).sources
    assert source.path.removesuffix(".csv") in question


def test_a_chinese_question_finds_its_passage(folder):
    assert "27 号储物柜" in evidence(folder, "备用钥匙在哪里？").text


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("See boat.md.", "notes/boat.md"),
        ("See `./notes/BOAT.md`, please", "notes/boat.md"),
        ("What does notes\\boat.md say?", "notes/boat.md"),
        ("请看一下钥匙.txt里写了什么", "notes/钥匙.txt"),
        ("Is Tide table (copy 2).txt right?", "Tide table (copy 2).txt"),
    ],
)
def test_a_named_file_is_found_however_it_is_written(folder, question, name):
    (folder / "Tide table (copy 2).txt").write_text("High at six.")
    found = evidence(folder, question)
    assert (found.named, found.missing) == ((name,), ())


@pytest.mark.parametrize("name", ["old/boat.md", "old_boat.md", "boat.txt"])
def test_a_missing_file_is_never_replaced_by_a_near_one(folder, name):
    found = evidence(folder, f"What is the mooring fee according to {name}?")
    assert (found.named, found.missing, found.sources) == ((), (name,), ())
    assert f"{name} does not exist." in found.text


def test_a_file_outside_the_folder_is_not_read(folder):
    (folder.parent / "secret.txt").write_text("swordfish")
    assert evidence(folder, "What is in ../secret.txt?").text.startswith("../secret.txt is outside")


def test_more_words_in_a_question_do_not_empty_it(folder):
    question = (
        "Sorry to bother everyone again, but remind an absent-minded newcomer: what does the mooring cost?"
    )
    assert "415 pounds" in evidence(folder, question).text


def test_a_long_file_gives_only_what_matches(folder):
    days = [f"Day {day}: calm sea, nothing to report, sails aired and decks washed." for day in range(3000)]
    days[1700] = "Day 1700: the new anchor weighs 38 kg."
    (folder / "log.txt").write_text("\n".join(days))
    found = evidence(folder, "In log.txt, how heavy is the anchor?")
    assert "38 kg" in found.text
    assert len(found.text) < 500
    assert found.sources[0].line <= 1701 <= found.sources[0].end_line
    assert "Only the start" in evidence(folder, "Summarise log.txt").notes[0]


def test_a_table_gives_its_columns_and_values_even_when_a_note_points_to_it(folder):
    assert evidence(folder, "Sum up catch.csv").text == (
        "Table catch (3 rows): day date e.g. 2025-05-01; fish one of 'cod', 'hake'; kilos number e.g. 12.5"
    )
    (folder / "notes/index.txt").write_text("The spring landings are recorded in catch.csv.")
    assert "Table catch (" in evidence(folder, "How heavy were the spring landings?").text
    assert "hake,7" in evidence(folder, "Sum up catch.csv", tools=["calculator"]).text


def test_only_the_excerpts_behind_the_figures_are_cited(folder):
    (folder / "fees.md").write_text("# Water\nWater is 3 a day.\n# Power\nPower is 8 a day.\n")
    engine = ScriptedEngine([call("calculator", expression="8*10"), "It is 80."])
    result = Agent(engine, workspace=folder).run("By fees.md, what is power for 10 days?")
    assert [str(source) for source in result.sources] == ["fees.md, line 4"]


def test_an_earlier_answer_is_no_evidence_when_the_state_lies_in_the_folder(home):
    with Agent(
        ScriptedEngine(["The quince tree is 9 years old.", "No idea."]), workspace=home.parent
    ) as agent:
        agent.run("How old is the quince tree?")
        assert agent.run("How old is the quince tree?").sources == []


@pytest.mark.parametrize("question", ["What files are in this folder?", "文件夹里有什么？"])
def test_a_question_about_the_folder_itself_gets_its_listing(folder, question):
    engine = ScriptedEngine(["Three."])
    Agent(engine, workspace=folder).run(question)
    assert "The folder has 3 files: catch.csv, notes/boat.md, notes/钥匙.txt\n\n" in engine.prompts[0]


def test_a_request_to_make_a_file_is_not_a_search_that_found_nothing(folder):
    engine = ScriptedEngine(["Answer: 好的。"])
    Agent(engine, workspace=folder, profile="guided").run("写一首诗，存成文件")
    assert "没有找到" not in engine.prompts[0]


BAKERY = Path(__file__).parents[2] / "examples/bakery"


def follow_up(folder, first, second):
    with Agent(ScriptedEngine(["Yes.", "Yes."]), workspace=folder) as agent:
        agent.run(first, conversation="c")
        seen = agent.stream(second, conversation="c")
        return next(event.evidence for event in seen if isinstance(event, events.EvidenceGathered))


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        ("What is the revenue of each product in sales.csv?", "On which day is the shop closed?", "Monday"),
        ("What is the revenue of each product in sales.csv?", "When does the shop shut?", "Monday"),
        ("sales.csv 里每种产品的销售额是多少？", "面粉哪天送？", "周三"),
        ("How long does the deck oven need to heat up for sourdough?", "What does delivery cost?", "4.50"),
        ("How long does the deck oven need to heat up for sourdough?", "Total quantity?", "Table sales"),
    ],
)
def test_a_short_question_on_a_new_subject_finds_what_it_would_alone(embedder, first, second, wanted):
    assert wanted in evidence(BAKERY, second).text
    assert wanted in follow_up(BAKERY, first, second).text


def test_a_short_question_that_the_table_in_use_answers_brings_no_text(embedder):
    found = follow_up(BAKERY, "What is the revenue of the baguette in sales.csv?", "And for croissants?")
    assert (found.tables, "190" in found.text, "No passage" in found.text) == (("sales.csv",), False, False)


def test_the_question_before_chooses_among_passages_that_fit_alike(tmp_path):
    (folder := tmp_path / "town").mkdir()
    for number, place in enumerate([*(f"hall{each}" for each in "abcdefghijklmnopqrstuvwxyz" * 2), "pool"]):
        (folder / f"{number}.md").write_text(f"The {place} opens at {number} on Sunday.")
    assert "The pool opens at 52" in follow_up(folder, "Is there a pool?", "And on Sunday?").text
