"""A suite with a new `oxcart ask` process for each task, where `oxcart eval` keeps one warm engine.

python benchmarks/suite.py SUITE --model smollm2-1.7b
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean

from measuring import scratch_folder

from oxcart.evals.suite import load_suite


def ask(prompt, model, workspace, output):
    command = [sys.executable, "-m", "oxcart", "ask", prompt, "--json", "--model", model]
    done = subprocess.run([*command, "--dir", workspace, "--out", output], capture_output=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr.decode())
    return json.loads(done.stdout)


def run(suite, model):
    with scratch_folder() as workspace:
        output = workspace.parent / "output"
        first = ask("Say OK.", model, workspace, output)["usage"]
        print(f"The first process read {first['prompt_tokens']} tokens in {first['engine_seconds']:.0f} s.")
        for task in suite.tasks:
            suite.copy_workspace(workspace)
            shutil.rmtree(output, ignore_errors=True)
            started = time.perf_counter()
            result = ask(task.prompt, model, workspace, output)
            usage, right = result["usage"], task.check.passes(result["answer"], output)
            read = usage["prompt_tokens"] - usage["cached_tokens"]
            print(
                "right" if right else "WRONG",
                task.id,
                f"{read} read",
                repr(result["answer"][:100]),
                flush=True,
            )
            yield {
                "Right": right,
                "Wrong, not flagged": not (right or result["unverified"]) and result["status"] == "success",
                "Right, yet flagged": right and bool(result["unverified"]),
                "Tokens read": read,
                "Tokens written": usage["completion_tokens"],
                "Seconds": time.perf_counter() - started,
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--model", default="smollm2-1.7b")
    args = parser.parse_args()
    rows = list(run(load_suite(args.suite), args.model))
    for measure, first_value in rows[0].items():
        values = [row[measure] for row in rows]
        print(
            f"{measure}:",
            f"{sum(values)} of {len(rows)}" if isinstance(first_value, bool) else f"{mean(values):.1f}",
        )
