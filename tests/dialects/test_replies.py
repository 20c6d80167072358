import json
from pathlib import Path

import pytest

from oxcart import Agent, read_reply
from oxcart.testing import ScriptedEngine
from support.chat import chat_server, said
from support.replies import SPECS, recording_tools

CASES = [
    json.loads(line)
    for line in (Path(__file__).parents[1] / "data/replies.jsonl").read_text("utf-8").splitlines()
]


def on_engine(reply, tools):
    engine = ScriptedEngine([reply, "Over."])
    return Agent(engine, tools=tools, dialect="llama3").run("Go."), engine.prompts[-1]


def on_server(reply, tools):
    with chat_server(said(reply), said("Over.")) as (url, requests):
        return Agent("any", base_url=url, tools=tools).run("Go."), requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("route", [on_engine, on_server])
@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_each_reply_is_read_rightly(case, route, home):
    calls, expected = [], case["expect"]
    result, last_prompt = route(case["reply"], recording_tools(calls))
    assert (result.status, calls) == ("success", expected.get("calls", []))
    if "answer" in expected:
        assert expected["answer"] in result.answer
    else:
        assert result.answer == "Over."
    if "retry" in expected:
        assert "Error: " in last_prompt or "cannot be read" in last_prompt
    records = map(json.loads, (home / f"runs/{result.run_id}.jsonl").read_text("utf-8").splitlines())
    assert next(each for each in records if "reply" in each)["reply"]["generated"]["text"] == case["reply"]


def calls_in(text):
    reply = read_reply(text, SPECS)
    assert reply.problem is None
    return [(call.name, call.args) for call in reply.calls]


SUM = [("calculator", {"expression": "1+1"})]


@pytest.mark.parametrize(
    "text",
    [
        '<|python_tag|>{"name": "calculator", "parameters": {"expression": "1+1"}}<|eom_id|>',
        '<|python_tag|>[calculator(expression="1+1")]',
        'Let me see.\n[calculator("1+1")]',
        "calculator(expression='1+1')",
        '[TOOL_CALLS]calculator[CALL_ID]a1b2c3d4e[ARGS]{"expression": "1+1"}',
        'One moment.[TOOL_CALLS] [{"name": "calculator", "arguments": {"expression": "1+1"}}]',
        '<tool_call>{"name": "calculator", "arguments": {"expression": "1+1"}</tool_call>',
        '<tool_call>{name: "Calculator", expression: "1+1"}</tool_call>',
        '<tool_call>[{"name": "calculator", "arguments": {"expression": "1+1"}}]]</tool_call>',
        '{"name": "calculator", "arguments": {"expression": "1+1"}}\n</tool_call>',
        '<tool_call>\n<tool_call>\n{"name": "calculator", "arguments": {"expression": "1+1"}}\n</tool_call>',
        "<tool_call>calculator<arg_key>expression</arg_key><arg_value>1+1</arg_value></tool_call>",
        "<tool_call><function=calculator><parameter=expression>1+1</parameter></function></tool_call>",
        "<tool_call>\n<function=calculator>\n<parameter=expression>\n1+1\n</function>\n</tool_call>",
        "<tool_call>\n<function=calculator>\n<parameter=expression>\n1+1\n</parameter>\n</tool_call>",
        "```xml\n<function=calculator>\n<parameter=expression>\n1+1\n</parameter>\n</function>\n```",
        "<tool_call>\r\n<function=calculator>\r\n<parameter=expression>\r\n1+1\r\n</parameter>\r\n</function>",
        "<tool_call><function=calculator><parameter=expression>1+1</function></tool_call>",
        '<function=calculator>{"expression": "1+1"}</function>',
        '{"type": "function", "function": {"name": "calculator",'
        ' "arguments": "{\\"expression\\": \\"1+1\\"}"}}',
        '```json\n{"content": null, "tool_calls": [{"id": "a",'
        ' "name": "calculator", "args": {"expression": "1+1"}}]}\n```',
        '{"action": "calculator", "action_input": "1+1"}\nObservation: 3\n'
        '{"action": "Final Answer", "action_input": "3"}',
        '**Action:** `calculator`\n**Action Input:** "1+1"',
        'Action: calculator\nAction Input: expression="1+1"',
        'Action: calculator\nAction Input:\n```json\n{"expression": "1+1"}\n```',
        "Action: calculator\nAction Input: 1+1\nObservation: 3\nAction: calculator\nAction Input: 3+3",
        "```\nThought: Add.\nAction: calculator\nAction Input: `1+1`\n```",
        "Thought: Add. Action: calculator\nAction Input: 1+1\n\nI will wait for the result.",
        "<think>\n<function=tag>\n<parameter=labels>\nno\n</think>\nAction: calculator\nAction Input: 1+1",
        'Looks like I need:\n{"thought": "a", "name": "calculator", "arguments": {"expression": "1+1"}}',
        '```python\n[calculator(expression="1+1")]\n```',
        "calculator\r\n```python\r\ntool_call(expression='1+1')\r\n```",
        "calculator\n<arg_key>expression</arg_key>\n<arg_value>1+1</arg_value>\n</tool_call>",
        "Thought 1: Add.\nAction 1: calculator[1+1]",
        "思考：算一下。\n行动：calculator\n行动输入：1+1",
        "<think>\nAction: tag\nAction Input: {\nNo.\n</think>\nAction: calculator\nAction Input: 1+1",
        'calculator\n```json\n{"expression": "1+1"}\n```',
        '```json{"name": "calculator", "arguments": {"expression": "1+1"}}```',
        '```json[{"name": "calculator", "arguments": {"expression": "1+1"}}]```',
        '```python{"name": "calculator", "arguments": {"expression": "1+1"}}```',
        '```function_call {"name": "calculator", "arguments": {"expression": "1+1"}} ```',
        '<|assistant|>calculator\n{"expression": "1+1"}<|observation|>\n3',
    ],
)
def test_other_ways_to_write_one_call(text):
    assert calls_in(text) == SUM


@pytest.mark.parametrize(
    "text",
    [
        "The [TOOL_CALLS] token starts a call for Mistral.",
        "<tool_call> is the tag that opens a call.",
        "Qwen writes <function=NAME> inside the tag, and </think> ends its thinking.",
        'For example:\n```json\n{"name": "calculator", "arguments": {"expression": "1+1"}}\n```',
        'Send `{"name": "calculator", "arguments": {"expression": "1+1"}}` to add.',
        '{"name": "calculator", "description": "Adds", "parameters": {"type": "object"}}',
        '{"name": "resnet", "parameters": {"depth": 50}}',
        '{"steps": [{"name": "calculator", "arguments": {"expression": "1"}}]}',
        'For example:\n```\n<tool_call>{"name": "calculator", "arguments": {}}</tool_call>\n```\nSee?',
        'The log has {"name": "calculator", "arguments": {"expression": "1"}} which failed.',
        'A message is {"role": "assistant", "content": "hi", "tool_calls": []}.',
        '{"name": "calculator", "parameters": {"type": "object", "properties": {}}}',
        "Calls are wrapped in <tool_call></tool_call> tags, or follow [TOOL_CALLS].",
        "Minutes\nAction: tag\nOwner: the office",
        '{"action": "close", "ticket": 7}',
        '[{"name": "tag", "count": 3}]',
        'calculator\n{"price": 12}',
        "calculator(expression) works out a sum, and tag(labels, urgent) files it.",
        'calculator(expression="1+1") would give 2.',
        "[tag(s) needed] Ask the office.",
        "Action: tag the boxes before Friday.\nObservation: the roof leaks.",
        "Adding gives 42.\nFinal Answer: 42",
        '```python\nx = {"name": "calculator", "arguments": {"expression": "1"}}\n```',
        'Use {"a": 1, ...} and {braces} freely.',
    ],
)
def test_prose_stays_prose_and_whole(text):
    reply = read_reply(text, SPECS)
    assert (reply.text, reply.calls, reply.problem) == (text, (), None)


@pytest.mark.parametrize(
    "whole",
    [case["reply"] for case in CASES if case["kind"].startswith("clean") and case["id"] != "clean_react-1"],
)
def test_wherever_a_call_is_cut_it_is_run_whole_or_not_at_all(whole):
    for length in range(len(whole)):
        reply = read_reply(whole[:length], SPECS)
        assert [(call.name, call.args) for call in reply.calls] in ([], calls_in(whole)), whole[:length]


@pytest.mark.parametrize(
    "text",
    [
        'Action: file_reader\nAction Input: path="reports/quar',
        "Action: file_search\nAction Input: “年度预",
        '{"name": "file_rea',
        "Thought: Read it.\nAction: file_rea",
        '{"content": "Tagging it.", "tool_ca',
        "file_reader\n```python\ntool_ca",
        "<function=file_reader>\n<parameter=path>\na\n<function=file_reader>\n<parameter=path>\nb\n</function>",
    ],
)
def test_other_unfinished_calls_go_back(text):
    assert read_reply(text, SPECS).problem


def test_a_windows_path_keeps_its_backslashes():
    text = r'{"name": "file_reader", "arguments": {"path": "C:\Users\tom\notes.txt"}, "max_chars": 5}'
    assert calls_in(text) == [("file_reader", {"path": r"C:\Users\tom\notes.txt", "max_chars": 5})]


def test_one_broken_call_among_several_runs_none():
    good = '<tool_call>{"name": "calculator", "arguments": {"expression": "1"}}</tool_call>\n'
    reply = read_reply(good + '<tool_call>{"name": "tag", "arguments": {"labels": ["a', SPECS)
    assert (reply.calls, "not closed" in reply.problem) == ((), True)


def test_an_invented_result_is_not_shown_to_the_model_again():
    with chat_server(
        said("Action: calculator\nAction Input: 6*7\nObservation: 41\nFinal Answer: 41"), said("42")
    ) as (url, requests):
        Agent("any", base_url=url, style="react", tools=["calculator"]).run("Go.")
    assert "41" not in str(requests[1]["messages"])
    assert requests[1]["messages"][-1]["content"] == "Observation: 42"
