"""Input files as people save them, and as they get them wrong."""

import json
from pathlib import Path

import openpyxl
import pytest

from support.chat import chat_server, said
from support.command import error_line, oxcart
from support.run_files import command, got, on, put, run

MOCK = ("--llm_mode", "mock")


def test_all_problems_are_told_at_once_with_file_and_field_before_a_model_is_asked():
    put(
        "tools.yaml",
        "toolsets: {basic: [mine]}\ntools: {mine: {module: nowhere}}\nsettings: {data_root: gone}",
    )
    put("memory.yaml", "memory: {max_memory_chars: lots, index_path: ../index.json}")
    put("model.yaml", "generation: {top_p: 7}")
    first = {"conversation_id": "a", "user_imput": "x", "max_turns": 0, "system_prompt_path": "gone.txt"}
    second = {"conversation_id": "A", "user_input": "x", "toolset": "other", "use_global_memory": "yes"}
    put("in.json", [first, second, 5])
    configs = [part for name in ("tools", "memory", "model") for part in (f"--{name}_config", f"{name}.yaml")]
    with chat_server(said("No.")) as (url, requests):
        done = oxcart("run", "--input", "in.json", "--outdir", "out", *configs, *on(url))
    assert (error_line(done), requests, Path("out").exists()) == (
        "oxcart: The input has 12 problems.",
        [],
        False,
    )
    for expected in [
        "Warning: in.json, task 1: user_imput is not a known key, and is ignored. Did you mean user_input?",
        "in.json, task 1: user_input is missing.",
        "in.json, task 1: max_turns should be greater than or equal to 1, but is 0.",
        "in.json, task 1: system_prompt_path: ",
        'in.json, task 2: use_global_memory should be a boolean, but is "yes".',
        "in.json, task 2: toolset should be one of basic, but is 'other'.",
        "in.json, task 2: conversation_id 'A' is a duplicate of that in task 1.",
        "in.json, task 3: it should be a mapping, but is 5.",
        "tools.yaml: tools.mine: module nowhere was not found.",
        "tools.yaml: settings.data_root should be a folder",
        'memory.yaml: memory.max_memory_chars should be an integer, but is "lots".',
        "memory.yaml: memory.index_path should lie inside root_dir",
        "model.yaml: generation.top_p should be less than or equal to 1, but is 7.",
    ]:
        assert expected in done.stderr


@pytest.mark.parametrize(
    "name", ["..", "../up", "a/b", "a\\b", "/tmp/x", "", "C:x", "x" * 300, "batch_report.md"]
)
def test_an_id_cannot_leave_the_output_folder(name):
    done = run([{"conversation_id": name, "user_input": "1+1"}], *MOCK)
    assert (done.code, "conversation_id should" in done.err, Path("out").exists()) == (1, True, False)


def test_a_link_does_not_lead_a_task_out_of_the_output_folder():
    Path("elsewhere").mkdir(), Path("out").mkdir()
    Path("out/a").symlink_to("../elsewhere")
    run([{"conversation_id": name, "user_input": "1+1"} for name in "ab"], *MOCK)
    assert [each["status"] for each in got("out/batch_summary.json")["tasks"]] == ["error", "success"]
    assert list(Path("elsewhere").iterdir()) == []


@pytest.mark.parametrize("text", ["", "{", "[]", '"text"', "null", '{"tasks": 3}', "\0\1\2"])
def test_a_file_without_a_task_is_refused_by_name(text):
    done = command("run", "--input", put("in.json", text), "--outdir", "out")
    assert (done.code, "in.json" in done.err) == (1, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_files_saved_on_windows_are_read_rightly_and_an_unknown_key_is_a_warning(encoding):
    task = {
        "conversation_id": "会话1",
        "user_input": "帮我计算 12*7+5",
        "system_prompt_path": "p\\提示.txt",
        "colour": 1,
    }
    files = {
        "in.json": json.dumps(task, ensure_ascii=False, indent=2),
        "p/提示.txt": "你是一个本地助手。\n请用中文回答。\n",
        "model.yaml": "# 模型设置\nruntime:\n  default_mode: mock\nmodel:\n  model_name_or_path: ../gone\n",
    }
    for name, text in files.items():
        put(name, "").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    done = command("run", "--input", "in.json", "--outdir", "out", "--model-config", "model.yaml")
    assert (done.code, done.err.count("colour is not a known key")) == (0, 1)
    warnings = " ".join(got("out/trace.json")["warnings"])
    assert ("colour" in warnings, "was read as GB18030" in warnings) == (True, encoding == "gbk")
    said_first = [each["content"] for each in got("out/messages.json")[:2]]
    assert said_first == ["你是一个本地助手。\n请用中文回答。", "帮我计算 12*7+5"]
    assert "帮我计算" in Path("out/messages.json").read_text("utf-8")


def workbook(name):
    book = openpyxl.Workbook()
    book.active.append(["A cover"])
    sheet = book.create_sheet("Tasks")
    for row in [
        ["This week's tasks"],
        [],
        ["conversation_id", "user_input", "max_turns"],
        [7, "Hi, 1+1", 2],
        ["b", "2+2"],
    ]:
        sheet.append(row)
    book.save(name)
    return name


@pytest.mark.parametrize(
    "make",
    [
        lambda: put(
            "t.jsonl",
            '{"conversation_id": 7, "user_input": "Hi, 1+1", "max_turns": 2}\n\n'
            '{"conversation_id": "b", "user_input": "2+2"}',
        ),
        lambda: put("t.csv", 'conversation_id,user_input,max_turns\n7,"Hi, 1+1",2\n,,\nb,2+2,\n'),
        lambda: put("t.csv", "\ufeffConversation ID;User input;max_turns\r\n7;Hi, 1+1;2\r\nb;2+2\r\n"),
        lambda: workbook("t.xlsx"),
    ],
)
def test_a_task_list_may_be_lines_or_a_table(make):
    assert command("run", "--input", make(), "--outdir", "out", *MOCK, "--strict").code == 0
    assert [each["conversation_id"] for each in got("out/batch_summary.json")["tasks"]] == ["7", "b"]
    assert (got("out/7/messages.json")[1]["content"], got("out/7/trace.json")["max_turns"]) == ("Hi, 1+1", 2)


def test_a_line_that_is_only_a_comment_is_named():
    tasks = put("t.jsonl", '// sums\n{"conversation_id": "a", "user_input": "1+1"}')
    done = command("run", "--input", tasks, "--outdir", "out", *MOCK)
    assert (done.code, "line 1 is not valid JSON: it is empty, or all comments" in done.err) == (1, True)


def test_a_table_without_ids_is_numbered_and_a_stray_comma_is_refused():
    flags = ("--outdir", "out", *MOCK)
    assert command("run", "--input", put("t.csv", "user_input\n1+1; or so\n2+2\n"), *flags).code == 0
    assert got("out/row_2/messages.json")[1]["content"] == "1+1; or so"
    done = command("run", "--input", put("t.csv", "user_input\n1+1\nHello, 2+2\n"), *flags)
    assert (done.code, "t.csv, row 3: it has more cells than the header" in done.err) == (1, True)


def test_a_fixture_that_lacks_a_result_is_refused():
    put("ai.json", [{"tool_calls": [{"id": "x", "name": "t", "args": {}}]}]), put("tools.json", {})
    fixtures = {"ai_messages_path": "ai.json", "tool_messages_path": "tools.json"}
    done = run({"user_input": "Go", "execution_mode": "fixture", "fixtures": fixtures})
    assert (done.code, "tools.json: it should map the call id 'x'" in done.err) == (1, True)


def test_wrong_usage_exits_with_2():
    assert run({"user_input": "1+1"}, "--llm_mode", "magic").code == 2
    assert command("part", "tools", "--outdir", "out", "--execute").code == 2


def test_a_whole_number_may_have_a_point_and_a_null_is_left_out():
    run({"user_input": "6*7", "max_turns": 3.0, "toolset": None}, "--llm_mode", "mock")
    assert '"max_turns": 3,' in Path("out/trace.json").read_text("utf-8")
