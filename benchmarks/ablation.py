"""What each aid is worth: it is switched off, and the tasks that it touches are run again.

    python benchmarks/ablation.py SUITE [SUITE ...]

The engine's replies are kept. An aid touches a task if, without it, the engine is asked something new or the
result changes; so a task that it does not touch costs no time.
"""

import argparse
import hashlib
import random
import shelve
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from oxcart.batch.evaluation.results import summarise
from oxcart.batch.evaluation.running import Variant, scores_of
from oxcart.batch.evaluation.suite import load_suite
from oxcart.core.messages import Usage
from oxcart.core.model import Completed
from oxcart.core.prompting import AIDS
from oxcart.models.engines.embedded import EmbeddedEngine
from oxcart.settings import Settings
from oxcart.tools.loading import load_tools

UNHEARD = "Answer: (the engine was asked something new)"


@contextmanager
def replaying(kept, *, only=False):
    """With `only`, the engine is not run. Yields the list of the requests' keys, which grows."""
    complete, asked = EmbeddedEngine.complete, []

    def from_kept(engine, completion):
        asked.append(key := hashlib.sha256(repr((engine.fingerprint, completion)).encode()).hexdigest())
        if key not in kept and not only:
            kept[key] = yield from complete(engine, completion)
        return kept.get(key) or Completed(UNHEARD, (), False, Usage())

    with patch.object(EmbeddedEngine, "complete", from_kept):
        yield asked


def run(suite, tasks, options, kept, *, only=False):
    """Each task's outcome, with what the engine was asked for it."""
    outcomes = {}
    with replaying(kept, only=only) as asked:
        variant = Variant("", Settings(**options))
        # The last event before a task is that of its start.
        for score in scores_of(suite, tasks, variant, lambda _: asked.clear()) if tasks else ():
            outcomes[score.id] = score, tuple(asked)
            if not only:
                print(options.get("without", ""), score.id, score.right, score.trace, flush=True)
    return outcomes


def touched(suite, options, kept, baseline):
    def seen(outcome, asked):
        return outcome.answer, outcome.unverified, asked

    without = run(suite, suite.tasks, options, kept, only=True)
    return [task for task in suite.tasks if seen(*without[task.id]) != seen(*baseline[task.id])]


def cells(outcomes):
    (summary,) = summarise(outcomes)
    return summary.right, summary.wrong_unflagged, round(summary.mean_tokens_written)


def row(aid, suites, baselines, options, kept, most):
    options = {**options, "without": [aid]}
    found = [
        (at, task) for at, suite in enumerate(suites) for task in touched(suite, options, kept, baselines[at])
    ]
    if not found:
        return f"| {aid} | 0 |"
    drawn = random.Random(0).sample(found, min(most, len(found)))
    on = [baselines[at][task.id][0] for at, task in drawn]
    off = [
        outcome
        for at, suite in enumerate(suites)
        for outcome, _ in run(suite, [task for its, task in drawn if its == at], options, kept).values()
    ]
    changes = " | ".join(f"{a} → {b}" for a, b in zip(cells(on), cells(off), strict=True))
    return f"| {aid} | {len(found)} | {len(drawn)} | {changes} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--model", default="smollm3-3b")
    parser.add_argument("--tools", help="a Python file of tools to use instead of the built-in ones")
    parser.add_argument("--aids", nargs="*", choices=AIDS, default=AIDS)
    parser.add_argument("--most", type=int, default=12, help="of an aid's tasks, drawn with a fixed seed")
    parser.add_argument("--replies", type=Path, help="a file that keeps the replies for the next run")
    args = parser.parse_args()
    loaded = [load_suite(path) for path in args.suites]
    common = {"model": args.model, **({"tools": load_tools(args.tools)} if args.tools else {})}
    with (
        tempfile.TemporaryDirectory() as scratch,
        shelve.open(args.replies or Path(scratch, "kept")) as replies,
    ):
        with_all = [run(suite, suite.tasks, common, replies) for suite in loaded]
        for path, outcomes in zip(args.suites, with_all, strict=True):
            print(f"| {path} | {len(outcomes)} |", cells([outcome for outcome, _ in outcomes.values()]))
        print("| Aid | Touches | Run | Right | Wrong, not flagged | Tokens written |")
        for aid in args.aids:
            print(row(aid, loaded, with_all, common, replies, args.most), flush=True)
