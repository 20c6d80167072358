"""An engine or a server that fails in the middle of a reply."""

import io
import json
import threading
from contextlib import suppress

import psutil
import pytest

from oxcart import Agent, ModelProfile, events
from support.chat import chat_server, said, streamed
from support.servers import serving
from support.tiny_model import BABBLE, write_tiny_model


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("oxcart.core.cancellation.Cancellation.sleep", lambda *_: None)


@pytest.mark.engine
def test_an_engine_killed_mid_reply_leaves_no_half_answer_and_a_run_that_resumes(tmp_path):
    endless = write_tiny_model(tmp_path / "endless.gguf", BABBLE | {"<|im_end|>": 0})
    others = set(psutil.Process().children())
    with Agent(ModelProfile(str(endless), max_tokens=15_000), tools=[]) as agent:
        for event in agent.stream("Go on.", conversation="c"):
            if isinstance(event, events.TextDelta):
                for engine in set(psutil.Process().children()) - others:
                    engine.kill()
        failed = event.result
        assert (failed.status, failed.answer) == ("engine_error", "")
        assert failed.error.startswith("The engine stopped unexpectedly")
        write_tiny_model(endless)  # one that comes to an end
        assert agent.resume(failed.run_id).status == "success"
        assert agent.prompts(failed.run_id)[0].count("Go on.") == 1


def test_wherever_a_stream_is_cut_it_is_asked_for_again_and_no_call_is_made_twice():
    sent = []

    def send(to: str) -> str:
        sent.append(to)
        return "Sent."

    part = {"index": 0, "id": "a", "function": {"name": "send", "arguments": '{"to": "伊达"}'}}
    *_, whole = streamed({"tool_calls": [part]}, finish="tool_calls")
    end = whole.index(b'"tool_calls"}')
    telling = [at + 1 for at in range(end) if whole[at] in b"}\n" or whole[at] > 127]
    cuts = [0, 2, 5, 6, *telling]
    # The connection ends as if all were said, or short of the length that it gave.
    responses = [(200, {}, whole[:cut]) for cut in cuts] + [(200, {"Content-Length": 999}, whole[:end])]
    script = [each for cut in responses for each in (cut, (200, {}, whole), said("Done."))]
    with chat_server(*script) as (url, requests), Agent("any", base_url=url, tools=[send]) as agent:
        assert [agent.run("Send it.").error for _ in responses] == [None] * len(responses)
    assert (sent, len(requests)) == (["伊达"] * len(responses), len(script))


@pytest.mark.parametrize("ping", [b"", b": ping\n\n"], ids=["in silence", "behind a proxy that pings"])
def test_a_server_that_stalls_mid_reply_is_given_up_and_the_run_resumes(ping):
    recovered = threading.Event()

    def respond(handler):
        handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        if handler.path != "/v1/chat/completions":
            return 404, {}, b""
        if recovered.is_set():
            return said("Whole.")
        chunk = json.dumps({"choices": [{"delta": {"content": "Hal"}}]})
        with suppress(OSError):
            handler.wfile.write(f"HTTP/1.0 200 OK\r\n\r\ndata: {chunk}\n\n".encode())
            for _ in range(600):
                if not recovered.wait(0.05):
                    handler.wfile.write(ping)
        handler.wfile = io.BytesIO()  # the client has hung up
        return 200, {}, b""

    with serving(respond) as url:
        with Agent("any", base_url=f"{url}/v1", tools=[], timeout=1) as agent:
            stalled = agent.run("Go.")
        recovered.set()
        assert (stalled.status, stalled.answer) == ("engine_error", "")
        assert stalled.error.startswith("Nothing came from the server")
        with Agent("any", base_url=f"{url}/v1", tools=[]) as agent:
            assert agent.resume(stalled.run_id).answer == "Whole."
