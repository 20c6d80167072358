import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxcart import Reply, ToolCall, read_reply
from oxcart.models.dialects.families import DIALECTS
from oxcart.models.dialects.templates import plain
from oxcart.models.dialects.textual import Docstore, SelfAsk
from support.replies import SPECS

PIECES = [
    *"<tool_call> </tool_call> <function=tag> </function> <parameter=labels> </parameter>".split(),
    *["<think>", "</think>"],
    *"<arg_key> </arg_key> <arg_value> </arg_value> [TOOL_CALLS] [ARGS] <|assistant|> <|python_tag|>".split(),
    *"calculator tag tool_call( ``` ```python ```json ` { } [ ] ( ) \" ' “ ” , : ： = \\ \\u 1 1e999".split(),
    *["\n", " ", "Action: ", "Action Input: ", "Final Answer: ", "Observation: ", "Thought: ", "Finish"],
    *['"name": "tag"', '"arguments": ', '"tool_calls": ', '"action": ', '"action_input": ', '{"a": ', "null"],
]
EVERY_DIALECT = [*DIALECTS.values(), SelfAsk(), Docstore()]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=30).map("".join), st.booleans())
def test_no_text_crashes_a_reader(text, thinking):
    for dialect in EVERY_DIALECT:
        reply = dialect.parse(text, SPECS, thinking=thinking)
        assert not (reply.calls and reply.problem)
        assert all(isinstance(call.args, dict) for call in reply.calls)
        assert isinstance(dialect.visible(text), str)


def steps_to_read(text):
    """Calls of functions, which unlike seconds do not depend on the machine."""
    steps = []
    sys.setprofile(lambda *_: steps.append(None))
    try:
        read_reply(text, SPECS)
    finally:
        sys.setprofile(None)
    return len(steps)


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join))
def test_the_work_grows_no_faster_than_the_text(unit):
    assert steps_to_read(unit * 400) <= 5 * steps_to_read(unit * 100)


@pytest.mark.parametrize("piece", PIECES)
def test_a_huge_reply_is_read_to_its_end(piece):
    """A pattern that backtracked would keep this from ever finishing."""
    for opening in ("", "<tool_call>", "Action: tag\n"):
        assert not read_reply(opening + piece * 20_000 + "?", SPECS).calls


TRICKY = [
    '"',
    "'",
    "\\",
    "\n",
    "}",
    "]",
    ")",
    "“”",
    "</tool_call>",
    "</think>",
    "Final Answer: ",
    "```",
    "007",
]
strings = st.lists(st.sampled_from(TRICKY) | st.text(max_size=6), max_size=5).map("".join)
calls = st.one_of(
    st.builds(lambda code: ToolCall("run_python", {"code": code}), strings),
    st.builds(
        lambda path, n: ToolCall("file_reader", {"path": path, "max_chars": n}), strings, st.integers()
    ),
    st.builds(
        lambda labels, urgent: ToolCall("tag", {"labels": labels, "urgent": urgent}),
        st.lists(strings, max_size=3),
        st.booleans(),
    ),
)


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@given(st.lists(calls, min_size=1, max_size=3))
def test_a_dialect_reads_back_the_calls_that_it_writes(dialect, calls):
    calls = tuple(calls if dialect.parallel else calls[:1])
    assert dialect.parse(plain(dialect.write(Reply(calls=calls), SPECS)), SPECS).calls == calls


@pytest.mark.parametrize("dialect", EVERY_DIALECT, ids=lambda dialect: dialect.name)
@given(st.text("ab 中文.,\n\"'(1", min_size=1).map(str.strip).filter(bool))
def test_a_dialect_reads_back_the_answer_that_it_writes(dialect, answer):
    assert dialect.parse(plain(dialect.write(Reply(answer), SPECS)), SPECS) == Reply(answer)


@pytest.mark.parametrize("dialect", [SelfAsk(), Docstore()], ids=lambda dialect: dialect.name)
@given(st.text("ab 中文.,'(1?", min_size=1).map(str.strip).filter(lambda text: text[:1] not in "'"))
def test_a_searching_dialect_reads_back_its_phrase(dialect, phrase):
    call, tools = ToolCall("file_search", {"query": phrase}), SPECS[2:]
    assert dialect.parse(plain(dialect.write(Reply(calls=(call,)), tools)), tools).calls == (call,)
