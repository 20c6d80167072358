"""A sample of the Berkeley Function Calling Leaderboard: Oxcart beside the model's own chat template.

    pip download --no-deps bfcl-eval
    python benchmarks/bfcl.py bfcl_eval-*.whl RESULTS.jsonl --template chat_template.jinja

The data is the Gorilla project's (Apache-2.0) and is read from its wheel. The template is that of
HuggingFaceTB/SmolLM3-3B, used as its card shows. The matching follows BFCL's rules, but is not its own
checker. A rerun goes on from the file.
"""

import argparse
import json
import random
import re
import time
import zipfile
from collections import Counter
from contextlib import closing, suppress
from itertools import permutations
from pathlib import Path

import httpx2
from llama_server import serving
from measuring import scratch_folder

from oxcart import Agent, events, tool

CATEGORIES = ("simple_python", "multiple", "parallel", "irrelevance")
MOST_TOKENS = {True: 400, False: 150}
"""By whether a tool fits. Prose is slow."""


def sample(wheel, category, count, seed):
    def lines(folder):
        name = f"bfcl_eval/data/{folder}BFCL_v4_{category}.json"
        return list(map(json.loads, wheel.read(name).splitlines())) if name in wheel.namelist() else []

    truths = {line["id"]: line["ground_truth"] for line in lines("possible_answer/")}
    for case in random.Random(seed).sample(lines(""), count):
        yield case["id"], case["question"][0][-1]["content"], case["function"], truths.get(case["id"], [])


def value_fits(value, allowed):
    if isinstance(value, dict) and isinstance(allowed, dict):
        return arguments_fit(value, allowed)
    if isinstance(value, list) and isinstance(allowed, list):
        return len(value) == len(allowed) and all(map(value_fits, value, allowed))
    if isinstance(value, str) and isinstance(allowed, str):
        return len({re.sub(r"[ ,./\-_*^]", "", each).lower() for each in (value, allowed)}) == 1
    return value == allowed


def arguments_fit(args, allowed):
    """`allowed` has a list of values for each parameter. An empty string among them makes it optional."""
    return args.keys() <= allowed.keys() and all(
        any(value_fits(args[key], each) for each in values) if key in args else "" in values
        for key, values in allowed.items()
    )


def is_right(calls, truth):
    return len(calls) == len(truth) and any(
        all(
            name in wanted and arguments_fit(args, wanted[name])
            for (name, args), wanted in zip(order, truth, strict=True)
        )
        for order in permutations(calls)
    )


def first_calls(agent, question):
    """Those of the first reply that is carried out. BFCL judges one reply, so the run ends there."""
    waiting, received = (), []
    with closing(agent.stream(question)) as run:
        for event in run:
            if isinstance(event, events.ModelReplied):
                waiting, received = {call.id for call in event.reply.calls}, []
                if not (waiting or event.reply.problem):
                    break
            elif isinstance(event, events.ToolFinished) and not event.result.error:
                call, args = event.result.call, event.result.output
                received.append((call.name, {key: args[key] for key in args if key in call.args}))
                waiting.remove(call.id)
                if not waiting:
                    return received
    return []


def agent_with(url, functions, **options):
    """Each tool gives back its arguments, as it received them."""
    return Agent(
        base_url=url, tools=[tool(lambda **args: args, schema=each) for each in functions], **options
    )


def by_oxcart(url, question, functions, *, fits):
    with agent_with(url, functions, max_tokens=MOST_TOKENS[fits]) as agent:
        return first_calls(agent, question)


def by_template(url, question, functions, *, fits):
    schemas = [tool(print, schema=function).spec.to_openai()["function"] for function in functions]
    chat = {
        "messages": [{"role": "user", "content": question}],
        "chat_template_kwargs": {"xml_tools": schemas, "enable_thinking": False},
    }
    with httpx2.Client(base_url=url, timeout=600, trust_env=False) as server:
        prompt = server.post("/apply-template", json=chat).json()["prompt"]
        assert all(each["name"] in prompt for each in schemas), "the template left out the tools"
        body = {"prompt": prompt, "temperature": 0, "n_predict": MOST_TOKENS[fits]}
        reply = server.post("/completion", json=body).json()["content"]
    calls = []
    for written in re.findall(r"<tool_call>(.*?)</tool_call>", reply, re.DOTALL):
        with suppress(ValueError, KeyError, TypeError):
            calls += [(call["name"], dict(call["arguments"])) for call in objects_in(written)]
    return calls


def objects_in(text):
    while text := text.strip():
        found, end = json.JSONDecoder().raw_decode(text)
        yield found
        text = text[end:]


def judged(label, calls, truth):
    right = is_right(calls, truth)
    print(label, "right" if right else f"WRONG {calls} for {truth}", flush=True)
    return right


def compare(url, args):
    args.results.touch()
    done = {(row["by"], row["id"]): row for row in map(json.loads, args.results.read_text().splitlines())}
    for name in args.only:
        right, seconds = Counter(), 0
        for category in args.categories:
            for case, question, functions, truth in sample(args.wheel, category, args.each, args.seed):
                if not (row := done.get((name, case))):
                    started = time.perf_counter()
                    passed = judged(case, CONTENDERS[name](url, question, functions, fits=bool(truth)), truth)
                    row = {"by": name, "id": case, "right": passed, "seconds": time.perf_counter() - started}
                    with args.results.open("a") as file:
                        print(json.dumps(row), file=file)
                right[category] += row["right"]
                seconds += row["seconds"]
        counts = " | ".join(str(right[each]) for each in args.categories)
        print(f"| {name} | {counts} | {right.total()} | {seconds:.0f} s |", flush=True)


def among_many(url, args):
    """One agent has the tools of many simple cases, and is asked the questions of some."""
    cases = {case[2][0]["name"]: case for case in sample(args.wheel, CATEGORIES[0], args.many, args.seed)}
    asked = list(cases.values())[:: max(1, args.many // args.each)]
    for without in (None, "shortlist"):
        started = time.perf_counter()
        with agent_with(
            url, [functions[0] for _, _, functions, _ in cases.values()], without=without
        ) as agent:
            right = sum(judged(case, first_calls(agent, text), truth) for case, text, _, truth in asked)
        seconds = time.perf_counter() - started
        print(
            f"| {len(cases)} tools | without {without} | {right} of {len(asked)} | {seconds:.0f} s |",
            flush=True,
        )


CONTENDERS = {"oxcart": by_oxcart, "template": by_template}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wheel", type=zipfile.ZipFile)
    parser.add_argument("results", type=Path)
    parser.add_argument("--template", type=Path, help="if the model's GGUF file has none")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--categories", nargs="+", choices=CATEGORIES, default=CATEGORIES)
    parser.add_argument("--many", type=int, help="instead, measure the shortlist among so many tools")
    parser.add_argument("--model", default="smollm3-3b")
    parser.add_argument("--each", type=int, default=30, help="cases a category")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with scratch_folder(), serving(args.model, args.template) as address:
        (among_many if args.many else compare)(address, args)
