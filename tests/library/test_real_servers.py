"""Mocks of what Ollama, LM Studio, llama-server and Gemini do."""

import json
from contextlib import contextmanager

import pytest

from oxcart import Agent
from support.chat import as_json, chat_server, said, streamed
from support.run_files import calls
from support.servers import serving


def page(number: int) -> str:
    """Read a page."""
    return " ".join(f"Page {number} has entry {at} here." for at in range(150))


@contextmanager
def ollama(window, replies=(), tokens_a_han=1):
    """It loads its model at the first request, and drops the first messages of a prompt that is too long."""
    state = {"loaded": False, "dropped": 0, "largest": 0, "sent": 0}

    def size_of(value):
        text = json.dumps(value, ensure_ascii=False)
        return (ascii := len(text.encode("ascii", "ignore"))) // 4 + int((len(text) - ascii) * tokens_a_han)

    def respond(handler):
        body = json.loads(handler.rfile.read(int(handler.headers.get("Content-Length", 0))) or "{}")
        if handler.path == "/v1/models":
            return as_json(200, {"data": [{"id": "m:latest", "owned_by": "library"}]})
        if handler.path == "/api/ps":
            return as_json(
                200, {"models": [{"name": "m:latest", "context_length": window}] * state["loaded"]}
            )
        if "model" not in body:
            return 404, {}, b"404 page not found"
        state["loaded"] = True
        if handler.path == "/api/generate":
            return as_json(200, {"prompt_eval_count": size_of(body.get("prompt"))})
        state["sent"] = len(body["messages"])
        sizes = [size_of(each) for each in (body.get("tools"), *body["messages"])]
        while sum(sizes) > window and len(sizes) > 3:
            state["dropped"] += bool(sizes.pop(2))
        state["largest"] = max(state["largest"], sum(sizes))
        reply = replies.pop(0) if body.get("tool_choice") == "auto" else {"content": "Pages were read."}
        return streamed(reply, prompt_tokens=min(window, sum(sizes)))

    with serving(respond) as url:
        yield url, state


@pytest.mark.parametrize("window", [4096, 8192])
def test_a_long_run_keeps_within_ollamas_window(window):
    reads = [
        {"tool_calls": [{"id": f"c{n}", "function": {"name": "page", "arguments": {"number": n}}}]}
        for n in range(18)
    ]
    with ollama(window, [*reads, {"content": "Done."}]) as (url, state):
        result = Agent("m", base_url=url, tools=[page]).run("Read every page.")
    assert (result.answer, state["dropped"]) == ("Done.", 0)
    assert window / 2 < state["largest"] <= window


@pytest.mark.parametrize(("window", "status"), [(4096, "context_overflow"), (32768, "success")])
def test_a_long_question_goes_to_ollama_only_if_its_real_window_holds_it(window, status):
    with ollama(window, []) as (url, state):
        result = Agent("m", base_url=url, tools=[]).run("word " * 6000)
    assert (result.status, state["largest"] > 0) == (status, status == "success")
    assert status == "success" or "OLLAMA_CONTEXT_LENGTH" in result.error


def turns_of(text, count):
    return [{"role": role, "content": text} for _ in range(count) for role in ("user", "assistant")]


def test_a_window_that_ollama_does_not_give_is_not_believed():
    with ollama(4096) as (url, state):
        agent = Agent("m", base_url=url, tools=[], context_size=16384)
        events = list(agent.stream("Where?", history=turns_of("north quay " * 100, 14)))
    assert (events[-1].result.status, state["dropped"]) == ("success", 0)
    assert any("4,096 tokens, not 16,384" in getattr(each, "text", "") for each in events)


def test_a_conversation_that_fits_is_not_compacted_because_ollama_was_idle():
    with ollama(32768) as (url, state):
        Agent("m", base_url=url, tools=[]).run("Where?", history=turns_of("north quay " * 100, 20))
    assert state["sent"] == 42


@pytest.mark.parametrize(("tokens_a_han", "is_whole"), [(0.7, True), (2, False), (3, False)])
def test_chinese_is_kept_within_ollamas_window_whatever_its_tokenizer_makes_of_it(tokens_a_han, is_whole):
    with ollama(4096, tokens_a_han=tokens_a_han) as (url, state):
        result = Agent("m", base_url=url, tools=[]).run(
            "在哪里？", history=turns_of("船停在北码头。" * 20, 9)
        )
    assert (result.status, state["dropped"], state["sent"] == 20) == ("success", 0, is_whole)


def test_a_question_far_over_a_known_window_is_not_sent():
    with chat_server(said("Hi.")) as (url, requests):
        assert (
            Agent("m", base_url=url, tools=[], context_size=2000).run("word " * 9000).status
            == "context_overflow"
        )
        assert not requests
        assert Agent("m", base_url=url, tools=[]).run("word " * 30_000).status == "success"


def test_lm_studio_is_told_not_to_think_and_its_overflow_is_known():
    refusal = as_json(400, {"error": "Cannot truncate prompt with n_keep (5210) >= n_ctx (4096)"})
    with chat_server(refusal, owner="organization_owner") as (url, requests):
        result = Agent("qwen3.5-4b-mlx", base_url=url, tools=[]).run("Hi.")
    assert (result.status, [each["reasoning_effort"] for each in requests]) == ("context_overflow", ["none"])


@pytest.mark.parametrize(
    "refusal",
    [
        "Cannot truncate prompt with n_keep (5210) >= n_ctx (4096)",
        "The number of tokens to keep from the initial prompt is greater than the context length"
        " (n_keep: 5210 >= n_ctx: 4096).",
    ],
)
def test_a_window_that_lm_studio_names_in_a_refusal_is_remembered(refusal):
    with chat_server(as_json(400, {"error": refusal}), owner="organization_owner") as (url, requests):
        agent = Agent("m", base_url=url, tools=[])
        statuses = [agent.run("word " * 9000).status for _ in range(2)]
    assert (statuses, len(requests)) == (["context_overflow"] * 2, 1)


@pytest.mark.parametrize("is_loaded", [True, False])
@pytest.mark.parametrize(("window", "status"), [(4096, "context_overflow"), (32768, "success")])
def test_lm_studio_is_asked_for_the_models_window(window, status, is_loaded):
    instances = [{"id": "m", "config": {"context_length": window}}] * is_loaded
    entry = {"key": "m", "max_context_length": 65536 if is_loaded else window, "loaded_instances": instances}
    listings = {
        "/v1/models": {"data": [{"id": "m", "owned_by": "organization_owner"}]},
        "/api/v1/models": {"models": [{"loaded_instances": []}, entry]},
    }

    def respond(handler):
        if handler.rfile.read(int(handler.headers.get("Content-Length", 0))):
            return said("Hi.")
        return as_json(200, listings.get(handler.path, {"error": "Unexpected endpoint or method."}))

    with serving(respond) as url:
        assert Agent("m", base_url=url, tools=[]).run("word " * 9000).status == status


def test_what_a_server_attaches_to_a_call_goes_back_to_that_model_alone():
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    call = {"id": "a", "function": {"name": "calculator", "arguments": '{"expression": "6*7"}'}, **signed}
    with chat_server(streamed({"tool_calls": [call]}), said("42.")) as (url, requests):
        for model in ("gemini", "gemini", "other"):
            Agent(model, base_url=url, tools=["calculator"]).run("6*7?", conversation="c")
    sent = [each["messages"][2]["tool_calls"][0].get("extra_content") for each in requests[1:]]
    assert sent == [signed["extra_content"]] * 2 + [None]


def test_the_reasoning_behind_a_call_goes_back_with_it():
    call = {"id": "a", "function": {"name": "calculator", "arguments": '{"expression": "6*7"}'}}
    parts = [
        {"reasoning_content": each, "reasoning_details": [{"data": each}]} for each in ("Six ", "sevens.")
    ]
    with chat_server(streamed(*parts, {"tool_calls": [call]}), said("42.")) as (url, requests):
        for model in ("thinker", "thinker", "other"):
            Agent(model, base_url=url, tools=["calculator"]).run("6*7?", conversation="c")
    *own, foreign = (each["messages"][2] for each in requests[1:])
    assert [(each["reasoning_content"], len(each["reasoning_details"])) for each in own] == [
        ("Six sevens.", 2)
    ] * 2
    assert "reasoning_content" not in foreign


@pytest.mark.parametrize("profile", ["native", "guided"])
def test_the_two_sides_always_take_turns_since_some_templates_insist(profile):
    roles = ("assistant", "user", "assistant", "assistant")
    history = [{"role": role, "content": f"Turn {at}."} for at, role in enumerate(roles)]
    with chat_server(said("Answer: Hi.")) as (url, requests):
        Agent("m", base_url=url, tools=[page], profile=profile).run("Hi.", history=history)
    messages = requests[0]["messages"]
    assert [each["role"] for each in messages] == [
        "system",
        *["user", "assistant"] * (len(messages) // 2 - 1),
        "user",
    ]
    assert all(each["content"] in json.dumps(messages) for each in history)


def test_no_user_turn_follows_a_result_since_mistral_refuses_that():
    with chat_server(calls("calculator", expression="6*7")) as (url, requests):
        agent = Agent("m", base_url=url, tools=["calculator"], max_steps=1)
        for question in ("6*7?", "Again?"):
            agent.run(question, conversation="c")
    roles = [" ".join(each["role"] for each in request["messages"]) for request in requests]
    assert not any("tool user" in each or "user user" in each for each in roles)
    assert requests[1]["messages"][-1]["content"].startswith("42\n\n")


def test_only_a_models_own_call_ids_go_back_unchanged_since_mistral_takes_only_nine_characters():
    call = {"id": "call_a1b2c3d4e5", "function": {"name": "calculator", "arguments": '{"expression": "6*7"}'}}
    with chat_server(streamed({"tool_calls": [call]}), said("42.")) as (url, requests):
        for model in ("first", "mistral"):
            Agent(model, base_url=url, tools=["calculator"]).run("6*7?", conversation="c")
    own, foreign = (
        {each["messages"][2]["tool_calls"][0]["id"], each["messages"][3]["tool_call_id"]}
        for each in requests[1:]
    )
    assert own == {call["id"]}
    assert [(len(each), each.isalnum()) for each in foreign] == [(9, True)]


@pytest.mark.parametrize("route", ["/props", "/props?model=gemma"])
def test_tools_are_described_in_the_prompt_if_the_template_has_no_place_for_them(route):
    requests = []

    def respond(handler):
        sent = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        if handler.path == route:
            caps = {"supports_tools": False}
            return as_json(200, {"default_generation_settings": {"n_ctx": 4096}, "chat_template_caps": caps})
        if handler.path == "/props":
            return as_json(200, {"role": "router", "default_generation_settings": {"n_ctx": 0}})
        requests.extend([json.loads(sent)] if sent else [])
        return said("Hi.") if sent else (404, {}, b"")

    with serving(respond) as url:
        Agent("gemma", base_url=url, tools=["calculator"]).run("Hi.")
    assert ("tools" in requests[0], "calculator" in requests[0]["messages"][0]["content"]) == (False, True)
