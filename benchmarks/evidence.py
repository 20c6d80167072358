"""How often the evidence holds the answer, by keyword, by meaning and by both. No language model runs.

    python benchmarks/evidence.py SET --only xquad cmrc tatqa
    python benchmarks/evidence.py SET --tasks benchmarks/reworded

SET is as for `public.py`. Each folder is indexed in full first. For a question with no value to look for,
the count is of those that were shown no passage.
"""

import argparse
import json
import os
from collections import defaultdict
from contextlib import closing, nullcontext
from itertools import groupby
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from public import checker_of

from oxcart.context.state import state_after
from oxcart.core.messages import Question
from oxcart.core.text import estimate_tokens
from oxcart.runtime.toolkit import Toolkit
from oxcart.search.corpus import Corpus
from oxcart.settings import Settings

BUDGET = 700
WAYS = {
    "keyword": lambda: patch.dict(os.environ, OXCART_EMBEDDING_MODEL="none"),
    "meaning": lambda: patch.object(Corpus, "by_words", lambda *_: [("", [], 0, 1)]),
    "fused": nullcontext,
}


def outcomes(tasks, folders, check):
    for name, group in groupby(sorted(tasks, key=lambda task: task["folder"]), lambda task: task["folder"]):
        with closing(Toolkit(Settings(workspace=folders / name))) as toolkit:
            toolkit.resources.index.complete()
            for task in group:
                evidence = toolkit.evidence_for(state_after([Question(task["prompt"])]), BUDGET)
                values = task["check"].get("values")
                holds = (
                    all(check.gives(each, evidence.text) for each in values)
                    if values
                    else not evidence.sources
                )
                yield task["category"], holds, estimate_tokens(evidence.text)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tasks", type=Path, help="Another set, to be judged by SET's check.")
    parser.add_argument("--only", nargs="*", default=[], help="Kinds.")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    args = parser.parse_args()
    source = args.tasks or args.folder
    tasks = list(map(json.loads, (source / "tasks.jsonl").read_text("utf-8").splitlines()))[args.first :]
    tasks = [each for each in tasks if each["category"] in args.only or not args.only]
    print("| Way | Kind | Holds the answer | Tokens, mean |")
    for way in args.ways:
        kinds = defaultdict(list)
        with WAYS[way]():
            for kind, *outcome in outcomes(tasks, source / "folders", checker_of(args.folder)):
                kinds[kind].append(outcome)
        for kind, rows in sorted(kinds.items()):
            held, tokens = zip(*rows, strict=True)
            print(f"| {way} | {kind} | {sum(held)} of {len(rows)} | {mean(tokens):.0f} |", flush=True)


if __name__ == "__main__":
    main()
