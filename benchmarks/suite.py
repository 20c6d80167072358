"""Score a model on a suite of tasks, each on a fresh copy of the suite's workspace.

    python benchmarks/suite.py SUITE --model smollm2-1.7b

SUITE holds `tasks.jsonl`, `workspace/`, and a `check.py` with `passes(check, answer, output_folder)`.
Each task is a new `oxcart ask` process unless `--warm` keeps one engine for all of them.
"""

import argparse
import json
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from statistics import mean

from oxcart import Agent


def ask_in_new_process(prompt, model, workspace, output):
    command = [sys.executable, "-m", "oxcart", "ask", prompt, "--json", "--model", model]
    done = subprocess.run([*command, "--dir", workspace, "--out", output], capture_output=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr.decode())
    return json.loads(done.stdout)


def run(suite, tasks, model, warm):
    passes = runpy.run_path(str(suite / "check.py"))["passes"]
    with tempfile.TemporaryDirectory() as scratch:
        workspace, output = Path(scratch, "workspace"), Path(scratch, "output")
        workspace.mkdir()
        with Agent(model, workspace=workspace, output_dir=output) as agent:
            for task in tasks:
                shutil.rmtree(workspace)
                shutil.rmtree(output, ignore_errors=True)
                shutil.copytree(suite / "workspace", workspace, copy_function=shutil.copyfile)
                for folder in [workspace, *workspace.rglob("*/")]:
                    folder.chmod(0o700)
                started = time.perf_counter()
                if warm:
                    result = asdict(agent.run(task["prompt"]))
                else:
                    result = ask_in_new_process(task["prompt"], model, workspace, output)
                seconds = time.perf_counter() - started
                right = passes(task["check"], result["answer"], output)
                print("ok  " if right else "MISS", task["id"], f"{seconds:.0f}s", result["run_id"], end=" ")
                print(repr(result["answer"][:100]), result["unverified"] or "", flush=True)
                yield task | result | result["usage"] | {"right": right, "seconds": seconds}


def report(rows):
    right = Counter(row["category"] for row in rows if row["right"])
    totals = Counter(row["category"] for row in rows)
    print(f"\nRight: {right.total()} of {len(rows)}")
    print(", ".join(f"{category} {right[category]}/{total}" for category, total in totals.items()))
    confident = [row for row in rows if row["status"] == "success" and not row["unverified"]]
    print("Wrong, with nothing flagged:", sum(not row["right"] for row in confident))
    print("Right, yet flagged:", sum(row["right"] and bool(row["unverified"]) for row in rows))
    print(f"Mean tokens read: {mean(row['prompt_tokens'] - row['cached_tokens'] for row in rows):.0f}")
    for measure in ("completion_tokens", "model_calls", "engine_seconds", "seconds"):
        print(f"Mean {measure.replace('_', ' ')}: {mean(row[measure] for row in rows):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--warm", action="store_true")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of task ids")
    args = parser.parse_args()
    lines = (args.suite / "tasks.jsonl").read_text("utf-8").splitlines()
    chosen = [task for task in map(json.loads, lines) if any(part in task["id"] for part in args.only)]
    report(list(run(args.suite, chosen, args.model, args.warm)))
