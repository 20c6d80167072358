import json
import runpy
from pathlib import Path

import pytest

from oxcart import Agent, OxcartError, Style, events
from oxcart.testing import ScriptedEngine, call

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/cube.py"))
TOOLS = [EXAMPLE["string_length"], EXAMPLE["cube"]]


def action(name, value):
    return f"Action:\n```json\n{json.dumps({'action': name, 'action_input': value})}\n```"


NATIVE = [call("string_length", text="wheelbarrow"), call("cube", number=11), "It is 1331."]
SCRIPTS = {
    "function_calls": NATIVE,
    "single_call": NATIVE,
    "conversational": NATIVE,
    "plan_and_execute": ["1. Measure it.\n2. Cube that.", *NATIVE],
    "react": [
        "Thought: Measure it.\nAction: string_length\nAction Input: wheelbarrow",
        "Thought: Cube it.\nAction: cube\nAction Input: 11\nObservation: 1000",
        "Thought: Done.\nFinal Answer: It is 1331.",
    ],
    "structured_chat": [
        action("string_length", "wheelbarrow"),
        action("cube", {"number": 11}),
        action("Final Answer", "It is 1331."),
    ],
}


@pytest.mark.parametrize("style", SCRIPTS)
def test_the_example_passes_under_every_style_with_free_tools(style):
    engine = ScriptedEngine(SCRIPTS[style] * 2)
    for result in EXAMPLE["ask"](engine, style):
        # The figure counts as verified only if the tool really gave it.
        assert (result.status, result.answer, result.unverified) == ("success", "It is 1331.", [])
    assert "长度的立方" in engine.prompts[-1]
    assert "1000" not in engine.prompts[-1]


def test_the_single_call_style_runs_one_call_a_reply():
    engine = ScriptedEngine([call("cube", number=2) + call("cube", number=3), "8"])
    agent = Agent(engine, tools=TOOLS, style="single_call")
    agent.run("Go.")
    assert agent.tool_stats["cube"].calls == engine.prompts[1].count("<function=cube>") == 1


def test_a_thought_alone_goes_back_to_the_model():
    engine = ScriptedEngine(["Thought: I should cube it.", "Final Answer: No."])
    assert Agent(engine, tools=TOOLS, style="react").run("Go.").answer == "No."


def test_the_conversational_style_remembers_and_needs_no_tool_for_small_talk():
    engine = ScriptedEngine(["Hello, Lin.", "You are Lin.", "Who?"])
    agent = Agent(engine, tools=TOOLS, style="conversational")
    assert agent.run("Hi, I am Lin.").usage.model_calls == 1
    agent.run("Who am I?")
    Agent(engine, tools=TOOLS, style="conversational").run("Who am I?")
    assert ["I am Lin" in prompt for prompt in engine.prompts] == [True, True, False]


def test_a_plan_is_shown_and_is_revised_after_a_failure():
    planner = ScriptedEngine(["1. Cube the word.", "Sorry.\n1) Measure it.\n2) Cube that."])
    worker = ScriptedEngine([call("cube", number="wheelbarrow"), *NATIVE])
    seen = list(Agent(worker, tools=TOOLS, style="plan_and_execute", roles={"plan": planner}).stream("Go."))
    plans = [(each.steps, each.revised) for each in seen if isinstance(each, events.PlanMade)]
    assert plans == [(("Cube the word.",), False), (("Measure it.", "Cube that."), True)]
    assert (seen[-1].result.answer, seen[-1].result.plan) == ("It is 1331.", plans[1][0])
    assert "valid integer" in planner.prompts[1]


def test_a_plan_is_revised_only_so_often_and_is_never_the_answer():
    script = [each for word in "abcd" for each in ["1. Try."] * (word != "d") + [call("cube", number=word)]]
    agent = Agent(
        ScriptedEngine([*script, "No luck.", "I will greet them.", "Hello!"]),
        tools=TOOLS,
        style="plan_and_execute",
    )
    assert agent.run("Go.").answer == "No luck."
    assert agent.run("Hi.").answer == "Hello!"


def test_self_ask_searches_the_folder_for_each_follow_up(folder):
    engine = ScriptedEngine(
        [
            "Questions needed: Yes.\nFollow up: What is the mooring fee?\nIntermediate answer: 9",
            "So the final answer is: 415 pounds.",
        ]
    )
    result = Agent(engine, workspace=folder, style="self_ask").run("What does keeping the boat cost?")
    assert (result.answer, result.unverified, result.sources[0].path) == ("415 pounds.", [], "notes/boat.md")
    assert "Intermediate answer: [notes/boat.md]" in engine.prompts[1]


def test_self_ask_takes_one_search_tool_of_your_own():
    def ask_oracle(question: str) -> str:
        return f"You asked: {question}"

    engine = ScriptedEngine(["Follow up: Why?", "So the final answer is: Because."])
    Agent(engine, tools=[ask_oracle], style="self_ask").run("Go.")
    assert "Intermediate answer: You asked: Why?" in engine.prompts[1]
    with pytest.raises(OxcartError, match="takes no free tools"):
        Agent(engine, tools=TOOLS, style="self_ask")


def test_the_document_store_looks_up_within_what_search_opened(folder):
    (folder / "mill.md").write_text(
        "# Mill\nA watermill.\n## First\nA fire in 1820.\n## Second\nA fire in 1911.\n"
    )
    (folder / "barn.md").write_text("A fire in 1700.")
    steps = ["Lookup[fire]", "Search[watermill]", *["Lookup[fire]"] * 3, "Finish[In 1820 and 1911.]"]
    engine = ScriptedEngine(f"Thought: Next.\nAction: {step}" for step in steps)
    seen = list(Agent(engine, workspace=folder, style="docstore").stream("When did the mill burn?"))
    texts = [each.result.text for each in seen if isinstance(each, events.ToolFinished)]
    assert [text[:8] for text in texts] == ["Error: N", "[mill.md", "(1 of 2)", "(2 of 2)", "mill.md "]
    assert (seen[-1].result.answer, seen[-1].result.unverified) == ("In 1820 and 1911.", [])


def test_a_style_of_your_own_is_data_and_an_unknown_one_is_named():
    engine = ScriptedEngine(["Arr."])
    Agent(engine, tools=[], style=Style("pirate", "Talk like a pirate.")).run("Hi.")
    assert "Talk like a pirate." in engine.prompts[0]
    with pytest.raises(OxcartError, match=r"Unknown style 'wild'.*react"):
        Agent(engine, style="wild")
