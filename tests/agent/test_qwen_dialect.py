import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxcart import Agent, events
from oxcart.core.grammar import text_without
from oxcart.testing import ScriptedEngine, call

SYSTEM = """<|im_start|>system
# Tools

You have access to the following functions:

<tools>
{"type": "function", "function": {"name": "tag", "description": "贴标签", "parameters": {"properties": \
{"labels": {"items": {"type": "string"}, "type": "array"}, "note": {"default": "", "type": "string"}}, \
"required": ["labels"], "type": "object"}}}
</tools>

If you choose to call a function ONLY reply in the following format with NO suffix:

<tool_call>
<function=example_function_name>
"""
TURNS = """<|im_end|>
<|im_start|>user
Tag it.<|im_end|>
<|im_start|>assistant
<think>

</think>

<tool_call>
<function=tag>
<parameter=labels>
["roof"]
</parameter>
</function>
</tool_call><|im_end|>
<|im_start|>user
<tool_response>
ok
</tool_response><|im_end|>
<|im_start|>assistant
<think>

</think>

"""


def tag(labels: list[str], note: str = "") -> str:
    """贴标签"""
    return "ok"


def first_reply(text, **options):
    stream = Agent(ScriptedEngine([text]), tools=[tag], **options).stream("Go.")
    shown = ""
    for event in stream:
        if isinstance(event, events.ModelReplied):
            stream.close()
            return event.reply, shown
        shown += event.text if isinstance(event, events.TextDelta) else ""
    raise AssertionError("no reply")


def test_the_prompt_has_the_form_of_the_published_template():
    engine = ScriptedEngine([call("tag", labels=["roof"]).strip(), "Done."])
    Agent(engine, tools=[tag], instructions="Be kind.", context_strategy="none").run("Tag it.")
    assert engine.prompts[1].startswith(SYSTEM)
    assert engine.prompts[1].endswith("Be kind." + TURNS)


def test_the_grammar_binds_only_once_a_call_opens():
    engine = ScriptedEngine(["Done."])
    Agent(engine, tools=[tag]).run("Tag it.")
    assert engine.completions[0].constraint.trigger == "<tool_call>"


@pytest.mark.parametrize("note", ["007", "True", "  indented\n\ntwice\n", '{"a": 1}', "a </function> b"])
def test_a_string_value_arrives_untouched(note):
    reply, _ = first_reply(call("tag", labels=["a"], note=note))
    assert reply.calls[0].args == {"labels": ["a"], "note": note}


def test_thinking_is_neither_shown_nor_the_answer():
    reply, shown = first_reply("Perhaps 5.\n</think>\n\nIt is <b>six</b>.", thinking=True)
    assert reply.text == shown == "It is <b>six</b>."


def test_a_call_inside_the_thinking_is_run():
    reply, shown = first_reply("I should tag.\n" + call("tag", labels=[]), thinking=True)
    assert (reply.calls[0].name, reply.text, shown) == ("tag", "", "")


def test_prose_about_a_call_is_not_one():
    reply, _ = first_reply("Write <tool_call> to open a call.")
    assert (reply.text, reply.calls, reply.problem) == ("Write <tool_call> to open a call.", (), None)


@given(
    st.lists(st.sampled_from(["<", "</", "</p", "</parameter", "</parameter>", ">", "a", "\n"])).map("".join)
)
def test_a_values_grammar_allows_exactly_the_text_without_its_end_marker(text):
    pattern = text_without("</parameter>").expression.replace(" ", "")
    assert bool(re.fullmatch(pattern, text)) == ("</parameter>" not in text)
