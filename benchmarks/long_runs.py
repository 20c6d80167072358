"""What a long run costs under each context strategy, on the scripted engine.

python benchmarks/long_runs.py
"""

import os
import random
import time
from itertools import pairwise
from pathlib import Path
from statistics import mean

from haystack import CASES, haystack
from measuring import scratch_folder

from oxcart import Agent, events
from oxcart.context.strategies import STRATEGIES
from oxcart.testing import ScriptedEngine, call

BUDGET = 6000
TASK = CASES[0].question
PAGES, _ = haystack(CASES[0], 1, random.Random(0))


def search(page: int) -> str:
    """Read a page of search results."""
    return f"Page {page}. {PAGES[(page - 1) % len(PAGES)]}"


def searching(steps):
    pages = iter(range(1, steps + 1))

    def reply(prompt):
        if "Summarise the messages above" in prompt[-600:]:
            return "The pages so far were searched."
        return call("search", page=page) if (page := next(pages, None)) else "Done."

    return ScriptedEngine(reply)


def stream(engine, strategy):
    agent = Agent(engine, tools=[search], context_budget=BUDGET, context_strategy=strategy, max_steps=2000)
    return agent.stream(TASK)


def sixty(strategy):
    engine = searching(60)
    *seen, finished = stream(engine, strategy)
    prompts, usage = engine.prompts, finished.result.usage
    return (
        finished.result.status,
        max(len(each.prompt) + each.max_tokens for each in engine.completions),
        f"{sum(TASK in prompt for prompt in prompts)} of {len(prompts)}",
        f"{mean(later.startswith(earlier) for earlier, later in pairwise(prompts)):.0%}",
        sum(isinstance(event, events.ContextCompacted) for event in seen),
        f"{usage.prompt_tokens - usage.cached_tokens:,}",
    )


def thousand(strategy):
    """Processor time and journal bytes a step, over steps 101 to 300 and 801 to 1,000."""
    engine, marks = searching(1000), []
    for event in stream(engine, strategy):
        if isinstance(event, events.RunStarted):
            journal = Path(os.environ["OXCART_HOME"], "runs", f"{event.run_id}.jsonl")
        elif isinstance(event, events.ToolFinished):
            marks.append((time.process_time(), journal.stat().st_size))
            del engine.completions[:]
    spans = [(marks[first], marks[first + 200]) for first in (99, 799)]
    return (
        *(f"{(end[0] - start[0]) * 5:.1f} ms" for start, end in spans),
        *(f"{(end[1] - start[1]) / 200_000:.1f} KB" for start, end in spans),
    )


if __name__ == "__main__":
    with scratch_folder():
        print("| Strategy | Status | Largest | With the task | Extending | Compactions | Tokens read |")
        for name in STRATEGIES:
            print(f"| `{name}` |", *(f"{cell} |" for cell in sixty(name)), flush=True)
        print("| Strategy | Time early | Time late | Disk early | Disk late |")
        for name in [each for each in STRATEGIES if each != "none"]:
            print(f"| `{name}` |", *(f"{cell} |" for cell in thousand(name)), flush=True)
