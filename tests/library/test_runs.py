"""What one run can be given, and what it gives back."""

import asyncio
import json

import pytest
from pydantic import BaseModel

from oxcart import Agent, OxcartError, tool
from oxcart.events import RunFinished, ToolFinished
from oxcart.testing import ScriptedEngine, call
from support.run_files import command


def depth(place: str) -> int:
    """The depth at a place, in metres."""
    return {"bar": 4}[place]


class Depth(BaseModel):
    metres: int


def test_astream_yields_the_events_of_stream():
    def agent():
        return Agent(ScriptedEngine([call("depth", place="bar"), "It is 4."]), tools=[depth])

    async def collected():
        return [event async for event in agent().astream("How deep?")]

    events = asyncio.run(collected())
    assert list(map(type, events)) == list(map(type, agent().stream("How deep?")))
    assert [each.result.text for each in events if isinstance(each, ToolFinished)] == ["4"]
    assert isinstance(events[-1], RunFinished)


def test_tools_and_an_output_type_hold_for_one_run():
    engine = ScriptedEngine([call("depth", place="bar"), '{"metres": 4}', "Hello."])
    agent = Agent(engine, tools=["calculator"])
    assert agent.run("How deep?", tools=[depth], output_type=Depth).output == Depth(metres=4)
    assert agent.run("Hi.").output is None
    shown = [[name in prompt for name in ("depth", "metres", "calculator")] for prompt in engine.prompts]
    assert (shown[0], shown[-1]) == ([True, True, False], [False, False, True])


def test_a_run_with_its_own_tools_is_resumed_with_them():
    agent = Agent(ScriptedEngine([call("depth", place="bar"), '{"metres": 4}']), tools=[])
    paused = agent.run("How deep?", tools=[tool(depth, needs_approval=True)], output_type=Depth)
    assert agent.resume(paused.run_id, approve=True).output == Depth(metres=4)


def test_a_results_messages_are_the_next_runs_history():
    engine = ScriptedEngine([call("depth", place="bar"), "It is 4.", "Yes."])
    agent = Agent(engine, tools=[depth])
    first = agent.run("How deep?")
    assert [type(each).__name__ for each in first.messages] == ["Question", "Reply", "ToolResult", "Reply"]
    assert agent.run("Sure?", history=first.messages).messages[:4] == first.messages
    assert engine.prompts[2].startswith(engine.prompts[1] + "It is 4.")


def test_history_takes_openais_dicts():
    engine = ScriptedEngine(["It was 4."])
    called = {"id": "c1", "type": "function", "function": {"name": "depth", "arguments": '{"place": "bar"}'}}
    history = [
        {"role": "system", "content": "Use metres."},
        {"role": "user", "content": [{"type": "text", "text": "How deep?"}]},
        {"role": "assistant", "content": None, "tool_calls": [called]},
        {"role": "tool", "tool_call_id": "c1", "content": "4"},
        {"role": "assistant", "content": "Four."},
    ]
    assert Agent(engine, tools=[depth]).run("Again?", history=history).answer == "It was 4."
    places = [
        engine.prompts[0].index(text) for text in ("Use metres.", "How deep?", "bar", "Four.", "Again?")
    ]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: Agent(max_step=3), "There is an unknown setting, max_step. Did you mean max_steps?"),
        (lambda: Agent(max_steps=0), "max_steps is 0. It should be greater than 0."),
        (lambda: Agent(tools=depth), "tools takes a list. Write tools=[depth]."),
        (lambda: Agent(chat_template="{{ messages }}"), "chat_template takes a ChatTemplate"),
        (lambda: Agent(style=3), "Unknown style 3"),
        (lambda: Agent("mock").run([{"role": "user"}]), "prompt is [{"),
        (lambda: Agent("mock").run("Hi.", conversation=3), "conversation is 3. It should be a str."),
        (lambda: Agent("mock").run("Hi.", call={"name": "a"}), "It should be a ToolCall."),
        (lambda: Agent("mock").run("Hi.", tool=[]), "A run has an unknown option, tool. Did you mean tools?"),
        (lambda: Agent("mock").run("Hi.", history=[{"role": "captain", "content": "Hi."}]), "role"),
    ],
)
def test_a_wrong_option_is_named(act, message):
    with pytest.raises(OxcartError) as refusal:
        act()
    assert message in str(refusal.value)


def test_one_reply_can_be_had_for_messages_as_dicts():
    engine = ScriptedEngine(["Ahoy."])
    messages = [{"role": "system", "content": "Speak as a sailor."}, {"role": "user", "content": "Hi."}]
    assert Agent(engine, tools=[]).reply(messages).text == "Ahoy."
    assert "Speak as a sailor." in engine.prompts[0]


def test_the_agents_wording_holds_for_a_runs_own_tools():
    engine = ScriptedEngine(["No."])
    agent = Agent(engine, tools=[depth, "calculator"], wording={"depth": "Soundings.", "calculator": "Sums."})
    agent.run("Hi.", tools=[depth])
    assert "Soundings." in engine.prompts[0]


def test_a_tools_traceback_is_kept_for_the_programmer_and_not_sent_to_the_model():
    engine = ScriptedEngine([call("depth", place="reef"), "Unknown."])
    result = Agent(engine, tools=[depth]).run("How deep?")
    assert 'return {"bar": 4}[place]' in result.messages[2].error.traceback
    assert "[place]" not in engine.prompts[-1]
    assert "[place]" in command("runs", "export", result.run_id).out
    json.dumps(result.as_json())
