"""Replies that broke an oracle of `benchmarks/fuzz/replies.py`, each with the right reading."""

import pytest

from oxcart import ToolCall, read_reply
from oxcart.models.dialects.families import DIALECTS
from support.replies import SPECS


@pytest.mark.parametrize("number", ["1e999", "-1e999", "9" * 400 + ".0"], ids=["above", "below", "long"])
def test_no_number_becomes_infinity(number):
    in_json = f'<tool_call>{{"name": "calculator", "arguments": {{"expression": {number}}}}}</tool_call>'
    assert "a number is too large" in read_reply(in_json, SPECS).problem
    bare = f"<function=other><parameter=n>{number}</parameter></function>"
    assert read_reply(bare, SPECS).calls == (ToolCall("other", {"n": number}),)


@pytest.mark.parametrize(
    "inner",
    [
        '{"name": "file_reader", "parameters": {"path": "may.txt"}}',
        'x\n</think>\n<tool_call>{"name": "file_reader", "arguments": {"path": "may.txt"}}</tool_call>',
    ],
)
def test_a_call_inside_the_argument_of_an_unclosed_call_is_not_run(inner):
    guided = DIALECTS["guided"]
    assert guided.parse(inner, SPECS).calls == (ToolCall("file_reader", {"path": "may.txt"}),)
    assert "Write the call as run_python(code)" in guided.parse(f"run_python(\n{inner}\nprint", SPECS).problem


@pytest.mark.parametrize(("newline", "code"), [("\n", "x = 1\r"), ("\r\n", "x = 1"), ("\r\n", "x = 1\r")])
def test_a_value_keeps_a_carriage_return_of_its_own(newline, code):
    reply = newline.join(["<function=run_python>", "<parameter=code>", code, "</parameter>", "</function>"])
    assert read_reply(reply, SPECS).calls == (ToolCall("run_python", {"code": code}),)
