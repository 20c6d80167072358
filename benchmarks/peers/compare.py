"""Right answers a minute: Oxcart beside other frameworks, on one server, model and set of tools. POSIX only.

    python3 -m venv peers && peers/bin/pip install . -r benchmarks/peers/requirements.txt
    PYTHONPATH=benchmarks peers/bin/python benchmarks/peers/compare.py SUITE --template FILE

The template must teach the model to call tools, which SmolLM2's own does not.
"""

import argparse
import os
import random
import shutil
import signal
import time
from pathlib import Path

from contenders import CONTENDERS, tool_functions
from llama_server import serving
from measuring import scratch_folder

from oxcart import Limits
from oxcart.evals.suite import load_suite
from oxcart.wiring.tools import Equipment


class OutOfTime(BaseException):
    """Not an `Exception`, which a framework would catch and retry."""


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


def measure(name, url, suite, tasks, limit):
    with scratch_folder() as workspace:
        output = workspace.parent / "output"
        equipment = Equipment(None, workspace, output, Path(os.environ["OXCART_HOME"]), Limits())
        ask = CONTENDERS[name](url, tool_functions(equipment.toolbox), workspace, output)
        answer_within(2 * limit, ask, "Say OK.")  # the server now has this framework's prefix
        right = seconds = 0
        for task in tasks:
            suite.copy_files(task, workspace)
            shutil.rmtree(output, ignore_errors=True)
            started = time.perf_counter()
            answer, failure = answer_within(limit, ask, task.prompt)
            seconds += (taken := time.perf_counter() - started)
            right += (passed := task.check.passes(answer, output))
            print(
                name,
                task.id,
                "right" if passed else "WRONG",
                f"{taken:.0f}s",
                failure or repr(answer[:80]),
                flush=True,
            )
        equipment.close()
    return f"| {name} | {right} of {len(tasks)} | {seconds / len(tasks):.1f} | {right * 60 / seconds:.2f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--template", type=Path, required=True)
    parser.add_argument("--model", default="smollm3-3b")
    parser.add_argument("--tasks", type=int, default=20, help="how many to draw, with a fixed seed")
    parser.add_argument("--seconds", type=int, default=150, help="for one task")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    args = parser.parse_args()
    loaded = load_suite(args.suite)
    drawn = random.Random(0).sample(loaded.tasks, min(args.tasks, len(loaded.tasks)))
    with serving(args.model, args.template) as address:
        rows = [measure(name, address, loaded, drawn, args.seconds) for name in args.only]
    print("| Framework | Right | Seconds, mean | Right a minute |", *rows, sep="\n")
