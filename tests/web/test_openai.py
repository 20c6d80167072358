"""The official client against the real server."""

import httpx2
import openai
import pytest

from oxcart.core.errors import EngineError
from oxcart.testing import call
from support.web import eventually

SOURCES = "\n\n---\nSources: notes/boat.md, line 4"


@pytest.fixture
def client(served):
    direct = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=f"{served.url}/v1", api_key=served.token, http_client=direct) as client:
        yield client


def asked(text):
    return [{"role": "user", "content": text}]


def test_it_answers_as_a_model_with_its_sources(served, client):
    assert [model.id for model in client.models.list()] == [client.models.retrieve("oxcart").id] == ["oxcart"]
    served.engine.scripts["mooring fee"] = ["It is 415 pounds."]
    done = client.chat.completions.create(
        model="oxcart", messages=asked("What is the mooring fee?"), temperature=1
    )
    assert (done.choices[0].message.content, done.choices[0].finish_reason) == (
        f"It is 415 pounds.{SOURCES}",
        "stop",
    )
    assert done.usage.total_tokens == done.usage.prompt_tokens + done.usage.completion_tokens > 0
    assert [source["path"] for source in done.oxcart["sources"]] == ["notes/boat.md"]


def test_a_stream_holds_the_answer_and_no_dropped_draft(served, client):
    replies = ["It is 9999.", call("calculator", expression="415*2"), "It is 830."]
    served.engine.scripts["mooring fee"] = replies
    stream = client.chat.completions.create(
        model="oxcart",
        messages=asked("What is twice the mooring fee?"),
        stream=True,
        stream_options={"include_usage": True},
    )
    *chunks, last = stream
    deltas = [chunk.choices[0].delta for chunk in chunks]
    assert "".join(delta.content or "" for delta in deltas) == f"It is 830.{SOURCES}"
    assert "415*2" in "".join(getattr(delta, "reasoning_content", "") for delta in deltas)
    assert chunks[-1].choices[0].finish_reason == "stop"
    assert last.usage.completion_tokens > 0


def test_the_clients_history_is_the_only_history(served, client):
    served.set(style="conversational", save_memory="none").raise_for_status()
    client.chat.completions.create(model="oxcart", messages=asked("Someone else's secret"))
    messages = [
        {"role": "system", "content": "Speak like a sailor."},
        *asked("My boat is blue."),
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "tool_call_id": "1", "content": "Cobalt."},
        {"role": "assistant", "content": "A fine colour."},
        *asked([{"type": "text", "text": "What colour?"}]),
        {"role": "assistant", "content": ""},
    ]
    client.chat.completions.create(model=None, messages=messages, n=None, tools=None, tool_choice=None)
    prompt = served.engine.prompts[-1]
    places = [
        prompt.index(text) for text in ("like a sailor", "is blue", "Cobalt", "fine colour", "What colour")
    ]
    assert places == sorted(places)
    assert "secret" not in prompt


def test_a_call_that_needs_approval_is_denied(served, client):
    served.engine.scripts["Write"] = [call("send_letter", to="the bank"), "I may not."]
    done = client.chat.completions.create(model="oxcart", messages=asked("Write to the bank"))
    assert (done.choices[0].message.content, served.sent) == ("I may not.", [])


def test_errors_are_the_clients_own(served, client):
    create = client.chat.completions.create
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
    with pytest.raises(openai.NotFoundError, match="Ask for 'oxcart'"):
        create(model="other", messages=asked("Hello"))
    with pytest.raises(openai.BadRequestError, match="reads only text"):
        create(model="oxcart", messages=asked([{"type": "image_url", "image_url": {"url": "data:,"}}]))
    for name, value in {"n": 2, "tool_choice": "required"}.items():
        with pytest.raises(openai.BadRequestError, match=f"Leave out {name}"):
            create(model="oxcart", messages=asked("Hello"), **{name: value})
    with pytest.raises(openai.BadRequestError, match="leaves no room"):
        create(model="oxcart", messages=asked("word " * 20_000))
    served.engine.scripts["Break"] = [EngineError("It broke."), EngineError("It broke again.")]
    with pytest.raises(openai.InternalServerError, match=r"It broke\."):
        create(model="oxcart", messages=asked("Break"))
    with pytest.raises(openai.APIError, match="It broke again"):
        list(create(model="oxcart", messages=asked("Break"), stream=True))


def test_a_client_that_hangs_up_frees_its_slot(served, client):
    served.engine.scripts["Slowly"] = ["One part… never.", "One part… never."]
    with client.chat.completions.create(model="oxcart", messages=asked("Slowly"), stream=True) as stream:
        assert any(getattr(chunk.choices[0].delta, "reasoning_content", "") for chunk in stream)
    with pytest.raises(httpx2.ReadTimeout):
        served.http.post("/v1/chat/completions", json={"messages": asked("Slowly")}, timeout=1)
    assert served.ask("Hello")["answer"] == "You said: Hello"
    eventually(lambda: served.get("/status")["running"] == 0)
    assert "cancelled" in [run["status"] for run in served.get("/runs")["runs"]]


def test_the_content_has_the_warnings_and_sources_and_they_do_not_come_back_as_history(served):
    def said(*messages):
        body = {"model": "oxcart", "messages": [{"role": role, "content": text} for role, text in messages]}
        return served.http.post("/v1/chat/completions", json=body).json()["choices"][0]["message"]["content"]

    question = "What is the mooring fee?"
    served.engine.scripts[question] = ["The fee is 415 pounds, up from 390."] * 2
    content = said(("user", question))
    assert "**May be wrong:** No file or tool backs 390." in content
    assert content.endswith("Sources: notes/boat.md, line 4")
    said(("user", question), ("assistant", content), ("user", "Thanks."))
    assert "up from 390.<|im_end|>" in served.engine.prompts[-1]
