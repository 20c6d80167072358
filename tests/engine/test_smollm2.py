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

from oxcart import Agent, Offer, events, tool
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
def test_calls_under_the_grammar_are_valid_and_later_prompts_are_cached(small_model, folder):
    (folder / "鱼 价.csv").write_text("fish,order,单价 (元)\ncod,3,9.5\nhake,4,7\n", encoding="utf-8")
    questions = {
        "How many kilos of cod are in catch.csv?": {"table_query", "table_analyzer"},
        "用 catch.csv 和 鱼 价.csv 算一下 2025 年 5 月的总价": {"table_query", "table_analyzer"},
        "Convert catch.csv and save it as catch.json": {"read_and_convert"},
    }
    with Agent(small_model, workspace=folder) as agent:
        for question, fitting in questions.items():
            seen = list(agent.stream(question))
            results = [event.result for event in seen if isinstance(event, events.ToolFinished)]
            assert results[0].call.name in fitting
            assert results[0].error is None
            first, second, *_ = (event.usage for event in seen if isinstance(event, events.ModelReplied))
            if "read_and_convert" in fitting:  # the grammar forces the whole call, so nothing is read for it
                assert first.cached_tokens == first.prompt_tokens
            elif question.isascii():  # a Chinese question's result is worded without the model
                assert second.cached_tokens >= first.prompt_tokens
        assert agent.run("What is 48 times 12?").status in ("success", "answer_cut_off")


def test_a_schema_alone_keeps_a_call_valid(small_model):
    class Always:
        examples = ()

        def offer(self, situation):
            return None if situation.results else Offer(needed=True)

    def paint(colour: Literal["red", "蓝"], coats: int, glossy: bool) -> str:
        """Paint the fence."""
        return "painted"

    with Agent(small_model, tools=[tool(paint, guide=Always())]) as agent:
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

    @tool(guide=InChinese())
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
    command = [*COMMAND, *ask("Sum up catch.csv. " + "Think it over. " * 1500)]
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
