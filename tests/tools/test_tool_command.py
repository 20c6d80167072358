import json
import os

from support.command import error_line, oxcart


def test_list_and_schema_agree():
    names = [line.split()[0] for line in oxcart("tool", "list").stdout.splitlines()]
    assert [schema["function"]["name"] for schema in json.loads(oxcart("tool", "schema").stdout)] == names
    assert len(names) == 16
    parameters = json.loads(oxcart("tool", "schema", "file_reader").stdout)["function"]["parameters"]
    assert (parameters["required"], parameters["properties"]["max_chars"]["default"]) == (["path"], 2000)


def test_call_prints_a_skill_result_even_under_an_ascii_locale(folder):
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = oxcart(
        "tool", "call", "file_reader", "--args", '{"path": "钥匙.txt"}', "--dir", folder, env=ascii_locale
    )
    result = json.loads(done.stdout)
    assert result.pop("latency_ms") > 0
    output = {
        "content": "备用钥匙放在 27 号储物柜。\n",
        "num_chars": 16,
        "source": "notes/钥匙.txt",
        "truncated": False,
        "notes": [],
    }
    assert result == {
        "skill_name": "file_reader",
        "status": "success",
        "input": {"path": "钥匙.txt"},
        "output": output,
        "error": None,
    }


def test_a_tools_error_is_a_result_and_bad_json_is_a_line():
    result = json.loads(oxcart("tool", "call", "calculator", "--args", '{"expression": "1/0"}').stdout)
    assert (result["status"], result["output"], result["error"]["code"]) == (
        "error",
        None,
        "invalid_expression",
    )
    assert "not valid JSON" in error_line(oxcart("tool", "call", "calculator", "--args", "{1"))


def test_a_module_in_the_users_folder_is_not_imported(folder):
    (folder / "duckdb.py").write_text("raise SystemExit('imported')")
    done = oxcart(
        "tool", "call", "table_query", "--args", '{"sql": "SELECT count(*) FROM catch"}', cwd=folder
    )
    assert json.loads(done.stdout)["output"]["rows"] == [[3]]
