"""A real llama-server that the user runs: the one on the PATH if there is one, else xllamacpp's build."""

import shutil
import socket
import subprocess
import sys
import time
from itertools import pairwise

import httpx2
import pytest
from pydantic import BaseModel, Field

from oxcart import Agent, ModelProfile, Offer, events, tool
from support.tiny_model import BABBLE, write_tiny_model

pytestmark = pytest.mark.engine

BUNDLED = """
import sys, threading, xllamacpp
parameters = xllamacpp.CommonParams()
parameters.model.path, parameters.port, parameters.n_ctx = sys.argv[1], int(sys.argv[2]), 4096
parameters.hostnames, parameters.api_keys, parameters.n_parallel = ["127.0.0.1"], ["hush"], 1
server = xllamacpp.Server(parameters)
threading.Event().wait()
"""


@pytest.fixture(scope="module")
def url(small_model):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = [sys.executable, "-c", BUNDLED, small_model, port]
    if program := shutil.which("llama-server"):
        command = [program, "-m", small_model, "--port", port, "-c", "4096", "-np", "1", "--api-key", "hush"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        while server.poll() is None:
            try:
                httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False)
                break  # it may still be loading, which Oxcart waits out
            except httpx2.TransportError:
                time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
        server.kill()


@pytest.fixture(autouse=True)
def key(home, monkeypatch):
    monkeypatch.setenv("OXCART_API_KEY", "hush")


def test_it_is_detected_and_its_grammar_counts_and_cache_are_used(url, folder):
    with Agent(base_url=url, workspace=folder, tools=["table_query"], without="result_in_answer") as agent:
        seen = list(agent.stream("What is the sum of kilos in catch.csv?"))
    assert next(each for each in seen if isinstance(each, events.RunStarted)).profile == "guided"
    result = next(each.result for each in seen if isinstance(each, events.ToolFinished))
    assert (result.error, result.gist) == (None, ("22.5",))
    first, second, *_ = (each.usage for each in seen if isinstance(each, events.ModelReplied))
    assert second.cached_tokens >= first.prompt_tokens > 200


@pytest.mark.parametrize("style", ["react", "structured_chat", "plan_and_execute"])
def test_each_styles_grammar_gives_a_valid_call(url, style):
    class Once:
        examples = ()

        def offer(self, situation):
            return None if situation.results else Offer(needed=True)

    @tool(guide=Once(), read_only=True)
    def cube(number: int) -> int:
        """Raise a number to the third power."""
        return number**3

    # The grammar is to do it alone. The examples would be most of the prompt, and take long to read.
    model = ModelProfile(base_url=url, max_tokens=250)
    with Agent(model, tools=[cube], style=style, max_steps=1, without="examples") as agent:
        agent.run("What is the cube of 12?")
        assert (agent.tool_stats["cube"].calls, agent.tool_stats["cube"].failures) == (1, 0)


def test_typed_output_is_bound_by_its_grammar(url):
    class Verdict(BaseModel):
        is_hot: bool

    with Agent(ModelProfile(base_url=url, max_tokens=30), tools=[], output_type=Verdict) as agent:
        assert isinstance(agent.run("Is fire hot?").output, Verdict)


def test_a_minimum_and_a_reference_bind_at_the_first_request(url):
    class Count(BaseModel):
        legs: int = Field(ge=500, le=599)

    class Animal(BaseModel):
        count: Count

    with Agent(ModelProfile(base_url=url, max_tokens=60), tools=[], output_type=Animal) as agent:
        result = agent.run("How many legs has a dog?")
    assert (result.output.count.legs // 100, result.usage.model_calls) == (5, 2)


def test_a_wrong_key_and_an_overflow_are_named(url, monkeypatch):
    assert Agent("any", base_url=f"{url}/v1", tools=[]).run("word " * 5000).status == "context_overflow"
    monkeypatch.setenv("OXCART_API_KEY", "wrong")
    assert "OXCART_API_KEY" in Agent("any", base_url=url, tools=[]).run("Hi.").error


UNKNOWN_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }} says {{ m.content }}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant says {% endif %}"
)


@pytest.mark.parametrize("style", [None, "react"])
def test_an_unknown_gguf_runs_on_its_own_template(tmp_path, style, monkeypatch):
    monkeypatch.setattr("oxcart.runtime.opening.recognise", lambda *_: None)
    model = write_tiny_model(tmp_path / "other.gguf", BABBLE | {"<|im_end|>": 0}, UNKNOWN_TEMPLATE)
    with Agent(ModelProfile(str(model), max_tokens=20), tools=[], style=style) as agent:
        usages = [agent.run(prompt, conversation="c").usage for prompt in ("One.", "Two.")]
        overflow = agent.run("word " * 20_000)
    for earlier, later in pairwise(usages):
        assert later.cached_tokens >= earlier.prompt_tokens > 100
    assert overflow.status == "context_overflow"


WITH_TOOLS = (
    "{% for t in tools or [] %}{{ t | tojson }}{% endfor %}"
    "{% for m in messages %}<|im_start|>{{ m.role }} says {{ m.content }}"
    "{% for c in m.tool_calls or [] %}<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}"
    "<|im_end|>{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant says {% endif %}"
)


@pytest.mark.parametrize("template", [UNKNOWN_TEMPLATE, WITH_TOOLS], ids=["without tools", "with tools"])
def test_an_unknown_gguf_is_shown_the_tools_and_gets_the_saved_prefix(tmp_path, home, template, monkeypatch):
    monkeypatch.setattr("oxcart.runtime.opening.recognise", lambda *_: None)
    model, usages = write_tiny_model(tmp_path / "other.gguf", BABBLE | {"<|im_end|>": 0}, template), []
    for tools in ([], ["calculator"], ["calculator"]):
        with Agent(model, tools=tools, max_tokens=5, max_steps=1, guards=False) as agent:
            usages += [each.usage for each in agent.stream("Hi.") if isinstance(each, events.ModelReplied)][
                :1
            ]
    bare, first, restored = usages
    assert first.prompt_tokens > bare.prompt_tokens + 200
    assert restored.prompt_tokens - restored.cached_tokens < 60
    assert len(list((home / "prefixes").glob("*.kv"))) == 2
