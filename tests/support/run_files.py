"""Run files, and `oxcart` run in this process, which is quick."""

import json
from pathlib import Path
from types import SimpleNamespace

from typer.testing import CliRunner

from oxcart import OxcartError
from oxcart.cli.main import app
from support.chat import streamed

EXAMPLE = Path(__file__).parents[2] / "examples/run-files"


def command(*args):
    done = CliRunner().invoke(app, list(map(str, args)))
    if not isinstance(done.exception, OxcartError | SystemExit | None):
        raise done.exception
    error = str(done.exception) if isinstance(done.exception, OxcartError) else ""
    return SimpleNamespace(code=done.exit_code, out=done.stdout, err=done.stderr + error)


def put(name, value):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value), encoding="utf-8")
    return path


def got(name):
    text = Path(name).read_text("utf-8")
    if str(name).endswith(".jsonl"):
        return [json.loads(line) for line in text.splitlines()]
    return json.loads(text) if str(name).endswith(".json") else text


def run(given, *flags):
    """The input goes into `input.json`, and the results into `out`."""
    if isinstance(given, dict) and "tasks" not in given:
        given = {"conversation_id": "c1", **given}
    return command("run", "--input", put("input.json", given), "--outdir", "out", *flags)


def on(url):
    return "--base-url", url, "--model", "m"


def calls(name, **args):
    call = {"index": 0, "id": "call_001", "function": {"name": name, "arguments": json.dumps(args)}}
    return streamed({"tool_calls": [call]}, finish="tool_calls")


def roles(folder="out"):
    return [message["role"] for message in got(f"{folder}/messages.json")]
