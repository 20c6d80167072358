import re
from itertools import pairwise

import jinja2
import pytest

from oxcart import Agent, ChatTemplate, CustomDialect, ModelProfile, OxcartError, Reply, ToolCall, events
from oxcart.models.dialects.families import DIALECTS, recognise
from oxcart.models.dialects.templates import derived_template, plain
from oxcart.testing import ScriptedEngine
from support.chat import chat_server, said


def cube(number: int) -> int:
    """Raise a number to the third power."""
    return number**3


def script(name):
    replies = [Reply(calls=(ToolCall("cube", {"number": 3}),)), Reply("It is 27."), Reply("Bye.")]
    return [plain(DIALECTS[name].write(reply, ())) for reply in replies]


ENDINGS = {
    "qwen3.5": "user\n<tool_response>\n27\n</tool_response><|im_end|>\n<|im_start|>assistant\n<think>",
    "hermes": "</tool_call><|im_end|>\n<|im_start|>user\n<tool_response>\n27\n</tool_response><|im_end|>",
    "smollm2": '{"number": 3}}]</tool_call><|im_end|>\n<|im_start|>user\n<tool_response>\n27',
    "smollm3": "</tool_call><|im_end|>\n<|im_start|>user\n27<|im_end|>\n<|im_start|>assistant\n<think>",
    "llama3": '{"number": 3}}<|eot_id|><|start_header_id|>ipython<|end_header_id|>\n\n27<|eot_id|>',
    "mistral": '</s>[TOOL_RESULTS]{"content": "27", "call_id": "call00001"}[/TOOL_RESULTS]',
    "chatglm3": "<|assistant|>cube\n```python\ntool_call(number=3)\n```<|observation|>\n27<|assistant|>",
    "glm4": '<|assistant|>cube\n{"number": 3}<|observation|>\n27<|assistant|>',
    "glm4.6": "</arg_value>\n</tool_call><|observation|>\n<tool_response>\n27\n</tool_response><|assistant|>",
    "react": 'Action Input: {"number": 3}<|im_end|>\n<|im_start|>user\nObservation: 27',
    "structured_chat": "```<|im_end|>\n<|im_start|>user\nObservation: 27",
    "prompt_json": '"args": {"number": 3}}]}<|im_end|>\n<|im_start|>user\nObservation: 27',
    "guided": "cube(number=3)<|im_end|>\n<|im_start|>user\nResult: 27",
}


@pytest.mark.parametrize("name", DIALECTS)
def test_a_dialect_shows_tools_and_results_its_own_way_and_its_prompts_only_grow(name):
    engine = ScriptedEngine(script(name))
    agent = Agent(engine, tools=[cube], dialect=name)
    seen = list(agent.stream("Cube 3.", conversation="c"))
    assert "".join(each.text for each in seen if isinstance(each, events.TextDelta)) == "It is 27."
    assert agent.run("Thanks.", conversation="c").answer == "Bye."
    assert "Raise a number to the third power." in engine.prompts[0]
    assert ENDINGS[name] in engine.prompts[1]
    for earlier, later in pairwise(engine.completions):
        assert later.prompt[: len(earlier.prompt)] == earlier.prompt


@pytest.mark.parametrize(
    ("name", "role"), [("chatglm3", "observation"), ("hermes", "user"), ("mistral", "user")]
)
def test_a_dialect_works_over_a_chat_api_too(name, role):
    with chat_server(*map(said, script(name))) as (url, requests):
        assert Agent("any", base_url=url, tools=[cube], dialect=name).run("Cube 3.").answer == "It is 27."
    assert "tools" not in requests[0]
    assert [each["role"] for each in requests[1]["messages"]] == ["system", "user", "assistant", role]


@pytest.mark.parametrize("marker", ["<|observation|>", "[TOOL_RESULTS]", "<|eot_id|>", "[/INST]"])
@pytest.mark.parametrize("name", ["chatglm3", "mistral", "llama3"])
def test_a_marker_in_the_question_stays_text(name, marker):
    def count(question):
        engine = ScriptedEngine(["Hi."])
        Agent(engine, tools=[cube], dialect=name).run(question)
        return engine.completions[0].prompt.count(engine.tokenize(marker, special=True)[0])

    assert count(f"Is {marker} text?") == count("Is it text?")


def test_a_programmer_can_supply_a_template_a_parser_and_a_frame():
    def parse(text):
        if order := re.fullmatch(r"DO (\w+) (\d+)", text):
            return ToolCall(order[1], {"number": order[2]})
        if not text.startswith("SAY "):
            raise ValueError("start with DO or SAY")
        return text.removeprefix("SAY ")

    dialect = CustomDialect(
        'Tools: {tool_names}. {"not": "a field"}', parse, result="GOT {result}", stop=["\nGOT"]
    )
    frame = ChatTemplate({"system": ("", "\n"), "user": ("Q: ", "\n"), "assistant": ("A: ", "\n")})
    engine = ScriptedEngine(["Hmm.", "DO cube 3\nGOT 9", "SAY 27"])
    agent = Agent(ModelProfile(engine, dialect=dialect, chat_template=frame), tools=[cube])
    assert agent.run("Cube 3.").answer == "27"
    assert engine.prompts[2].endswith(
        'Tools: cube, read_result. {"not": "a field"}\nQ: Cube 3.\nA: Hmm.\n'
        "Q: The reply cannot be read: start with DO or SAY\nA: DO cube 3\nQ: GOT 27\nA: "
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "<s>{% for m in messages %}<|{{ m.role }}|>\n{{ m.content }}<|end|>\n{% endfor %}"
            "{{ '<|assistant|>\n' if reply else '</s>' }}",
            "<s><|system|>\nS<|end|>\n<|user|>\nU<|end|>\n<|assistant|>\nA<|end|>\n",
        ),
        (
            "<bos>{% for m in messages %}{{ 1 / (m.role != 'system') and '' }}<turn>{{ m.role }}\n"
            "{{ m.content }}<end>\n{% endfor %}{{ '<turn>assistant\n' if reply else '' }}",
            "<bos><turn>user\nS<end>\n<turn>user\nU<end>\n<turn>assistant\nA<end>\n",
        ),
    ],
)
def test_an_unknown_models_frame_is_learnt_from_its_template(source, expected):
    frame = derived_template(
        lambda messages, reply: jinja2.Template(source).render(messages=messages, reply=reply)
    )
    assert frame.start + plain(frame.frame([("system", "S"), ("user", "U"), ("assistant", "A")])) == expected


@pytest.mark.parametrize(
    ("identity", "source", "name"),
    [
        ("qwen35moe", "", "qwen3.5"),
        ("SmolLM2-360M.gguf", "<|im_start|> <tool_call>", "smollm2"),
        ("qwen3", "<|im_start|> <tool_call> <tool_response> enable_thinking", "hermes"),
        ("llama", "<|start_header_id|>ipython", "llama3"),
        ("chatglm", "[gMASK]sop<|user|>", "chatglm3"),
        ("glm4moe", "[gMASK]<sop> <tool_call> <arg_key>", "glm4.6"),
    ],
)
def test_a_model_is_known_by_its_name_or_its_template(identity, source, name):
    assert recognise(identity, source).dialect.name == name
    assert recognise("gemma", "<start_of_turn>") is None


def test_an_unknown_dialect_names_the_known_ones():
    with pytest.raises(OxcartError, match=r"Unknown dialect 'latin'.*hermes"):
        Agent(dialect="latin")
