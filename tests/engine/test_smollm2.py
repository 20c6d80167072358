"""End to end on SmolLM2-135M, held only to what so small a model can do."""

import json
import os
import shutil
import signal
import subprocess
import time
from typing import Literal

import psutil
import pytest

from oxcart import Agent, Offer, ToolCall, events, tool
from support.command import COMMAND, error_line, oxcart

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def warm_home(tmp_path_factory):
    return tmp_path_factory.mktemp("warm")


@pytest.fixture
def ask(small_model, folder, warm_home, monkeypatch):
    """The command's arguments, in a home whose prefix cache these tests share."""
    monkeypatch.setenv("OXCART_HOME", str(warm_home))
    return lambda prompt: ["ask", prompt, "--dir", str(folder), "--model", "smollm2-135m", "--json"]


def test_a_second_process_restores_the_prefix(small_model, folder, home, warm_home):
    arguments = [
        "ask",
        "What is the mooring fee in boat.md?",
        "--dir",
        folder,
        "--model",
        small_model,
        "--json",
    ]
    first, second = (json.loads(oxcart(*arguments).stdout) for _ in range(2))
    assert {"status", "answer", "run_id", "sources", "unverified", "usage"} <= first.keys()
    assert (second["status"], second["sources"][0]["path"]) == ("success", "notes/boat.md")
    read_first, read_second = (
        each["usage"]["prompt_tokens"] - each["usage"]["cached_tokens"] for each in (first, second)
    )
    assert read_second <= 250 < 800 < read_first
    shutil.copytree(home / "prefixes", warm_home / "prefixes", dirs_exist_ok=True)  # for the tests below


@pytest.mark.usefixtures("ask")
def test_a_query_is_valid_and_a_later_prompt_is_cached(small_model, folder):
    with Agent(small_model, workspace=folder, without="result_in_answer") as agent:
        seen = list(agent.stream("What is the sum of kilos in catch.csv?"))
    result = next(each.result for each in seen if isinstance(each, events.ToolFinished))
    assert (result.call.name, result.error, result.gist) == ("table_query", None, ("22.5",))
    first, second, *_ = (each.usage for each in seen if isinstance(each, events.ModelReplied))
    assert second.cached_tokens >= first.prompt_tokens


def test_a_second_process_restores_a_tables_columns_until_a_run_is_deleted(ask, folder, warm_home):
    (folder / "wide.csv").write_text(",".join(f"depth_{n}" for n in range(20)) + "\n" + ",".join("7" * 20))
    oxcart(*ask("How many rows has wide.csv?"))
    second = json.loads(oxcart(*ask("What is the sum of depth_3 in wide.csv?")).stdout)
    journal = (warm_home / f"runs/{second['run_id']}.jsonl").read_bytes().splitlines()
    usage = next(each["usage"] for each in map(json.loads, journal) if each.get("type") == "model_replied")
    assert usage["prompt_tokens"] - usage["cached_tokens"] < 50
    assert list(warm_home.glob("prefixes/files-*"))
    assert oxcart("runs", "delete", second["run_id"]).returncode == 0
    assert not list(warm_home.glob("prefixes/files-*"))


def test_a_job_tells_that_it_reads_its_instructions_the_first_time(small_model, folder):
    def labels(path):
        seen = agent.stream("Go.", call=ToolCall("extract_fields", {"files": path, "fields": ["fee"]}))
        return {each.label for each in seen if isinstance(each, events.Progress)}

    with Agent(small_model, workspace=folder, tools=["extract_fields"], evidence_first=False) as agent:
        first, second = labels("notes/boat.md"), labels("notes/钥匙.txt")
    assert first - second >= {"Reading the instructions (once)"}
    assert "Reading files" in second
    assert "Reading" not in first


def test_a_schema_alone_keeps_a_call_valid(small_model):
    class Always:
        examples = ()

        def offer(self, situation):
            return None if situation.results else Offer(needed=True)

    def paint(colour: Literal["red", "蓝"], coats: int, glossy: bool) -> str:
        """Paint the fence."""
        return "painted"

    with Agent(small_model, tools=[tool(paint, guide=Always(), read_only=True)]) as agent:
        (result,) = (
            each.result for each in agent.stream("Paint it.") if isinstance(each, events.ToolFinished)
        )
    assert result.error is None
    assert result.call.args.keys() == {"colour", "coats", "glossy"}


def test_generated_chinese_is_read_whole_and_keeps_the_prompt_cached(ask, small_model):
    class InChinese:
        examples = ()

        def offer(self, situation):
            return (
                None
                if situation.results
                else Offer(arguments={"text": {"enum": ["鳕鱼和鲱鱼"]}}, needed=True)
            )

    @tool(guide=InChinese(), read_only=True)
    def note(text: str) -> str:
        """Write a note."""
        return "noted"

    with Agent(small_model, tools=[note]) as agent:
        first, second, *_ = (
            each for each in agent.stream("Note it.") if isinstance(each, events.ModelReplied)
        )
    assert first.reply.calls[0].args == {"text": "鳕鱼和鲱鱼"}
    assert second.usage.cached_tokens >= first.usage.prompt_tokens


def test_a_prompt_larger_than_the_window_is_one_line(ask):
    done = oxcart(*ask("many words " * 6000))
    assert "8,192 tokens" in error_line(done)
    assert json.loads(done.stdout)["status"] == "context_overflow"


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_stopping_the_command_leaves_no_process(ask, stop, warm_home):
    command = [*COMMAND, *ask("Sum up catch.csv. " + "Think it over. " * 1200)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
    ) as process:
        next(line for line in process.stderr if "Found catch.csv" in line)
        time.sleep(0.5)  # into the reading of the long prompt
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(getattr(signal, stop))
        stdout, stderr = process.communicate(timeout=60)
    assert len(children) == 2
    alive = psutil.wait_procs(children, timeout=5 if stop == "SIGKILL" else 0)[1]
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    if stop != "SIGKILL":
        assert (process.returncode, stdout, "Traceback" in stderr) == (130, "", False)
        journal = max((warm_home / "runs").glob("*.jsonl"), key=os.path.getmtime)
        assert json.loads(journal.read_bytes().splitlines()[-1])["result"]["status"] == "cancelled"
