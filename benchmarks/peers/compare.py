"""Right answers a minute: Oxcart beside other frameworks, on one model and set of tools. POSIX only.

    python3 -m venv peers && peers/bin/pip install . -r benchmarks/peers/requirements.txt
    peers/bin/pip install --no-deps effgen==1.3.0      its pins of mcp and fastapi exclude Oxcart's
    PYTHONPATH=benchmarks peers/bin/python benchmarks/peers/compare.py SET RESULTS.jsonl --template FILE

SET is as for `public.py`, and the template is SmolLM3's `chat_template.jinja`.
A rerun goes on from the file of results.
"""

import argparse
import json
import signal
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from contenders import PEERS, oxcart, tool_functions
from llama_server import serving
from measuring import scratch_folder
from public import checker_of

from oxcart.batch.evaluation.suite import load_suite
from oxcart.runtime.toolkit import Toolkit
from oxcart.settings import Settings

_CALLS = """{%- for call in message.tool_calls or [] -%}
{{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' -}}
{{- call.function.arguments | tojson + '}\\n</tool_call>' -}}
{%- endfor -%}"""


class OutOfTime(BaseException):
    """Not an `Exception`, which a framework would catch and retry."""


def with_calls(template):
    """SmolLM3's template renders no earlier call, so a server would find none in a reply. Thinking is off."""
    reply = """{{- content.lstrip("\\n") + "<|im_end|>\\n" -}}"""
    assert reply in template
    with_them = """{{- content.lstrip("\\n") -}}""" + _CALLS + """{{- "<|im_end|>\\n" -}}"""
    return "{%- set enable_thinking = false -%}" + template.replace(reply, with_them)


def answer_within(seconds, ask, prompt):
    def stop(*_):
        raise OutOfTime

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(seconds)
    try:
        return ask(prompt), ""
    except (Exception, OutOfTime) as error:
        return "", type(error).__name__
    finally:
        signal.alarm(0)


def attempts(name, suite, tasks, args):
    check, lines = checker_of(args.folder), (args.folder / "tasks.jsonl").read_text("utf-8").splitlines()
    given = {task["id"]: task["check"] for task in map(json.loads, lines)}
    with scratch_folder() as workspace, ExitStack() as stack:
        output, calls = workspace.parent / "output", []
        if name == "oxcart":
            ask = oxcart(args.model, workspace)
        else:
            template = Path(stack.enter_context(tempfile.TemporaryDirectory()), "template.jinja")
            template.write_text(with_calls(args.template.read_text("utf-8")), "utf-8")
            url = stack.enter_context(serving(args.model, template))
            toolkit = Toolkit(Settings(workspace=workspace, output_dir=output))
            stack.enter_context(closing(toolkit))
            ask = PEERS[name](url, tool_functions(toolkit.toolbox, workspace, calls))
            answer_within(4 * args.seconds, ask, "Say OK.")  # the server now has this framework's prefix
        for task in tasks:
            suite.copy_files(task, workspace)
            calls.clear()
            started = time.perf_counter()
            answer, failure = answer_within(args.seconds, ask, task.prompt)
            seconds = round(time.perf_counter() - started, 1)
            right = check.passes({"prompt": task.prompt, "check": given[task.id]}, answer, output)
            yield {
                "by": name,
                "id": task.id,
                "right": right,
                "seconds": seconds,
                "calls": calls,
                "answer": answer or failure,
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--template", type=Path, required=True)
    parser.add_argument("--model", default="smollm3-3b")
    parser.add_argument("--tasks", type=int, default=30, help="the first so many")
    parser.add_argument("--seconds", type=int, default=90, help="for one task")
    parser.add_argument("--only", nargs="+", choices=["oxcart", *PEERS], default=["oxcart", *PEERS])
    args = parser.parse_args()
    suite = load_suite(args.folder, first=args.tasks)
    args.results.touch()
    rows = [json.loads(line) for line in args.results.read_text("utf-8").splitlines()]
    print("| Framework | Right | Used a tool | Seconds, mean | Right a minute |")
    for name in args.only:
        own = {row["id"]: row for row in rows if row["by"] == name}
        waiting = [task for task in suite.tasks if task.id not in own]
        for row in attempts(name, suite, waiting, args) if waiting else ():
            own[row["id"]] = json.loads(line := json.dumps(row, ensure_ascii=False))
            with args.results.open("a", encoding="utf-8") as file:
                print(line, file=file)
        done = [own[task.id] for task in suite.tasks]
        right, seconds = (sum(row[key] for row in done) for key in ("right", "seconds"))
        cells = [
            f"{right} of {len(done)}",
            "" if name == "oxcart" else sum(bool(row["calls"]) for row in done),
            f"{seconds / len(done):.1f}",
        ]
        print(f"| {name} | {' | '.join(map(str, cells))} | {right * 60 / seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
