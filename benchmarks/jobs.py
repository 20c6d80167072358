"""Whole jobs.

python benchmarks/jobs.py extraction     cells right on 30 invoices, and tokens read
python benchmarks/jobs.py summary        time at 3 and 30 pages
python benchmarks/jobs.py memory         100 and 1,000 files, on the scripted engine
"""

import argparse
import random
import time
from statistics import mean

import documents
from measuring import PeakMemory, scratch_folder

from oxcart import Agent, ToolCall
from oxcart.testing import ScriptedEngine

FIELDS = ["supplier", "invoice number", "invoice date", "total amount"]


def called(agent, tool, **args):
    result = agent.run("Do it.", call=ToolCall(tool, args), history=())
    return result.messages[2].output, result.usage


def extraction(folder, args):
    truth, right, marked, read = documents.make(folder, args.seed), 0, 0, []
    with Agent(args.model, workspace=folder, output_dir=folder.parent / "out") as agent:
        for name in [*truth][:: args.step]:
            output, usage = called(agent, "extract_fields", files=name, fields=FIELDS)
            read.append(usage.prompt_tokens - usage.cached_tokens)
            for field, wanted in zip(FIELDS, truth[name], strict=True):
                cell = output["rows"][0]["cells"][field]
                if str(cell["value"]).rstrip(".") == str(wanted).rstrip(".") or cell["value"] == wanted:
                    right += 1
                else:
                    marked += bool(cell["mark"])
                    print(name, field, "should be", wanted, cell, flush=True)
    cells, later = len(read) * len(FIELDS), read[1:]  # the first also reads the instructions
    print(f"{right} of {cells} cells right, and {marked} of the others marked.")
    print(f"Tokens read for a file: {mean(later):.0f}, at most {max(later)}.")


def summary(folder, args):
    chance = random.Random(0)
    forms = [
        "The {} team sent {} crates to {} during the period.",
        "At the {} depot, {} orders were checked by the {} office.",
        "{} reported that {} drivers had moved to the {} route.",
    ]

    def sentence():
        first, second = chance.sample(documents.NAMES, 2)
        return chance.choice(forms).format(first, chance.randint(2, 999), second)

    with Agent(args.model, workspace=folder) as agent:
        for pages in (1, 3, 30):  # the first loads the model
            parts = (
                f"## Region {page}\n\n" + " ".join(sentence() for _ in range(28)) for page in range(pages)
            )
            (folder / "report.md").write_text("\n\n".join(parts))
            began = time.perf_counter()
            _, usage = called(agent, "summarise", path="report.md", points=min(3, pages))
            read = usage.prompt_tokens - usage.cached_tokens
            print(
                f"| {pages} | {usage.model_calls} | {read} | {time.perf_counter() - began:.0f} s |",
                flush=True,
            )


def memory(folder, _args):
    def reply(prompt):
        if "Columns: total<" in prompt:
            return "total: number"
        return "total: " + prompt.rpartition("Total ")[2].split()[0]

    for count in (100, 1000):
        (inner := folder / str(count)).mkdir()
        for number in range(count):
            (inner / f"{number}.txt").write_text(f"{documents.TERMS}\n" * 4 + f"Total {number}.50")
        engine = ScriptedEngine(lambda prompt: engine.completions.clear() or reply(prompt))  # noqa: B023
        with Agent(engine, workspace=inner, output_dir=folder.parent / "out") as agent, PeakMemory() as peak:
            began = time.perf_counter()
            output, _ = called(agent, "extract_fields", files=".", fields=["total"])
            right = sum(
                row["cells"]["total"]["value"] == int(row["file"][:-4]) + 0.5 for row in output["rows"]
            )
            print(f"{count}: {right} right, {time.perf_counter() - began:.1f} s, {peak.bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["extraction", "summary", "memory"])
    parser.add_argument("--model", default="smollm3-3b")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--step", type=int, default=1, help="only every so many of the invoices")
    args = parser.parse_args()
    with scratch_folder() as scratch:
        globals()[args.part](scratch, args)
