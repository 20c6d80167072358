"""Ideas from the field that Oxcart does not use, each tried against it so that the choice can be checked.

python benchmarks/ideas.py SUITE

Both are tried on the tasks that Oxcart gets wrong, and on as many that it gets right.
"""

import argparse
import random
import shelve
import tempfile
from pathlib import Path
from unittest.mock import patch

from ablation import run

from oxcart import ModelProfile
from oxcart.core.figures import figures_in
from oxcart.engines.prompted import PromptedModel
from oxcart.evals.suite import load_suite
from oxcart.search.terms import terms


def with_likest_example(suite, tasks, options, kept):
    """The example that shares most words with the question is shown again, just before it."""
    history = PromptedModel._history

    def after_example(model, request):
        if not request.messages:  # the prefix is being measured
            return []
        asked = set(terms(request.messages[0].in_full))
        likest = max(
            request.preamble.examples,
            key=lambda each: len(asked & set(terms(f"{each.evidence} {each.question}"))),
        )
        turns = model._dialect._worked(likest, request.preamble.tools)
        return [*model._encode(model._template.frame(turns)), *history(model, request)]

    with patch.object(PromptedModel, "_history", after_example):
        return [outcome for outcome, _ in run(suite, tasks, options, kept).values()]


def by_agreement(suite, tasks, options, baseline):
    """Two more answers are sampled, and replace the first if they agree."""
    sampled = {"model": ModelProfile(options["model"], temperature=0.7)}
    second, third = (run(suite, tasks, sampled, {}) for _ in range(2))
    outcomes = []
    for task in tasks:
        (first, _), (one, _), (other, _) = baseline[task.id], second[task.id], third[task.id]
        outcomes.append(one if set(figures_in(one.answer)) == set(figures_in(other.answer)) else first)
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--replies", type=Path, help="as in ablation.py")
    args = parser.parse_args()
    loaded, common = load_suite(args.suite), {"model": args.model}
    with (
        tempfile.TemporaryDirectory() as scratch,
        shelve.open(args.replies or Path(scratch, "kept")) as replies,
    ):
        plain = run(loaded, loaded.tasks, common, replies)
        wrong, right = (
            [task for task in loaded.tasks if plain[task.id][0].right == it] for it in (False, True)
        )
        drawn = wrong + random.Random(0).sample(right, len(wrong))
        print(f"| Oxcart | {len(wrong)} of {len(drawn)} |")
        likest = with_likest_example(loaded, drawn, common, replies)
        print(f"| The likest example | {sum(each.right for each in likest)} of {len(drawn)} |", flush=True)
        agreed = by_agreement(loaded, drawn, common, plain)
        print(f"| Agreement | {sum(each.right for each in agreed)} of {len(drawn)} |")
