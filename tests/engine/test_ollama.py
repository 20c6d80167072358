"""A real Ollama on loopback, whose log tells when it drops messages."""

import os
import shutil
import socket
import subprocess

import httpx2
import pytest

from oxcart import Agent, ModelProfile
from support.temporal import until

pytestmark = pytest.mark.engine
DROPPED = "truncating input"


@pytest.fixture(scope="module")
def ollama(small_model, tmp_path_factory):
    if not shutil.which("ollama"):
        pytest.skip("needs the ollama command, which conda-forge has")
    home = tmp_path_factory.mktemp("ollama")
    (home / "Modelfile").write_text(f"FROM {small_model}\nPARAMETER num_ctx 512\nPARAMETER num_thread 1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    own = {"HOME": str(home), "OLLAMA_MODELS": str(home), "OLLAMA_HOST": address}
    environment, log = os.environ | own | {"OLLAMA_DEBUG": "1", "OLLAMA_NO_CLOUD": "1"}, home / "log"
    with log.open("w") as file, subprocess.Popen(["ollama", "serve"], env=environment, stderr=file) as server:
        try:
            until(lambda: "Listening on" in log.read_text())
            subprocess.run(["ollama", "create", "small"], env=environment, cwd=home, check=True)
            yield f"http://{address}/v1", log
        finally:
            server.terminate()  # so that it ends its runner


def test_a_conversation_keeps_within_the_window_that_ollama_would_cut_it_to(ollama):
    url, log = ollama
    turns = [f"Boat {number} is moored at the north quay of the old harbour. " * 10 for number in range(5)]
    with Agent(ModelProfile("small", base_url=url, max_tokens=12), tools=[]) as agent:
        results = [agent.run(turn, conversation="c") for turn in turns]
        too_long = agent.run(" ".join(turns))
    assert {each.status for each in results} <= {"success", "answer_cut_off"}
    assert (too_long.status, "(512)" in too_long.error) == ("context_overflow", True)
    # This model takes two tokens for a Chinese character.
    chinese = [
        {"role": role, "content": "这艘船停在老港口北边的码头。" * 4} for role in ("user", "assistant") * 3
    ]
    with Agent(ModelProfile("small", base_url=url, max_tokens=12), tools=[]) as agent:
        assert agent.run("在哪里？", history=chinese).status in ("success", "answer_cut_off")
    assert DROPPED not in log.read_text()

    messages = [{"role": role, "content": turn} for turn in turns for role in ("assistant", "user")]
    body = {"model": "small", "messages": messages, "max_tokens": 1}
    httpx2.post(f"{url}/chat/completions", json=body, trust_env=False, timeout=120).raise_for_status()
    assert DROPPED in log.read_text()
