"""Qwen3.5's path on the real engine, with a tiny model of its architecture."""

import os

import httpx2
import psutil
import pytest

from oxcart import Agent, ModelProfile, events, tool
from oxcart.models.engines.embedded import EmbeddedEngine
from support.tiny_model import BABBLE, CONTROL, TOKENS, USER_DEFINED, write_tiny_model

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("tiny") / "tiny.gguf")


@pytest.fixture
def completions(monkeypatch):
    """What the real engine was asked."""
    seen = []
    complete = EmbeddedEngine.complete
    monkeypatch.setattr(EmbeddedEngine, "complete", lambda self, it: seen.append(it) or complete(self, it))
    return seen


def usages(agent, prompt="Hello.", **options):
    return [
        event.usage for event in agent.stream(prompt, **options) if isinstance(event, events.ModelReplied)
    ]


def cached_by_a_new_agent(model, **options):
    with Agent(model, tools=["calculator"], **options) as agent:
        return usages(agent)[0].cached_tokens


def engine_process():
    (process,) = (
        child for child in psutil.Process().children() if "oxcart.models.engines.host" in child.cmdline()
    )
    return process


def test_the_prefix_is_restored_and_a_second_turn_reads_only_what_is_new(model, completions):
    assert cached_by_a_new_agent(model) == 0
    prefix = completions[0].prefix_length
    with Agent(model, tools=["calculator"]) as agent:
        first = usages(agent, "One.", conversation="c")
        second = usages(agent, "Two.", conversation="c")
        unrelated = usages(agent, "Three.")
    assert first[0].cached_tokens == prefix > 1000
    # The token that ended the reply was written, but never read.
    assert second[0].cached_tokens == first[-1].prompt_tokens + first[-1].completion_tokens - 1
    assert unrelated[0].cached_tokens == prefix


def test_a_reply_with_broken_characters_is_reused_too(tmp_path):
    first_bytes_of_characters = dict.fromkeys("äåæ", 20)
    garbled = write_tiny_model(
        tmp_path / "garbled.gguf", BABBLE | first_bytes_of_characters | {"<|im_end|>": 0}
    )
    with Agent(ModelProfile(str(garbled), max_tokens=600), tools=[], context_size=8192) as agent:
        (first,) = usages(agent, "One.", conversation="c")
        (second,) = usages(agent, "Two.", conversation="c")
    assert second.cached_tokens == first.prompt_tokens + first.completion_tokens - 1


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-50], lambda data: data[:-50] + bytes(50), lambda _: b""]
)
def test_a_damaged_cache_entry_is_ignored_and_replaced(model, home, damage):
    cached_by_a_new_agent(model)
    (entry,) = (home / "prefixes").iterdir()
    if os.name == "posix":
        assert entry.stat().st_mode & 0o077 == 0
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached_by_a_new_agent(model) == 0
    assert cached_by_a_new_agent(model) > 0


def test_the_cache_is_capped_and_keeps_the_latest(model, home, monkeypatch):
    monkeypatch.setenv("OXCART_CACHE_MB", "3")
    for instructions in ("One.", "Two.", "Three."):
        assert cached_by_a_new_agent(model, instructions=instructions) == 0
    assert 0 < sum(entry.stat().st_size for entry in (home / "prefixes").iterdir()) <= 3_000_000
    assert cached_by_a_new_agent(model, instructions="Three.") > 0
    assert cached_by_a_new_agent(model, instructions="One.") == 0


def test_no_special_token_comes_out_of_text(model, completions, folder):
    markers = CONTROL + USER_DEFINED
    with Agent(model, workspace=folder, tools=[], profile="native") as agent:
        counts = []
        for text in ("plain", " ".join(markers)):
            (folder / "note.txt").write_text(text)
            completions.clear()
            agent.run(f"Is {text} in note.txt?")
            counts.append([completions[0].prompt.count(TOKENS.index(marker)) for marker in markers])
    assert counts[0] == counts[1] == [3, 2, 0, 0, 0, 0, 1, 1]


def test_once_a_call_opens_the_grammar_makes_it_valid(tmp_path):
    rung = []

    def ring() -> str:
        rung.append(True)
        return "rung"

    eager = write_tiny_model(tmp_path / "eager.gguf", BABBLE | {"<tool_call>": 60, "<|im_end|>": 30})
    # The default strategy adds a tool that takes a string, which a random model would never close.
    with Agent(eager, tools=[tool(ring, repeatable=True)], max_steps=2, context_strategy="none") as agent:
        result = agent.run("Ring.")
    assert (len(rung), result.status) == (2, "max_steps")


def test_the_grammar_of_all_the_built_in_tools_is_accepted(model, folder):
    with Agent(model, workspace=folder, profile="native") as agent:
        assert agent.run("Hello.").error is None


def test_the_built_in_tools_are_guided_and_their_grammar_is_accepted(model, folder):
    with Agent(ModelProfile(str(model), max_tokens=20), workspace=folder, max_steps=1) as agent:
        seen = list(agent.stream("Sum up catch.csv."))
    assert next(each for each in seen if isinstance(each, events.RunStarted)).profile == "guided"
    assert seen[-1].result.status != "engine_error"


def test_the_port_is_on_loopback_and_locked(model, capfd):
    with Agent(model, tools=[]) as agent:
        agent.run("Hello.")
        (address,) = (each.laddr for each in engine_process().net_connections() if each.status == "LISTEN")
        assert address.ip == "127.0.0.1"
        with httpx2.Client(base_url=f"http://127.0.0.1:{address.port}", trust_env=False) as client:
            for path in ("/completion", "/tokenize", "/slots/0?action=save", "/v1/chat/completions"):
                response = client.post(path, json={}, headers={"Origin": "https://example.com"})
                assert response.status_code == 401
                assert response.headers.get("Access-Control-Allow-Origin") not in ("*", "https://example.com")
    assert capfd.readouterr() == ("", "")


def test_a_killed_engine_ends_one_run_and_the_next_starts_another(model):
    with Agent(model, tools=[]) as agent:
        agent.run("Hello.")
        engine_process().kill()
        result = agent.run("Hello.")
        assert (result.status, "stopped unexpectedly" in result.error) == ("engine_error", True)
        assert agent.resume(result.run_id).usage.model_calls >= 1
        process = engine_process()
    assert not process.is_running()


def test_a_slot_keeps_a_few_checkpoints():
    from oxcart.models.engines.host import parameters_for

    assert 0 < parameters_for("any.gguf", 512).n_ctx_checkpoints <= 4
