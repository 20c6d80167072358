import datetime

import pytest
from pydantic import BaseModel, Field

from oxcart import Agent, OxcartError, tool
from oxcart.testing import ScriptedEngine, call
from support.chat import chat_server, said


class Fee(BaseModel):
    pounds: int = Field(gt=0)
    due: datetime.date | None = None


def test_an_answer_that_fits_costs_no_further_call_and_tools_stay_free():
    engine = ScriptedEngine(
        [call("calculator", expression="6*7"), 'See [1]:\n```json\n{"pounds": 42, "due": "2026-01-31",}\n```']
    )
    agent = Agent(engine, tools=["calculator"], output_type=Fee)
    result = agent.run("Its fee is due by 2026-01-31.")
    assert (result.status, result.output) == ("success", Fee(pounds=42, due=datetime.date(2026, 1, 31)))
    assert Fee.model_validate_json(result.answer) == agent.resume(result.run_id).output == result.output
    assert [each.constraint.trigger for each in engine.completions] == ["<tool_call>"] * 2


def test_a_runs_own_type_is_not_lost_when_another_agent_resumes_it():
    pay = tool(lambda: "Paid.", name="pay", description="Pay.", needs_approval=True)
    run_id = Agent(ScriptedEngine([call("pay")]), tools=[pay]).run("Pay 42.", output_type=Fee).run_id
    engine = ScriptedEngine(['{"pounds": 42}'])
    with pytest.raises(OxcartError, match="had an output_type"):
        Agent(engine, tools=[pay]).resume(run_id, approve=True)
    assert Agent(engine, tools=[pay], output_type=Fee).resume(run_id, approve=True).output == Fee(pounds=42)


def test_prose_is_asked_for_again_under_the_schema_and_a_misfit_with_its_reason():
    engine = ScriptedEngine(["It is free.", '{"pounds": 0}', call("calculator", expression="1"), "never"])
    result = Agent(engine, tools=["calculator"], output_type=Fee).run("Go.")
    assert engine.completions[1].constraint.trigger is None
    assert "pounds" in engine.completions[1].constraint.schema["properties"]
    assert "pounds: input should be greater than 0" in engine.prompts[2]
    assert (result.status, result.output, result.usage.model_calls) == ("invalid_output", None, 4)


def test_a_server_gets_the_schema_only_for_the_final_answer():
    replies = said(call("calculator", expression="6*7")), said("42 pounds."), said("[42]")
    with chat_server(*replies) as (url, requests):
        result = Agent("any", base_url=url, tools=["calculator"], output_type=list[int]).run("Go.")
    assert result.output == [42]
    assert ["response_format" in each for each in requests] == [False, False, True]


def test_a_type_that_json_cannot_describe_is_refused():
    with pytest.raises(OxcartError, match="output_type"):
        Agent(output_type=ScriptedEngine)


@pytest.mark.parametrize("answer", ['A draft was {"pounds": 1}. Now: {"pounds": 2}', 'See {"total": 5}'])
def test_an_answer_that_fits_only_by_chance_is_asked_for_again(answer):
    engine = ScriptedEngine([answer, '{"pounds": 2}'])
    assert Agent(engine, tools=[], output_type=Fee).run("Go.").usage.model_calls == 2
