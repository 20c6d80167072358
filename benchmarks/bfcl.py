"""A sample of the Berkeley Function Calling Leaderboard: Oxcart beside the prompt on the model's card.

    pip download --no-deps bfcl-eval
    python benchmarks/bfcl.py bfcl_eval-*.whl --card README.md

The data is the Gorilla project's (Apache-2.0) and is read from its wheel. The card is the README of
HuggingFaceTB/SmolLM2-1.7B-Instruct. The matching follows BFCL's rules, but is not its own checker.
"""

import argparse
import json
import random
import re
import time
import zipfile
from collections import Counter
from contextlib import closing
from itertools import permutations
from pathlib import Path

import httpx2
from llama_server import serving
from measuring import scratch_folder

from oxcart import Agent, events, tool

CATEGORIES = ("simple_python", "multiple", "parallel", "irrelevance")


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
    waiting = ()
    with closing(agent.stream(question)) as run:
        for event in run:
            if isinstance(event, events.ModelReplied):
                calls, waiting = event.reply.calls, {call.id for call in event.reply.calls}
            elif isinstance(event, events.ToolFinished) and not event.result.error:
                waiting.remove(event.result.call.id)
                if not waiting:
                    return [(call.name, call.args) for call in calls]
    return []


def agent_with(url, functions, **options):
    return Agent(base_url=url, tools=[tool(lambda **_: "done", schema=each) for each in functions], **options)


def by_oxcart(url, question, functions, card):
    with agent_with(url, functions) as agent:
        return first_calls(agent, question)


def by_card(url, question, functions, card):
    system = re.search(r'system_prompt = Template\("""(.*?)"""', card, re.DOTALL)[1]
    schemas = [tool(print, schema=function).spec.to_openai() for function in functions]
    messages = [
        {"role": "system", "content": system.replace("{{ tools }}", json.dumps(schemas))},
        {"role": "user", "content": question},
    ]
    body = {"messages": messages, "temperature": 0, "max_tokens": 400}
    reply = httpx2.post(f"{url}/v1/chat/completions", json=body, timeout=600, trust_env=False).json()
    try:
        written = re.search(
            r"<tool_call>(.*?)</tool_call>", reply["choices"][0]["message"]["content"], re.DOTALL
        )
        return [(call["name"], dict(call["arguments"])) for call in json.loads(written[1])]
    except (TypeError, ValueError, KeyError):
        return []


def judged(label, calls, truth):
    right = is_right(calls, truth)
    print(label, "right" if right else f"WRONG {calls} for {truth}", flush=True)
    return right


def compare(url, args):
    card = args.card and args.card.read_text("utf-8")
    for name in args.only:
        right, started = Counter(), time.perf_counter()
        for category in args.categories:
            for case, question, functions, truth in sample(args.wheel, category, args.each, args.seed):
                right[category] += judged(case, CONTENDERS[name](url, question, functions, card), truth)
        counts = " | ".join(str(right[each]) for each in args.categories)
        print(f"| {name} | {counts} | {right.total()} | {time.perf_counter() - started:.0f} s |", flush=True)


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


CONTENDERS = {"oxcart": by_oxcart, "card": by_card}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wheel", type=zipfile.ZipFile)
    parser.add_argument("--card", type=Path)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--categories", nargs="+", choices=CATEGORIES, default=CATEGORIES)
    parser.add_argument("--many", type=int, help="instead, measure the shortlist among so many tools")
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--each", type=int, default=30, help="cases a category")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if "card" in args.only and not (args.card or args.many):
        parser.error("give --card, or --only oxcart")
    with scratch_folder(), serving(args.model) as address:
        (among_many if args.many else compare)(address, args)
