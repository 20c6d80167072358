"""Appending the tokens that the grammar forces, unsampled, against leaving the grammar to llama-server.

    python benchmarks/forcing.py examples/suite

Each reply is written both ways, after its prompt has been read.
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from oxcart.engines.embedded import EmbeddedEngine
from oxcart.evals.running import Setup, run_tasks
from oxcart.evals.suite import load_suite


def both_ways(totals):
    complete = EmbeddedEngine.complete

    def timed(engine, completion):
        read = yield from complete(engine, replace(completion, max_tokens=0, constraint=None))
        with patch.object(EmbeddedEngine, "_can_force", return_value=False):
            sampled = yield from complete(engine, completion)
        forced = yield from complete(engine, completion)
        if totals["replies"]:  # the first has the prefix and the vocabulary to read
            totals["seconds, reading the prompt"] += read.usage.engine_seconds
            totals["seconds, sampled"] += sampled.usage.engine_seconds
            totals["seconds, forced"] += forced.usage.engine_seconds
        totals["replies"] += 1
        totals["the same both ways"] += forced.text == sampled.text
        seconds = sampled.usage.engine_seconds, forced.usage.engine_seconds
        print(*seconds, *{repr(sampled.text): 0, repr(forced.text): 0}, file=sys.stderr, flush=True)
        return forced

    return patch.object(EmbeddedEngine, "complete", timed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--every", type=int, default=1, help="take every n-th task")
    args = parser.parse_args()
    suite, counted = load_suite(args.suite), Counter()
    with both_ways(counted):
        list(run_tasks(suite, suite.tasks[:: args.every], Setup("", {"model": args.model})))
    for name, total in counted.items():
        print(f"| {name} | {total:.0f} |")
