"""The budget behind a chat API, where there is no tokenizer and the window may be unknown."""

import json
from contextlib import contextmanager

import pytest

from oxcart import Agent
from support.chat import as_json, said, streamed
from support.long_runs import TASK, search
from support.servers import serving


def size_of(body, characters_a_token):
    return round(len(json.dumps([body["messages"], body["tools"]])) / characters_a_token)


@contextmanager
def searching_server(pages, *, characters_a_token=4, window=None, refusal=None, listed=None):
    """Yields its URL, and each request with whether it was taken."""
    requests, asked = [], iter(range(1, pages + 1))

    def respond(handler):
        if handler.path == "/v1/models":
            return as_json(200, {"data": [{"id": "any", **(listed or {})}]})
        if handler.path != "/v1/chat/completions":
            return 404, {}, b"404 page not found"
        body = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        size = size_of(body, characters_a_token)
        requests.append((body, not window or size <= window))
        if window and size > window:
            return (
                as_json(400, {"error": {"message": refusal}})
                if refusal
                else said("Eh?", prompt_tokens=window)
            )
        if body["tool_choice"] == "none" or not (page := next(asked, None)):
            return said("Done.", prompt_tokens=size)
        function = {"name": "search", "arguments": json.dumps({"page": page})}
        return streamed(
            {"tool_calls": [{"index": 0, "id": "same", "function": function}]}, prompt_tokens=size
        )

    with serving(respond) as url:
        yield f"{url}/v1", requests


def run(url, **options):
    with Agent("any", base_url=url, tools=[search], max_steps=100, **options) as agent:
        return agent.run(TASK)


@pytest.mark.parametrize("characters_a_token", [2, 5])
def test_the_estimate_is_corrected_by_what_the_server_counts(characters_a_token):
    with searching_server(30, characters_a_token=characters_a_token) as (url, requests):
        assert run(url, context_budget=4000).status == "success"
    assert 2500 < max(size_of(body, characters_a_token) for body, _ in requests) <= 4000
    for body, _ in requests:
        assert body["tools"] == requests[0][0]["tools"]
        calls = [call["id"] for message in body["messages"] for call in message.get("tool_calls", ())]
        assert calls == [each["tool_call_id"] for each in body["messages"] if each["role"] == "tool"]
        assert body["messages"][1]["role"] == "user"
        assert TASK in json.dumps(body)


def test_the_budget_holds_the_reply_too():
    with searching_server(12) as (url, requests):
        run(url, context_budget=2500)
    assert max(size_of(body, 4) + body["max_tokens"] for body, _ in requests[1:]) <= 2500 * 1.1


def test_a_window_in_the_list_of_models_is_kept_to():
    with searching_server(20, window=3000, refusal="Never.", listed={"max_model_len": 3000}) as (url, _):
        assert run(url).status == "success"


@pytest.mark.parametrize(
    ("refusal", "most_refused"),
    [("This model's maximum context length is 3000 tokens.", 1), ("context_length_exceeded", 2)],
)
def test_a_servers_overflow_compacts_and_tries_again(refusal, most_refused):
    with searching_server(20, window=3000, refusal=refusal) as (url, requests):
        assert run(url).status == "success"
    assert 0 < sum(not taken for _, taken in requests) <= most_refused


def test_after_a_prompt_was_cut_in_silence_the_next_ones_fit():
    with searching_server(20, window=4096, listed={"owned_by": "library"}) as (url, requests):
        agent = Agent("any", base_url=url, tools=[search], max_steps=100, context_size=16384)
        assert "probably cut" in " ".join(agent.run(TASK).notes)
        assert agent.run(TASK).answer == "Done."
    assert sum(not taken for _, taken in requests) == 1
