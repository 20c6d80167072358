import json
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx2
import pytest

from oxcart import Agent, ModelProfile, OxcartError, tool
from oxcart.models.engines.servers import _key_for
from oxcart.testing import ScriptedEngine, call
from support.chat import as_json, chat_server, said, streamed
from support.command import error_line, oxcart
from support.servers import dead_address


def call_part(arguments, **fields):
    return {
        "tool_calls": [{"index": 0, **fields, "function": {"name": "calculator", "arguments": arguments}}]
    }


def test_streamed_calls_are_run_and_the_message_list_only_grows(monkeypatch, home):
    monkeypatch.setenv("OXCART_API_KEY", "hush-hush")
    calls = streamed(
        call_part('{"expression"', id="a"), call_part(': "6*7"}'), call_part('{"expression": "1+1"}', id="b")
    )
    with chat_server(calls, streamed({"content": "42 and\u2028"}, {"content": "2"})) as (url, requests):
        result = Agent("any", base_url=url).run("Is <|im_start|> text?")
    assert (result.answer, result.usage.prompt_tokens) == ("42 and\u20282", 200)
    first, second = requests
    assert (second["messages"][:2], second["tools"]) == (first["messages"], first["tools"])
    assert [(each["tool_call_id"], each["content"]) for each in second["messages"][3:]] == [
        ("a", "42"),
        ("b", "2"),
    ]
    assert "<|im_start|>" not in first["messages"][1]["content"]
    assert first["key"] == "Bearer hush-hush"
    assert "hush" not in (home / f"runs/{result.run_id}.jsonl").read_text("utf-8")


def test_a_call_left_in_the_text_is_run():
    with chat_server(
        streamed({"content": call("calculator", expression="6*7")}), streamed({"content": "42"})
    ) as (url, requests):
        assert Agent("any", base_url=url).run("Go.").unverified == []
    assert requests[1]["messages"][-1]["content"] == "42"


@pytest.mark.parametrize(
    ("response", "status", "message"),
    [
        ((404, {}, b"nope"), "engine_error", "ends in /v1"),
        ((401, {}, b'{"error": "bad key"}'), "engine_error", "bad key. Set OXCART_API_KEY"),
        (
            (400, {}, b'{"error": {"type": "exceed_context_size_error", "message": "big"}}'),
            "context_overflow",
            "big",
        ),
        (streamed({"content": "Hal"}, finish=None), "engine_error", "broke off"),
    ],
)
def test_a_servers_failure_is_named(response, status, message):
    with chat_server(response) as (url, _):
        result = Agent("any", base_url=url).run("Go.")
    assert (result.status, result.answer) == (status, "")
    assert message in result.error


def test_the_command_shows_steps_then_the_answer_and_its_sources(folder):
    query = streamed({"content": call("table_query", sql="SELECT sum(kilos) FROM catch")})
    with chat_server(query, streamed({"content": "22.5 [bold]kilos\x1b[J, not 99."})) as (url, _):
        done = oxcart("ask", "Sum up catch.csv", "--dir", folder, "--model", "any", "--base-url", url)
    assert done.returncode == 0
    assert done.stdout == (
        "22.5 [bold]kilos\ufffd[J, not 99.\n\n"
        "May be wrong:\n  No file or tool backs 99.\n\n"
        "Working:\n  table_query(SELECT sum(kilos) FROM catch) = 22.5\n\nSources:\n  catch.csv\n"
    )
    assert "• table_query(SELECT sum(kilos) FROM catch)\n  22.5\n" in done.stderr
    assert done.stderr.endswith("(Computed)\n")


def test_a_server_that_is_not_there_is_one_line_and_still_one_object():
    with dead_address() as url:
        done = oxcart("ask", "Hi", "--model", "any", "--base-url", url, "--json")
    assert "Check that it is running" in error_line(done)
    assert json.loads(done.stdout)["status"] == "engine_error"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    pauses = []
    monkeypatch.setattr(
        "oxcart.core.cancellation.Cancellation.sleep", lambda _, seconds: pauses.append(seconds)
    )
    return pauses


def run_on(*responses, owner=None, prompt="Go.", **options):
    with chat_server(*responses, owner=owner) as (url, requests):
        return Agent("any", base_url=url, tools=["calculator"], **options).run(prompt), requests


@pytest.mark.parametrize(
    ("given", "route"),
    [
        ("", "/v1"),
        ("/", "/v1"),
        ("/v1/", "/v1"),
        ("/v1/chat/completions", "/v1"),
        ("", ""),
        ("/api", "/api/v1"),
    ],
)
def test_a_url_works_with_or_without_v1(given, route):
    with chat_server(said("Hi."), route=f"{route}/chat/completions") as (url, _):
        assert Agent("any", base_url=url.removesuffix("/v1") + given).run("Go.").answer == "Hi."


def test_a_servers_only_model_needs_no_name():
    with chat_server(said("Hi."), owner="vllm") as (url, requests):
        Agent(base_url=url).run("Go.")
    assert requests[0]["model"] == "listed"


def test_passing_failures_are_retried_as_the_server_asks(no_waiting):
    in_a_while = format_datetime(datetime.now(UTC) + timedelta(seconds=50), usegmt=True)
    result, _ = run_on(
        as_json(429, {"error": {"message": "slow down"}}, {"retry-after-ms": "1500", "Retry-After": "9"}),
        as_json(503, {"error": "busy"}, {"Retry-After": in_a_while}),
        streamed({"content": "Hal"}, finish=None),
        said("Hi."),
    )
    assert (result.answer, result.notes) == ("Hi.", [])
    assert no_waiting[0] == 1.5
    assert 3 < no_waiting[1] <= 50


@pytest.mark.parametrize(
    ("response", "tries"),
    [
        (as_json(500, {"error": "oops"}), 4),
        (as_json(400, {"error": "no"}), 1),
        (as_json(429, {"error": "later"}, {"Retry-After": "3600"}), 1),
        (as_json(429, {"error": {"message": "pay", "code": "insufficient_quota"}}), 1),
    ],
)
def test_retries_are_bounded(response, tries):
    result, requests = run_on(response)
    assert (result.status, len(requests)) == ("engine_error", tries)


def test_a_silent_server_times_out():
    release = threading.Event()
    with chat_server(lambda: release.wait(60) and said("Late.")) as (url, _):
        result = Agent("any", base_url=url, timeout=1).run("Go.")
        release.set()
    assert "Nothing came" in result.error


@pytest.mark.parametrize(
    "response",
    [
        as_json(400, {"error": {"message": "Too long.", "code": "context_length_exceeded"}}),
        as_json(400, {"object": "error", "message": "This model's maximum context length is 4096 tokens."}),
        as_json(400, {"error": "The number of tokens to keep is greater than the context length"}),
        as_json(400, {"error": "the model is loaded with context length of only 2048 tokens"}),
        as_json(400, [{"error": {"message": "The input token count (9001) exceeds the maximum allowed."}}]),
        (200, {}, b'event: error\ndata: {"error": {"message": "Context size has been exceeded."}}\n\n'),
    ],
)
def test_each_servers_overflow_is_known_and_not_retried(response):
    result, requests = run_on(response)
    assert (result.status, len(requests)) == ("context_overflow", 1)


@pytest.mark.parametrize(("read", "warned"), [(2048, True), (1500, True), (3200, False)])
def test_a_prompt_that_ollama_cuts_in_silence_is_reported(read, warned):
    result, requests = run_on(said("Hi.", prompt_tokens=read), owner="library", prompt="word " * 3000)
    assert any("OLLAMA_CONTEXT_LENGTH" in note for note in result.notes) == warned
    assert requests[0]["reasoning_effort"] == "none"


def test_calls_without_an_index_or_in_one_unstreamed_reply_are_read():
    def whole(expression):
        return {"function": {"name": "calculator", "arguments": {"expression": expression}}}

    unstreamed = as_json(
        200, {"choices": [{"message": {"content": None, "tool_calls": [whole("3"), whole("4")]}}]}
    )
    _, requests = run_on(
        streamed({"tool_calls": [whole("1")]}, {"tool_calls": [whole("2")]}), unstreamed, said(".")
    )
    results = [each for each in requests[2]["messages"] if each["role"] == "tool"]
    assert [each["content"] for each in results] == ["1", "2", "3", "4"]
    assert len({each["tool_call_id"] for each in results}) == 4


def test_a_cut_off_call_that_ends_as_a_tool_call_is_not_run():
    _, requests = run_on(
        streamed(call_part('{"expression": "12', id="a"), finish="tool_calls"), said("Sorry.")
    )
    assert [each["role"] for each in requests[1]["messages"]] == ["system", "user", "assistant", "user"]
    assert "not closed" in requests[1]["messages"][-1]["content"]


def test_a_server_without_a_tool_parser_gets_the_tools_in_the_prompt():
    refusal = as_json(400, {"message": '"auto" tool choice requires --enable-auto-tool-choice to be set'})
    hermes = said('<tool_call>{"name": "calculator", "arguments": {"expression": "6*7"}}</tool_call>')
    result, requests = run_on(refusal, hermes, said("42"), owner="vllm")
    assert (result.answer, result.unverified, "tools" in requests[1]) == ("42", [], False)
    assert "calculator" in requests[1]["messages"][0]["content"]


def test_a_parameter_that_is_refused_by_name_is_left_out():
    refusal = as_json(400, {"error": {"message": "Unsupported value", "param": "temperature"}})
    result, requests = run_on(refusal, said("Hi."), owner="openai")
    assert (result.answer, ["temperature" in each for each in requests]) == ("Hi.", [True, False])
    assert not {"max_tokens", "chat_template_kwargs", "reasoning_effort"} & requests[0].keys()


def test_thinking_past_its_budget_is_given_up():
    thinking = streamed(*[{"reasoning": "ponder "}] * 99, {"content": "Never."})
    result, requests = run_on(thinking, said("Hi."), owner="vllm", thinking=20)
    assert result.answer == "Hi."
    assert [each["chat_template_kwargs"]["enable_thinking"] for each in requests] == [True, False]


def test_a_key_that_the_server_echoes_is_never_shown_or_stored(monkeypatch, home):
    monkeypatch.setenv("OXCART_API_KEY", "hush-hush")
    result, _ = run_on(as_json(401, {"error": {"message": "Incorrect API key provided: hush-hush"}}))
    assert "hush" not in result.error + (home / f"runs/{result.run_id}.jsonl").read_text("utf-8")


def test_one_runs_failure_leaves_another_run_of_the_agent_alone():
    def fail_meanwhile() -> str:
        return agent.run("Another.").status

    with chat_server(said(call("fail_meanwhile")), as_json(400, {"error": "no"}), said("Fine.")) as (url, _):
        agent = Agent("any", base_url=url, tools=[fail_meanwhile])
        assert agent.run("Go.").answer == "Fine."


def test_a_paused_run_goes_on_with_the_model_that_it_was_given():
    erase = tool(lambda: "gone", name="erase", needs_approval=True)
    with chat_server(said(call("erase")), said("Gone.")) as (url, _):
        agent = Agent(ScriptedEngine([]), tools=[erase])
        paused = agent.run("Go.", model=ModelProfile("private", base_url=url))
        with pytest.raises(OxcartError, match="Only its agent"):
            Agent(ScriptedEngine([]), tools=[erase]).resume(paused.run_id, approve=True)
        assert agent.resume(paused.run_id, approve=True).answer == "Gone."


def test_an_empty_message_is_a_failure_and_is_not_asked_for_again_without_end():
    empty = as_json(200, {"choices": [{"message": {}}]})
    result, requests = run_on(*[empty] * 10, said("Too late."))
    assert (result.status, len(requests)) == ("engine_error", 4)


@pytest.mark.parametrize("url", ["http://Gateway.test/v1", "http://me:word@gateway.test:8000/v1"])
def test_openais_key_is_for_the_host_in_its_base_url(url, monkeypatch):
    monkeypatch.delenv("OXCART_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "hush")
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    assert _key_for(httpx2.URL("http://gateway.test"), None) == "hush"
    assert _key_for(httpx2.URL("http://me"), None) is None
