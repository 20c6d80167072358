"""Right answers, and warnings, on a set of questions that each name their folder.

    python benchmarks/public.py SET RESULTS.jsonl --last 150      a rerun goes on from the file

SET has `tasks.jsonl`, `folders/` and a `check.py`, or a neighbour `public/` with one. The agent is that of
`oxcart ask`, with an empty memory for each question. The model stays loaded between questions.
"""

import argparse
import importlib.util
import json
import tempfile
import time
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from statistics import mean, median

from oxcart import Agent, Memory, events
from oxcart.answering.messages import says_not_found
from oxcart.core.journal.transcript import Transcript


def checker_of(folder):
    file = next(each for each in (folder / "check.py", folder.parent / "public/check.py") if each.exists())
    spec = importlib.util.spec_from_file_location("check", file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def agent_for(task, folder, model, scratch):
    workspace = folder / "folders" / task["folder"] if "folder" in task else folder / "workspace"
    memory = Memory(scratch / "memory")
    return Agent(model, workspace=workspace, output_dir=scratch / "out", memory=memory, slots=1)


def attempt(task, folder, model, check):
    with tempfile.TemporaryDirectory() as scratch, agent_for(task, folder, model, Path(scratch)) as agent:
        began = time.perf_counter()
        seen = list(agent.stream(task["prompt"]))
        seconds, result = time.perf_counter() - began, seen[-1].result
        right = check.passes(task if "folder" in task else task["check"], result.answer, Path(scratch, "out"))
    replies = [each.reply.generated for each in seen if isinstance(each, events.ModelReplied)]
    return {
        **{key: task[key] for key in ("id", "category", "prompt", "check")},
        **{key: getattr(result, key) for key in ("status", "answer", "basis", "doubts")},
        "right": right,
        # Where the files do not hold the answer, saying so is the answer and no warning.
        "warned": bool(result.status != "success" or result.unverified or result.doubts)
        or (says_not_found(result) and "absent" not in task["check"]),
        "usage": asdict(result.usage),
        "seconds": round(seconds, 2),
        "likelihoods": [each.likelihood for each in replies if each],
        "trace": Transcript(seen).entries(),
    }


def report(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[row["category"]].append(row)
    print(
        "| Kind | Right | Wrong, no warning | Right, yet warned of | Tokens read / written | Median seconds |"
    )
    for name, group in {**groups, "all": rows}.items():
        read = mean(each["usage"]["prompt_tokens"] - each["usage"]["cached_tokens"] for each in group)
        written = mean(each["usage"]["completion_tokens"] for each in group)
        cells = [
            f"{sum(each['right'] for each in group)} of {len(group)}",
            sum(not (each["right"] or each["warned"]) for each in group),
            sum(each["right"] and each["warned"] for each in group),
            f"{read:.0f} / {written:.0f}",
            f"{median(each['seconds'] for each in group):.0f}",
        ]
        print(f"| {name} | {' | '.join(map(str, cells))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--model", default="smollm3-3b")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--last", type=int)
    parser.add_argument("--only", nargs="*", default=[], help="Ids or kinds.")
    args = parser.parse_args()
    check = checker_of(args.folder)
    tasks = [json.loads(line) for line in (args.folder / "tasks.jsonl").read_text("utf-8").splitlines()]
    tasks = [
        each
        for each in tasks[args.first : args.last]
        if not args.only or {each["id"], each["category"]} & set(args.only)
    ]
    args.results.touch()
    rows = {row["id"]: row for row in map(json.loads, args.results.read_text("utf-8").splitlines())}
    if waiting := [task for task in tasks if task["id"] not in rows]:
        with (
            tempfile.TemporaryDirectory() as scratch,
            agent_for(waiting[0], args.folder, args.model, Path(scratch)) as keeper,
        ):
            list(keeper.load())
            for task in waiting:
                rows[task["id"]] = attempt(task, args.folder, args.model, check)
                with args.results.open("a", encoding="utf-8") as file:
                    print(json.dumps(rows[task["id"]], ensure_ascii=False), file=file)
    report([rows[task["id"]] for task in tasks])


if __name__ == "__main__":
    main()
