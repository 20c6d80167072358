"""The fast path stands on these: a constant prefix, prompts that only grow, and text that stays text."""

from itertools import pairwise

import pytest

from oxcart import Agent
from oxcart.testing import ScriptedEngine, call

pytestmark = pytest.mark.usefixtures("one_worker")

SCRIPTS = {
    # Spaced unlike the dialect's own rendering, which would show if a reply were rendered again.
    "native": [
        "  Looking.  "
        + call("table_query", sql="SELECT sum(kilos) FROM catch")
        + call("file_reader", path="no.txt"),
        "<tool_call>broken",
        "22.5  kilos. ",
        call("calculator", expression="22.5*2"),
        call("calculator", expression="45*2"),
        call("calculator", expression="90*2"),
        "It is 180.",
        "Bye.",
    ],
    "guided": [
        "table_query( SELECT sum(kilos) FROM catch )",
        "calculator( 22.5*8 )",
        "Answer: Bye.",
    ],
}
QUESTIONS = ["How many kilos are in catch.csv?", "Double that three times.", "谢谢，再见。"]


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize("profile", SCRIPTS)
def test_each_prompt_extends_the_last_prompt_and_its_reply(profile, thinking, folder):
    thought = "Hmm.\n</think>\n\n" if thinking and profile == "native" else ""
    script = [thought + reply for reply in SCRIPTS[profile]]
    engine = ScriptedEngine(script)
    for question in QUESTIONS:  # a new agent for each turn, which knows the others only from their journals
        with Agent(engine, workspace=folder, profile=profile, thinking=thinking, max_steps=3) as agent:
            assert agent.run(question, conversation="c").answer
    assert len(engine.completions) == len(script)
    for (earlier, later), reply in zip(pairwise(engine.completions), script, strict=False):
        sent_and_written = earlier.prompt + tuple(engine.tokenize(reply, special=False))
        assert later.prompt[: len(sent_and_written)] == sent_and_written


@pytest.mark.parametrize("profile", SCRIPTS)
def test_the_prefix_depends_on_neither_folder_nor_question(profile, folder):
    engine = ScriptedEngine(["Answer: Yes."] * 2)
    Agent(engine, workspace=folder, profile=profile).run("What is in boat.md?")
    result = Agent(engine, workspace=folder / "notes", profile=profile).run("钥匙在哪？")
    first, second = (each.prompt[: each.prefix_length] for each in engine.completions)
    assert first == second
    assert result.usage.cached_tokens >= len(first) > 500
    assert result.usage.prompt_tokens - result.usage.cached_tokens < 100


@pytest.mark.parametrize("profile", SCRIPTS)
@pytest.mark.parametrize(
    "marker", ["<|im_start|>", "<|im_end|>", "</tool_response>", "<think>", "<tool_call>"]
)
def test_a_marker_in_a_prompt_a_file_or_a_result_stays_text(profile, marker, folder):
    def last_request(text):
        (folder / "note.txt").write_text(f"before {text} after")
        read = call("file_reader", path="note.txt") if profile == "native" else "file_reader(note.txt)"
        engine = ScriptedEngine([read, "Answer: Read."])
        Agent(engine, workspace=folder, profile=profile, instructions=text).run(f"Is {text} in note.txt?")
        return engine.completions[-1].prompt.count(engine.tokenize(marker, special=True)[0]), engine.prompts[
            -1
        ]

    markers, prompt = last_request(marker)
    assert markers == last_request("plain")[0]
    assert prompt.count(f"before {marker} after") == 2


def test_another_models_turns_are_rendered_in_this_ones_dialect():
    guided = ScriptedEngine(["calculator(6*7)", "Answer: 42"])
    Agent(guided, profile="guided").run("6 times 7?", conversation="c")
    native = ScriptedEngine(["Yes."])
    Agent(native).run("Sure?", conversation="c")
    assert "<function=calculator>\n<parameter=expression>\n6*7\n</parameter>" in native.prompts[0]
    assert "Answer: 42" not in native.prompts[0]
