"""What llama.cpp's settings are worth: the same few tasks, end to end, under each.

python benchmarks/engine.py examples/suite
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from llama_server import serving
from measuring import scratch_folder

from oxcart import Agent
from oxcart.batch.evaluation.suite import load_suite
from oxcart.models.catalog import ALIASES, look_up

TRIALS = {
    "default": {},
    "flash-attention": {"flash_attention": True},
    "batch-512": {"batch": 512},
    "cache-q8": {"cache_type": "Q8_0", "flash_attention": True},
    "draft-3": {"draft": (2, 3)},
    "draft-7": {"draft": (3, 7)},
    "weights-q8": {"weights": "Q8_0"},
}


def converted(model, weights):
    """An alias for the model in another quantisation. It is fetched again, and stays among the models."""
    spec = replace(look_up(model), name=f"{model}-{weights.lower()}", convert_to=weights)
    ALIASES[spec.name] = spec
    return spec.name


def trial(model, suite, tasks, weights=None, **changes):
    model = converted(model, weights) if weights else model
    with scratch_folder() as workspace, serving(model, **changes) as url:
        output = workspace.parent / "output"
        suite.copy_files(suite.tasks[0], workspace)
        with Agent(base_url=url, workspace=workspace, output_dir=output) as agent:
            first = agent.run("Say OK.").usage
            started = time.perf_counter()
            results = [agent.run(task.prompt) for task in tasks]
            seconds = time.perf_counter() - started
        right = sum(task.check.passes(each.answer, output) for task, each in zip(tasks, results, strict=True))
    written = sum(each.usage.completion_tokens for each in results)
    return f"{first.engine_seconds:.1f} | {seconds / len(tasks):.2f} | {written} | {right} of {len(tasks)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--model", default="smollm3-3b")
    parser.add_argument("--every", type=int, default=8, help="take every n-th task")
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    args = parser.parse_args()
    loaded = load_suite(args.suite)
    print("| Setting | Prefix, seconds | Seconds a task | Tokens written | Right |")
    for name in args.only:
        row = trial(args.model, loaded, loaded.tasks[args.every // 2 :: args.every], **TRIALS[name])
        print(f"| {name} | {row}", flush=True)
