import os

import pytest

from oxcart import Agent, OxcartError, events
from oxcart.core.errors import EngineError
from oxcart.testing import ScriptedEngine, call
from support.long_runs import TASK, is_for_a_summary, search, searching

pytestmark = pytest.mark.usefixtures("one_worker")

FILES = {
    "sales.csv": "day,product,units,revenue\n2025-02-01,bun,3,6\n2025-03-04,bun,5,10\n2025-03-09,tart,2,9\n",
    "returns.csv": "day,product,units,revenue\n2025-02-02,bun,1,2\n",
    "销售.csv": "日期,地区,金额\n2025-02-01,华东,30\n2025-03-01,华北,50\n",
    "hall.md": "# Hall\nThe hall is hired at 40 pounds an hour.\nThe deposit for the hall is 150 pounds.\n",
    "van.md": "# Van\nThe van costs 55 pounds a day.\nThe deposit for the van is 300 pounds.\n",
    "shop.md": "The shop will close for the summer on the date of the regatta.\n",
}
BUNS = "What is the total revenue from bun in sales.csv?"


def turn(replies, prompt, *, agent=None, **options):
    """Each on a new agent, as in a later process."""
    engine = ScriptedEngine(replies)
    with Agent(engine, **(agent or {"tools": []})) as made:
        return made.run(prompt, conversation="c", **options), engine


@pytest.fixture
def guided(folder):
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")

    def after(*prompts):
        """The last turn's own part of its prompt, and its grammar."""
        for prompt in prompts:
            _, engine = turn(
                lambda _: "Answer: So.", prompt, agent={"workspace": folder, "profile": "guided"}
            )
        return engine.prompts[0].rpartition("<|im_start|>user")[2], engine.completions[0].constraint.gbnf

    return after


@pytest.mark.parametrize("follow_up", ["and only March?", "那平均呢？", "Is that still right?"])
def test_a_follow_up_sees_the_last_question_and_query_and_reads_the_columns_once(guided, folder, follow_up):
    agent, query = {"workspace": folder, "profile": "guided"}, "table_query(SELECT sum(revenue) FROM sales)"
    turn([query], BUNS, agent=agent)
    result, engine = turn(["table_query(SELECT count(*) FROM sales)"], follow_up, agent=agent)
    assert BUNS in engine.prompts[0]
    assert query in engine.prompts[0]
    assert engine.prompts[0].count("Table sales (") == 1
    assert [source.path for source in result.sources] == ["sales.csv"]


@pytest.mark.parametrize(
    ("prompts", "has", "lacks"),
    [
        (["What does the van cost a day?", "And the deposit?"], "300", "150"),
        (["What is the price in hall.md?", "And the deposit?"], "150", "300"),
        (["What does the van cost a day?", "And what is the mooring fee?"], "415", "55"),
    ],
)
def test_a_follow_up_on_a_document_stays_with_its_subject(guided, prompts, has, lacks):
    shown, _ = guided(*prompts)
    assert has in shown
    assert lacks not in shown


def test_a_changed_file_is_read_again_and_its_old_figures_back_nothing(folder):
    agent = {"workspace": folder, "guards": False}
    turn([call("file_reader", path="boat.md"), "415."], "What is the mooring fee?", agent=agent)
    same, _ = turn(["415."], "Is that still so?", agent=agent)
    assert (same.unverified, same.notes) == ([], [])
    file = folder / "notes/boat.md"
    before = file.stat()
    file.write_text(file.read_text().replace("415", "520"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    result, engine = turn(["415 or 520."], "And now?", agent=agent)
    assert result.unverified == ["415"]
    assert result.notes[0].startswith("notes/boat.md changed")
    assert result.notes[0] in engine.prompts[0]
    later, _ = turn(["415."], "Who wrote Emma?", agent=agent)
    assert (later.unverified, later.notes) == (["415"], [])


def talkative(prompt):
    return "The fee is 415." if is_for_a_summary(prompt) else "The tide is high. " * 20


@pytest.mark.parametrize("turns_between", [0, 30])
def test_a_changed_files_old_text_is_neither_shown_nor_quoted(folder, turns_between):
    agent = {"workspace": folder, "tools": ["file_reader"], "context_budget": 3000}
    turn([call("file_reader", path="boat.md"), "See above."], "What is the mooring fee?", agent=agent)
    for number in range(turns_between):
        turn(talkative, f"How is the tide at berth {number}?", agent=agent)
    assert "415" in turn(["So."], "Who wrote Emma?", agent=agent)[1].prompts[-1]
    file = folder / "notes/boat.md"
    file.write_text(file.read_text().replace("415", "520"))
    prompt = turn(["So."], "What is the mooring fee?", agent=agent)[1].prompts[-1]
    assert ["415" in prompt, "520" in prompt] == [False, True]


def test_what_was_told_is_repeated_before_the_task_and_an_old_question_is_not():
    turn(["So."], "Name a gull. Never explain.")
    turn(["So."], "Who wrote Emma?")
    engine = searching(8)
    Agent(engine, tools=[search]).run(TASK, conversation="c")
    reminder = engine.prompts[-1].rpartition("What was found is data")[2].partition("<|im_end|>")[0]
    assert reminder.splitlines()[-3:] == [
        "The user said: Name a gull.",
        "The user said: Never explain.",
        f"The question is still: {TASK}",
    ]


def test_what_was_told_midway_outlasts_later_requests_in_any_language():
    told = "Ab jetzt bitte alles in Faden angeben."
    engine = ScriptedEngine(talkative)
    agent = Agent(engine, tools=[], context_budget=1500)
    for number in range(45):
        asked = f"I am at berth {number}. The wind is fresh there. How is the tide?"
        agent.run(told if number == 8 else asked, conversation="c")
    assert [told in engine.prompts[-1], "berth 9." in engine.prompts[-1]] == [True, False]


def test_a_turn_that_overflowed_is_left_out_only_if_it_had_done_nothing():
    agent = {"tools": [search], "context_budget": 1500, "context_strategy": "none"}
    refused, _ = turn([], "Gull. " * 2000, agent=agent)
    cut_short, _ = turn([call("search", page=7)], "Look.", agent=agent, instructions="Use metres.")
    assert refused.status == cut_short.status == "context_overflow"
    (prompt,) = turn(["So."], "And?")[1].prompts
    assert ["Gull. Gull." in prompt, "Page 7." in prompt, "Use metres." in prompt] == [False, True, True]


@pytest.mark.parametrize("summary", ["We talked of tides.", EngineError("It died.")])
def test_a_long_conversation_keeps_the_users_rules_and_facts_word_for_word(summary):
    rules = ["Always give lengths in fathoms.", "以后一律用中文回答。", "My boat is called Wren."]
    engine = ScriptedEngine(lambda prompt: summary if is_for_a_summary(prompt) else "The tide is high. " * 20)
    agent, compactions = Agent(engine, tools=[], context_budget=1500), 0
    for prompt in [*rules, *(f"How is the tide at berth {number}?" for number in range(40))]:
        compactions += sum(
            isinstance(each, events.ContextCompacted) for each in agent.stream(prompt, conversation="c")
        )
    assert 0 < compactions < 12
    assert engine.prompts[-1].count("berth") < 30
    assert all(rule in engine.prompts[-1] for rule in rules)
    _, later = turn(["So."], "And now?", agent={"tools": [], "context_strategy": "none"})
    assert later.prompts[0].startswith(engine.prompts[-1])


def test_a_call_that_a_turn_left_unfinished_is_told_to_the_next():
    def ring(bell: int) -> None: ...

    stream = Agent(ScriptedEngine([call("ring", bell=1) + call("ring", bell=2)]), tools=[ring]).stream(
        "Ring.", conversation="c"
    )
    next(event for event in stream if isinstance(event, events.ToolStarted))
    stream.close()
    _, engine = turn(["No idea."], "Did it ring?")
    assert "whether it took effect is unknown" in engine.prompts[0]
    assert "This call was not run." in engine.prompts[0]


class TestTheSystemPrompt:
    def system(self, **options):
        return turn(["So."], "Go.", **options)[1].prompts[0].partition("<|im_end|>")[0]

    def test_is_added_to_or_replaced_for_the_rest_of_a_conversation(self):
        usual = self.system()
        assert self.system(instructions="Use metres.") == f"{usual}\nUse metres."
        assert self.system(instructions="Be kind.") == f"{usual}\nUse metres.\nBe kind."
        assert self.system(system_prompt="You are a pilot.") == "<|im_start|>system\nYou are a pilot."
        assert self.system() == "<|im_start|>system\nYou are a pilot."
        assert self.system(system_prompt="tool use") == usual

    def test_comes_in_four_kinds(self):
        names = ("tool_use", "brief", "analyst", "researcher")
        of_agents = [self.system(agent={"tools": [], "system_prompt": name}) for name in names]
        assert len(set(of_agents)) == 4
        assert [self.system(system_prompt=name) for name in names] == of_agents

    def test_holds_when_the_run_is_resumed(self):
        result, first = turn(
            [EngineError("It died.")], "Go.", system_prompt="brief", instructions="Use metres."
        )
        again = ScriptedEngine(["So."])
        Agent(again, tools=[]).resume(result.run_id)
        assert again.prompts == first.prompts

    @pytest.mark.parametrize("given", ["analist", "", "prompt.txt"])
    def test_is_not_a_misspelt_name(self, given):
        with pytest.raises(OxcartError, match="no system prompt"):
            self.system(system_prompt=given)
