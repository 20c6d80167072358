"""The commands in the example's README."""

import json
import re
from pathlib import Path

import pytest

from support.command import oxcart
from support.run_files import EXAMPLE, command, got, roles

pytestmark = pytest.mark.usefixtures("project")
DEMOS = {
    line.rpartition("/")[2]: line.split()[1:]
    for line in re.findall("(?m)^oxcart .*", got(EXAMPLE / "README.md"))
}
ONE_TOOL = ["system", "user", "assistant", "tool", "assistant"]


def test_the_whole_system_on_the_mock_writes_every_file():
    done = oxcart(*DEMOS["mock"])
    assert (done.returncode, done.stdout) == (0, f"{Path('outputs/mock/final_answer.md').absolute()}\n")
    out = Path("outputs/mock")
    assert roles(out) == ONE_TOOL
    assert got(out / "final_answer.md").startswith("[mock]")
    assert "The deposit is 40 pounds." in got(out / "final_answer.md")
    trace, (tool_message,) = got(out / "trace.json"), got(out / "tool_messages.json")
    assert (trace["status"], trace["tool_rounds_used"], trace["llm_call_count"]) == ("success", 1, 2)
    assert trace["memory_save"] == {"requested": "conversation", "status": "success"}
    assert [turn["tool_messages"] for turn in trace["turns"]] == [[tool_message], []]
    assert tool_message["tool_call_id"] == trace["turns"][0]["ai_message"]["tool_calls"][0]["id"]
    assert (
        list(json.loads(tool_message["content"])) == "skill_name status input output error latency_ms".split()
    )
    assert got(out / "llm_calls/llm_call_001_ai_message.json") == trace["turns"][0]["ai_message"]
    assert got(out / "llm_calls/llm_call_002_raw_model_output.json")["backend"] == "mock"
    assert [each["llm_mode"] for each in got(out / "runtime_log.jsonl")] == ["mock"]
    assert [each["name"] for each in got(out / "tool_call_log.jsonl")] == ["file_reader"]
    assert "| file_reader | 1 | 0 | 100% |" in got(out / "tool_stats_report.md")
    assert "system → user → assistant → tool → assistant" in got(out / "demo_report.md")
    assert len(got(out / "tools_schema.json")) == 5
    assert got(out / "selected_memory.json")["selected_memory_docs"][0]["memory_id"] == "mem_global_apiary"
    assert got(out / "saved_memory.json")["path"] == "conversations/extractor.md"
    assert "mem_conversation_extractor" in got("memory/memory_index.json")


@pytest.mark.engine
@pytest.mark.parametrize("mode", ["native", "prompt_json"])
def test_the_whole_system_on_a_real_model_calls_the_reader(small_model, mode):
    assert command(*DEMOS["model"], "--model", small_model, "--llm_mode", mode).code == 0
    trace = got("outputs/model/trace.json")
    assert roles("outputs/model")[:4] == ONE_TOOL[:4]
    assert "The deposit is 40 pounds." in trace["turns"][0]["tool_messages"][0]["content"]
    assert trace["usage"]["cached_tokens"] > 0
    first, second = (got(f"outputs/model/llm_calls/llm_call_00{number}_prompt.txt") for number in (1, 2))
    assert second.startswith(first)
    assert "a jar holds 340 grams" in first


def test_the_batch_uses_five_tools():
    done = command(*DEMOS["batch"])
    assert done.out == f"{Path('outputs/batch/batch_report.md').absolute()}\n"
    summary = got("outputs/batch/batch_summary.json")
    assert (summary["total_tasks"], summary["success_count"], summary["failed_count"]) == (5, 5, 0)
    used = [tool for task in summary["tasks"] for tool in task["tools"]]
    assert used == "calculator file_reader local_file_search table_analyzer format_converter".split()
    assert "89" in got("outputs/batch/calculate/final_answer.md")
    assert got("outputs/batch/convert/converted.json") == {"hive": "H4", "site": "meadow"}


def test_the_fixture_is_replayed_as_it_was_recorded():
    assert command(*DEMOS["fixture"]).code == 0
    replies, results = got("inputs/fixture/ai_messages.json"), got("inputs/fixture/tool_messages.json")
    assert got("outputs/fixture/messages.json")[2:] == [replies[0], results["call_001"], replies[1]]
    assert got("outputs/fixture/final_answer.md") == "They fill 50 jars.\n"
    (logged,) = got("outputs/fixture/tool_call_log.jsonl")
    assert logged["skill_result"] == json.loads(results["call_001"]["content"])
    for name in ("selected_memory.json", "tools_schema.json"):
        assert got(f"outputs/fixture/{name}") == got(f"inputs/fixture/{name}")


def test_the_four_parts_run_alone():
    assert [command(*DEMOS[name]).code for name in ("skill", "tools", "llm", "memory")] == [0] * 4
    assert got("outputs/skill/table_analyzer_result.json")["output"]["num_rows"] == 6
    assert [each["status"] for each in got("outputs/tools/tool_messages.json")] == ["success", "error"]
    assert got("outputs/tools/tool_schema_report.json")["tool_count"] == 5
    assert got("outputs/llm/ai_message.json")["tool_calls"][0]["args"] == {"expression": "12*7+5"}
    assert "340 grams" in got("outputs/memory/selected_memory.json")["selected_memory_docs"][0]["content"]
    logs = ["skill/skill_run_log", "tools/tool_call_log", "llm/llm_run_log", "memory/memory_log"]
    assert [len(got(f"outputs/{name}.jsonl")) for name in logs] == [1, 2, 1, 1]


@pytest.mark.parametrize("name", [each.stem for each in sorted(EXAMPLE.glob("inputs/tools/*.json"))])
def test_each_tools_sample_input_succeeds(name):
    sample = f"inputs/tools/{name}.json"
    assert command("part", "skill", "--skill", name, "--input", sample, "--outdir", "out").code == 0
    assert got(f"out/{name}_result.json")["status"] == "success"
