import json

import pytest

from oxcart import Agent
from oxcart.testing import call
from support.chat import chat_server, streamed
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
        "Not backed by any file or tool:\n  99\n\nSources:\n  catch.csv\n"
    )
    assert "• table_query(SELECT sum(kilos) FROM catch)\n  22.5\n" in done.stderr


def test_a_server_that_is_not_there_is_one_line_and_still_one_object():
    with dead_address() as url:
        done = oxcart("ask", "Hi", "--model", "any", "--base-url", url, "--json")
    assert "Check that it is running" in error_line(done)
    assert json.loads(done.stdout)["status"] == "engine_error"
