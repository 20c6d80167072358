"""One task, on a scripted server or the mock."""

import json
from pathlib import Path

import pytest

from support.chat import as_json, chat_server, said
from support.run_files import calls, command, got, on, put, roles, run

MOCK = ("--llm-mode", "mock")
MEMORY = ("--memory-config", "configs/memory.yaml")
SUM = calls("calculator", expression="6*7")


def test_the_call_after_the_last_round_may_answer():
    with chat_server(SUM, said("42.")) as (url, requests):
        assert run({"user_input": "6 times 7?", "max_turns": 1}, *on(url), "--strict").code == 0
    assert (got("out/final_answer.md"), len(requests)) == ("42.\n", 2)


@pytest.mark.parametrize("max_turns", [1, 2, 9])
def test_a_model_that_never_stops_calling_exceeds_max_turns_with_ids_that_differ(max_turns):
    with chat_server(SUM) as (url, requests):
        assert run({"user_input": "6 times 7?", "max_turns": max_turns}, *on(url)).code == 0
        assert len(requests) <= max_turns + 1
        assert run({"user_input": "6 times 7?", "max_turns": max_turns}, *on(url), "--strict").code == 3
    trace = got("out/trace.json")
    assert (trace["status"], trace["error"]["type"]) == ("max_turns_exceeded", "MaxTurnsExceeded")
    ids = [each["tool_call_id"] for each in got("out/tool_messages.json")]
    assert len(set(ids)) == trace["tool_rounds_used"] == min(max_turns, 3)


def test_a_malformed_reply_is_a_turn_and_no_message_and_does_not_end_the_run():
    broken, call = (
        '{"content": "", "tool_calls": [{"name": "calcul',
        {"name": "calculator", "args": {"expression": "6*7"}},
    )
    replies = [
        broken,
        json.dumps({"content": "", "tool_calls": [call]}),
        '{"content": "42", "tool_calls": []}',
    ]
    with chat_server(*map(said, replies)) as (url, requests):
        run({"user_input": "6 times 7?"}, *on(url), "--llm_mode", "prompt_json")
    assert "tools" not in requests[0]
    assert [turn["llm_status"] for turn in got("out/trace.json")["turns"]] == ["error", "success", "success"]
    assert roles() == ["system", "user", "assistant", "tool", "assistant"]
    raw = got("out/llm_calls/llm_call_001_raw_model_output.json")
    assert (raw["raw_text"], raw["parsed_candidate"], raw["status"]) == (broken, None, "error")
    with chat_server(said(broken)) as (url, _):
        assert run({"user_input": "6 times 7?", "use_native_tools": False}, *on(url)).code == 0
    assert got("out/trace.json")["status"] == "llm_parse_error"


def test_an_answer_that_was_sent_back_is_not_among_the_messages():
    with chat_server(said("It is 4100."), SUM, said("It is 42.")) as (url, requests):
        run({"user_input": "6 times 7?"}, *on(url))
    assert len(requests) == got("out/trace.json")["usage"]["model_calls"] == 3
    assert [each["content"] for each in got("out/messages.json") if each["role"] == "assistant"] == [
        "",
        "It is 42.",
    ]


def test_turns_see_each_other_and_the_system_prompt_switches():
    put("first.txt", "FIRST"), put("more.txt", "MORE"), put("other.txt", "OTHER")
    switches = [
        {"after_user_input": 0, "switch_to": "more.txt", "mode": "append"},
        {"after_user_input": 1, "switch_to": "other.txt", "mode": "replace"},
    ]
    task = {
        "user_inputs": ["a", "b", "c"],
        "system_prompt_path": "first.txt",
        "system_prompt_switches": switches,
    }
    with chat_server(said("A"), said("B"), said("C")) as (url, requests):
        run(task, *on(url))
    assert [each["messages"][0]["content"] for each in requests] == ["FIRST", "FIRST\nMORE", "OTHER"]
    assert [each["content"] for each in requests[-1]["messages"][1:]] == ["a", "A", "b", "B", "c"]
    assert roles() == ["system", "user", "assistant"] * 3
    assert (got("out/final_answer.md"), got("out/trace.json")["answers"]) == ("C\n", ["A", "B", "C"])


def test_resume_repeats_no_call_and_a_finished_task_is_left_alone():
    task = {"user_input": "Save it."}
    write = calls("format_converter", text="a: b", target_format="json")
    with chat_server(write, as_json(400, {"error": "down"}), said("Saved.")) as (url, requests):
        assert run(task, *on(url)).code == 1
        assert got("out/trace.json")["error"]["code"] == "engine_error"
        assert [run(task, *on(url), "--resume").code for _ in range(2)] == [0, 0]
        assert (len(requests), got("out/final_answer.md")) == (3, "Saved.\n")
        assert [each.name for each in Path("out").glob("converted*")] == ["converted.json"]
        assert len(got("out/tool_call_log.jsonl")) == 1
        run({"user_input": "Something else."}, *on(url), "--resume")
    assert roles() == ["system", "user", "assistant"]
    assert not Path("out/llm_calls/llm_call_002_ai_message.json").exists()


def test_model_yaml_reaches_the_request_and_a_profile_overrides_it():
    with chat_server(said("Hi.")) as (url, requests):
        put(
            "model.yaml",
            f"model: {{backend: openai, base_url: '{url}', model_name_or_path: big}}\n"
            "generation: {max_new_tokens: 77, do_sample: false, temperature: 0.9}\n"
            "outputs: {save_raw_output: false, save_prompt_text: true}\n"
            "profiles: {small: {model: {model_name_or_path: little}, max_new_tokens: 9}}",
        )
        for profile in (None, "small"):
            run({"user_input": "Hello", "model_profile": profile}, "--model_config", "model.yaml")
    asked = [(each["model"], each["max_tokens"], each["temperature"]) for each in requests]
    assert asked == [("big", 77, 0), ("little", 9, 0)]
    assert {each.name[13:] for each in Path("out/llm_calls").iterdir()} == {"ai_message.json", "prompt.txt"}
    assert json.loads(got("out/llm_calls/llm_call_001_prompt.txt"))["messages"] == requests[-1]["messages"]


def test_evidence_comes_first_only_if_the_input_asks():
    put("boat.md", "The mooring fee is 415 pounds.")
    with chat_server(said("Yes.")) as (url, requests):
        for wanted in (None, True):
            run({"user_input": "Is there a mooring fee?", "evidence_first": wanted}, *on(url))
    assert ["415" in str(each["messages"]) for each in requests] == [False, True]


def test_a_projects_own_module_wins_over_the_built_in_tool_and_is_handed_its_folders():
    put("data/.keep", ""), put("skills/__init__.py", "TWO = 2")
    put(
        "skills/calculator.py",
        "from . import TWO\ndef calculator(expression, *, data_root, output_dir):\n"
        "    return [expression * TWO, data_root, output_dir]",
    )
    tools = {"calculator": {"module": "skills.calculator"}, "see": {"module": "skills.file_reader"}}
    config = ("--tools_config", put("configs/tools.yaml", {"tools": tools}))
    run({"user_input": "1+1"}, *MOCK, *config)
    output = json.loads(got("out/tool_messages.json")[0]["content"])["output"]
    assert output == ["1+11+1", str(Path("data").absolute()), str(Path("out").absolute())]
    own, renamed = (each["function"] for each in got("out/tools_schema.json"))
    assert (list(own["parameters"]["properties"]), own["parameters"]["additionalProperties"]) == (
        ["expression"],
        False,
    )
    assert (renamed["name"], renamed["parameters"]["required"]) == ("see", ["path"])


@pytest.mark.usefixtures("project")
def test_memories_go_with_the_users_turn_share_the_budget_and_are_not_saved_again():
    (
        put("memory/global/long.md", "Wax melts easily. " * 200),
        put("memory/conversations/key.md", "The key is GX-7."),
    )
    selected = ["mem_conversation_key", "mem_gone"]
    task = {
        "user_input": "Hello",
        "selected_memory_ids": selected,
        "use_global_memory": True,
        "save_memory": "global",
    }
    with chat_server(said("Hi.")) as (url, requests):
        run(task, *on(url), *MEMORY)
        created = got("out/saved_memory.json")["created_at"]
        selection, trace = got("out/selected_memory.json"), got("out/trace.json")
        run(task, *on(url), *MEMORY)
    assert ["GX-7" in each["content"] for each in requests[0]["messages"]] == [False, True]
    assert (selection["status"], selection["truncated"], selection["errors"][0]["memory_id"]) == (
        "partial",
        True,
        "mem_gone",
    )
    assert "Wax melts easily" not in str(requests[0]["messages"])
    assert (trace["status"], trace["warnings"]) == (
        "success",
        ["There is no memory mem_gone.", "There was no room for 1 memory, left out whole: mem_global_long."],
    )
    assert got("out/saved_memory.json")["created_at"] == created
    assert got("memory/global/c1.md").endswith("Said: Hello\nAnswered: Hi.\n")
    assert got("memory/global/c1.md").count("Hi.") == 1


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("retrieval", ["keyword", "vector", "hybrid"])
def test_memories_are_retrieved_for_the_question(retrieval):
    put("memory/conversations/key.md", "The shed key hangs behind the smoker.")
    run({"user_input": "Where is the shed key?", "retrieval_type": retrieval, "top_k": 1}, *MOCK, *MEMORY)
    assert [each["memory_id"] for each in got("out/selected_memory.json")["selected_memory_docs"]] == [
        "mem_conversation_key"
    ]


@pytest.mark.usefixtures("project")
def test_a_memory_that_cannot_be_saved_leaves_a_partial_run_that_resume_completes():
    obstacle, task = (
        put("memory/conversations", "a file"),
        {"user_input": "6*7", "save_memory": "conversation"},
    )
    assert run(task, *MOCK, *MEMORY).code == 0
    assert (got("out/trace.json")["status"], got("out/final_answer.md")[-3:]) == ("partial", "42\n")
    obstacle.unlink()
    assert run(task, *MOCK, *MEMORY, "--resume", "--strict").code == 0
    assert "42" in got("memory/conversations/c1.md")
    assert got("out/saved_memory.json")["summary"] == "6*7 [mock] calculator gave: 42"


@pytest.mark.usefixtures("project")
def test_the_memory_part_saves_a_finished_run_and_selects_it_among_others():
    run({"user_input": "6*7"}, *MOCK)
    paths = {"messages_path": "messages.json", "trace_path": "trace.json", "answer_path": "final_answer.md"}
    given = put("out/save.json", {"conversation_id": "sum", "save_type": "conversation", **paths})
    part = ("part", "memory", "--config", "configs/memory.yaml", "--outdir", "m")
    assert command(*part, "--save_type", "conversation", "--save_input_path", given).code == 0
    ids = [got("m/saved_memory.json")["memory_id"], "mem_global_apiary"]
    assert (
        command(*part, "--select_memory_ids", *ids, "--use_global_memory", "false", "--query", "x").code == 0
    )
    first, second = got("m/selected_memory.json")["selected_memory_docs"]
    assert ([first["memory_id"], second["memory_id"]], "42" in first["content"]) == (ids, True)
    put("out/trace.json", {"status": "llm_parse_error"})
    assert command(*part, "--save_type", "conversation", "--save_input_path", given).code == 1


def test_the_llm_part_goes_on_after_a_tools_result_and_runs_nothing():
    run({"user_input": "6*7"}, *MOCK)
    messages = put("so_far.json", got("out/messages.json")[:-1])
    with chat_server(SUM) as (url, requests):
        config = put("model.yaml", {"model": {"base_url": url, "model_name_or_path": "m"}})
        flags = ("--messages", messages, "--tools_schema", "out/tools_schema.json", "--model_config", config)
        assert command("part", "llm", *flags, "--mode", "native", "--outdir", "llm").code == 0
    (request,) = requests
    assert [each["role"] for each in request["messages"]] == ["system", "user", "assistant", "tool"]
    assert "42" in request["messages"][-1]["content"]
    assert got("llm/ai_message.json")["tool_calls"][0]["name"] == "calculator"


@pytest.mark.parametrize(
    ("text", "start"),
    [("Hello, world\nGoodbye, moon", "- Hello, world\n"), ("hive, kilos\nH1, 12", "| hive | kilos |")],
)
def test_lines_with_commas_become_bullets_unless_they_hold_figures(text, start):
    run({"user_input": f"Convert to markdown:\n{text}"}, *MOCK)
    assert got("out/converted.md").startswith(start)


def test_a_tools_file_does_not_take_the_name_of_a_result():
    run({"user_input": 'Convert "a: 1" to JSON and save as messages.json'}, *MOCK)
    assert (got("out/messages(1).json"), roles()[0]) == ({"a": "1"}, "system")


def test_the_skill_part_runs_a_projects_own_skill():
    put("skills/double.py", "def double(number):\n    return {'twice': 2 * number}")
    command("part", "skill", "--skill", "double", "--input", put("in.json", {"number": 4}), "--outdir", "s")
    assert got("s/double_result.json")["output"] == {"twice": 8}


@pytest.mark.usefixtures("project")
def test_an_empty_list_of_memory_ids_does_not_swallow_the_next_flag():
    flags = ("--config", "configs/memory.yaml", "--select_memory_ids", "--use_global_memory", "true")
    command("part", "memory", *flags, "--outdir", "m")
    (document,) = got("m/selected_memory.json")["selected_memory_docs"]
    assert document["memory_id"] == "mem_global_apiary"
