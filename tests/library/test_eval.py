import json
from pathlib import Path

import pytest
from lxml import html

from oxcart.batch.evaluation.checks import Check
from oxcart.batch.evaluation.suite import load_suite
from oxcart.testing import call
from support.chat import said
from support.command import error_line, oxcart
from support.servers import serving

TASKS = [
    {"id": "fee", "category": "read", "prompt": "The fee in boat.md? <b>Quick</b>", "check": {"number": 415}},
    {
        "id": "save",
        "prompt": "Save catch.csv as c.json",
        "check": {"file": "c.json", "file_contains": ["hake"]},
    },
]


@pytest.fixture
def suite(folder, tmp_path):
    (tmp_path / "suite").mkdir()
    folder.rename(tmp_path / "suite/workspace")
    (tmp_path / "suite/tasks.jsonl").write_text("\r\n".join(map(json.dumps, TASKS)), encoding="utf-8-sig")
    return tmp_path / "suite"


@pytest.fixture
def server():
    """The model "good" does both tasks. Any other only ever answers with a script."""
    asked = []

    def respond(handler):
        if handler.command == "GET":
            return 404, {}, b""
        asked.append(body := json.loads(handler.rfile.read(int(handler.headers["Content-Length"]))))
        if body["model"] != "good":
            return said("<script>alert()</script>")
        saving = call("read_and_convert", path="catch.csv", target_format="json", output_filename="c.json")
        return said(saving if "Save" in body["messages"][-1]["content"].split("Saved")[0] else "415")

    with serving(respond) as url:
        yield url, asked


def test_setups_are_compared_and_every_failure_has_its_trace(suite, server):
    done = oxcart("eval", suite, "--base-url", server[0], "--model", "good", "--model", "bad", "--json")
    good, bad = json.loads(done.stdout)["summaries"]
    assert (good["setup"], good["right"], good["by_category"]) == (
        "good",
        2,
        {"read": [1, 1], "other": [1, 1]},
    )
    assert (bad["right"], bad["wrong_unflagged"], bad["mean_tokens_read"]) == (0, 0, 100)
    page = html.parse("oxcart-output/eval-1/report.html")
    assert page.xpath("//script | //summary/b[text()='Quick']") == []
    assert ["<script>" in each.text_content() for each in page.xpath("//details")] == [True, True]
    assert not (suite / "workspace/c.json").exists()


def test_tasks_with_folders_of_their_own_and_checks_by_value(suite, server):
    (suite / "folders").mkdir()
    (suite / "workspace").rename(suite / "folders/port")
    checks = {
        "right": {"values": [{"number": 415}]},
        "wrong": {"values": [{"text": ["Ida Roos"]}]},
        "absent": {"absent": True},
        "Save": {"file": "*.json", "rows": [[{"text": ["hake"]}]]},
    }
    tasks = (
        {"id": name, "folder": "port", "prompt": TASKS[name == "Save"]["prompt"], "check": check}
        for name, check in checks.items()
    )
    (suite / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    report = json.loads(oxcart("eval", suite, "--base-url", server[0], "--model", "good", "--json").stdout)
    assert [each["right"] for each in report["tasks"]] == [True, False, False, True]
    assert report["summaries"][0]["wrong_unflagged"] == 2


def test_resuming_redoes_only_what_is_unfinished_or_was_edited(suite, server):
    url, asked = server
    command = ["eval", suite, "--base-url", url, "--model", "good", "--out", "out"]
    assert "1 of 1" in oxcart(*command, "--only", "read").stdout
    assert "--resume" in error_line(oxcart(*command))
    with Path("out/results.jsonl").open("a") as results:
        results.write('{"setup": "torn')
    asked.clear()
    assert "2 of 2" in oxcart(*command, "--resume").stdout
    assert "boat.md" not in str(asked)
    (suite / "tasks.jsonl").write_text(json.dumps(TASKS[0] | {"check": {"number": 9}}))
    assert "1 of 2" in oxcart(*command, "--resume").stdout


def test_a_wording_changes_what_the_model_is_told(suite, server):
    url, asked = server
    Path("terse.yaml").write_text("calculator:\n  description: Sums.\n  parameters: {expression: A sum}")
    done = oxcart(
        "eval", suite, "--base-url", url, "--model", "good", "--wording", "default", "--wording", "terse.yaml"
    )
    assert "wording terse.yaml" in done.stdout
    first, last = (each["tools"][0]["function"] for each in (asked[0], asked[-1]))
    assert first["description"] != last["description"] == "Sums."
    assert last["parameters"]["properties"]["expression"]["description"] == "A sum"


def test_a_bad_suite_or_setup_is_refused_before_any_model_is_asked(suite, server):
    url, asked = server
    assert "no aid 'luck'" in error_line(oxcart("eval", suite, "--base-url", url, "--without", "luck"))
    lines = [TASKS[0], TASKS[0], {"id": "x", "prompt": "Hi", "check": {"contains": ["a"], "number": 1}}]
    (suite / "tasks.jsonl").write_text("\n".join(map(json.dumps, lines)))
    message = error_line(oxcart("eval", suite, "--base-url", url))
    assert "line 2: the id fee is used twice; line 3: check" in message
    assert asked == []


@pytest.mark.parametrize(
    ("check", "answer", "passes"),
    [
        ({"number": 1234.5}, "It is 1,234.50 euros.", True),
        ({"number": 1234.5}, "It is 1234.6.", False),
        ({"number": 3}, " ".join(map(str, range(20))), False),
        ({"contains": ["ab-1", "Ox"]}, "AB‑1, an ox", True),
        ({"contains": ["a", "z"]}, "a", False),
        ({"contains_any": ["a", "z"]}, "a", True),
    ],
)
def test_a_check(check, answer, passes, tmp_path):
    assert Check(**check).passes(answer, tmp_path) == passes


def test_the_example_suite_is_valid():
    assert len(load_suite(Path(__file__).parents[2] / "examples/suite").tasks) == 40
