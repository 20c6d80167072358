import asyncio
import enum
import threading

import pytest
from pydantic import BaseModel

from oxcart import Agent, ErrorCode, OxcartError, ToolError, events, tool
from oxcart.core.errors import EngineError
from oxcart.testing import ScriptedEngine, call


def cube(number: int) -> int:
    """Raise a number to the third power."""
    return number**3


def explode(reason: str) -> str:
    raise ValueError(reason)


def run(replies, prompt="Go.", tools=(cube, explode), **options):
    engine = ScriptedEngine(replies)
    return Agent(engine, tools=tools, **options).run(prompt), engine


def test_a_result_goes_back_to_the_model_and_the_answer_comes_out():
    result, engine = run([call("cube", number=7), "It is 343."])
    assert (result.status, result.answer, result.unverified) == ("success", "It is 343.", [])
    assert "<tool_response>\n343\n</tool_response>" in engine.prompts[1]


def test_events_come_in_order_and_the_answer_is_streamed():
    engine = ScriptedEngine(["Let me see.\n" + call("cube", number=2), "The cube is 8."])
    seen = list(Agent(engine, tools=[cube]).stream("Go."))
    assert [type(event).__name__ for event in seen if not isinstance(event, events.TextDelta)] == [
        *("RunStarted", "EvidenceGathered", "ModelReplied", "ToolStarted", "ToolFinished"),
        *("ModelReplied", "RunFinished"),
    ]
    pieces = [event.text for event in seen if isinstance(event, events.TextDelta)]
    assert "".join(pieces) == "Let me see.The cube is 8."
    assert len(pieces) > 5


def test_several_calls_in_one_reply_are_one_round_answered_in_order():
    result, engine = run([call("cube", number=2) + call("cube", number=3), "8 and 27"], max_steps=2)
    assert result.status == "success"
    assert "\n8\n</tool_response>\n<tool_response>\n27\n" in engine.prompts[1]


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (call("explode", reason="no coal"), "Error: ValueError: no coal"),
        (call("square", number=2), "There is no tool square. The tools are: cube, explode."),
        (call("cube", number="many"), "number: input should be a valid integer"),
        (call("cube", base=2), "cube takes number."),
    ],
)
def test_a_failed_call_goes_back_as_a_result(reply, shown):
    result, engine = run([reply, "Sorry."])
    assert result.status == "success"
    assert shown in engine.prompts[1]


def test_a_tool_can_neither_exit_the_program_nor_lose_its_error_code():
    def leave() -> None:
        raise SystemExit(3)

    def look() -> None:
        raise ToolError("Gone.", ErrorCode.NOT_FOUND)

    stream = Agent(ScriptedEngine([call("leave") + call("look"), "Oh."]), tools=[leave, look]).stream("Go.")
    codes = [event.result.error.code for event in stream if isinstance(event, events.ToolFinished)]
    assert codes == ["tool_failed", "not_found"]


def test_at_the_step_limit_the_model_gets_one_last_chance():
    result, engine = run([call("cube", number=2), call("cube", number=3), "So far: 8 and 27."], max_steps=2)
    assert (result.status, result.answer) == ("max_steps", "So far: 8 and 27.")
    assert ["No more tool calls" in prompt for prompt in engine.prompts] == [False, False, True]
    assert engine.tokenize("<tool_call>", special=True)[0] in engine.completions[2].banned


def test_a_call_at_the_last_chance_is_not_run():
    seen = []

    def note(text: str) -> None:
        seen.append(text)

    result, _ = run([call("note", text="a"), call("note", text="b")], tools=[note], max_steps=1)
    assert (result.status, seen) == ("max_steps", ["a"])


def test_an_unreadable_reply_gets_a_hint_a_bounded_number_of_times():
    broken = "<tool_call>\n<function=cube>\n<parameter=number>\n4"
    result, engine = run([broken, "", "Fine."])
    assert result.answer == "Fine."
    assert "is not closed" in engine.prompts[1]
    assert "The reply was empty" in engine.prompts[2]
    result, engine = run([broken] * 9)
    assert (result.status, result.answer, len(engine.prompts)) == ("unreadable_reply", "", 4)
    assert run([broken] * 3 + ["At last."])[0].answer == "At last."
    assert run([broken] * 9, guards=False)[0].usage.model_calls == 1


def test_a_reply_that_hits_the_limit_is_never_a_success_and_never_run():
    result, _ = run(["word " * 5000])
    assert result.status == "answer_cut_off"
    assert result.answer.startswith("word word")
    _, engine = run([call("cube", number=2) + call("explode", reason="word " * 5000), "Fine."])
    assert "nothing was run" in engine.prompts[1]
    assert "\n8\n" not in engine.prompts[1]


@pytest.mark.parametrize("words", [20_000, 2_000_000])
def test_a_prompt_larger_than_the_window_is_refused_before_the_engine_reads_it(words):
    result, engine = run(["never"], prompt="word " * words)
    assert (result.status, engine.prompts) == ("context_overflow", [])
    assert "16,384 tokens" in result.error


def test_the_context_budget_bounds_prompt_and_reply_together():
    _, engine = run(["Hi."], context_budget=1000)
    assert len(engine.completions[0].prompt) + engine.completions[0].max_tokens == 1000
    assert "context budget" in run(["Hi."], context_budget=100)[0].error


def test_an_engine_failure_is_a_named_reason_to_stop():
    result, _ = run([call("cube", number=2), EngineError("It died.")])
    assert (result.status, result.error, result.usage.model_calls) == ("engine_error", "It died.", 1)


def test_a_huge_result_is_cut_and_both_model_and_user_are_told():
    def ramble() -> str:
        return "word " * 50_000

    result, engine = run([call("ramble"), "Long."], tools=[ramble])
    assert len(engine.prompts[1]) < 15_000
    assert result.notes == ["A long result of ramble was shown to the model only in part."]
    assert "(Parts only. read_result has it as r1.)" in engine.prompts[1]


@pytest.mark.parametrize(
    ("answer", "unverified"),
    [
        ("It is 1,860,867.", []),
        ("About 1860867.0 for 123.", []),
        ("1. It is 1860868.\n2. Or 5%.", ["1860868", "5"]),
    ],
)
def test_figures_that_nothing_backs_are_listed(answer, unverified):
    assert run([call("cube", number=123), answer], prompt="Cube 123.")[0].unverified == unverified
    assert run([call("cube", number=123), answer], figure_check=False)[0].unverified == []


def test_rounding_backs_a_figure_and_a_wrong_digit_does_not():
    replies = [call("calculator", expression="200/3"), "66.67, or 67, but not 66.6."]
    assert run(replies, "A third of 200?", tools=["calculator"])[0].unverified == ["66.6"]


def test_arguments_arrive_with_their_annotated_types():
    class Size(enum.Enum):
        SMALL = "small"

    class Crate(BaseModel):
        size: Size
        count: int = 1

    @tool(name="ship")
    async def send(code: str, crates: list[Crate], /, *, json: bool = False) -> dict:
        """Ship crates.

        Args:
            code: The order's code
        """
        return {"code": code, "size": crates[0].size.name, "json": json}

    reply = call("ship", code="007", crates=[{"size": "small"}], json="True")
    _, engine = run([reply, "Sent."], tools=[send])
    assert '{"code": "007", "size": "SMALL", "json": true}' in engine.prompts[1]
    assert '"code": {"description": "The order\'s code", "type": "string"}' in engine.prompts[0]
    assert "$ref" not in engine.prompts[0]


def test_a_decorated_function_can_still_be_called():
    assert tool(cube)(3) == 27


def test_arun_answers_and_cancelling_it_ends_the_run():
    entered, release = threading.Event(), threading.Event()

    def wait() -> None:
        entered.set()
        release.wait(60)

    agent = Agent(ScriptedEngine(["Hello.", call("wait"), "Resumed."]), tools=[wait])

    async def main():
        assert (await agent.arun("Hi.")).answer == "Hello."
        task = asyncio.create_task(agent.arun("Wait.", run_id="waiting"))
        await asyncio.to_thread(entered.wait, 60)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())  # returns only once the run's thread has ended, with the tool still waiting
    release.set()
    assert agent.resume("waiting").answer == "Resumed."


@pytest.mark.parametrize(
    ("options", "prompt", "message"),
    [
        ({}, " \n", "The prompt is empty"),
        ({"workspace": "nowhere"}, "Hi", "The folder nowhere does not exist"),
        ({"tools": ["hammer"]}, "Hi", "no built-in tool 'hammer'"),
        ({"tools": ["file_reader"]}, "Hi", "workspace="),
        ({"tools": [cube, cube]}, "Hi", "Two tools are called cube"),
        ({"tools": [lambda: 1]}, "Hi", "cannot be a tool"),
        ({"max_steps": 0}, "Hi", "greater than 0"),
        ({"profile": "wild"}, "Hi", "native or guided"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(options, prompt, message, home):
    with pytest.raises(OxcartError, match=message):
        Agent(ScriptedEngine([]), **options).run(prompt)
    assert not home.exists()
