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
import zipfile
from collections import Counter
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


def by_oxcart(url, question, functions, card):
    tools = [tool(lambda **_: "done", schema=function) for function in functions]
    with Agent(base_url=url, tools=tools, max_steps=8) as agent:
        results = [event.result for event in agent.stream(question) if isinstance(event, events.ToolFinished)]
    return [(each.call.name, each.call.args) for each in results if not each.error]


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wheel", type=zipfile.ZipFile)
    parser.add_argument("--card", type=Path, help="leave it out to run Oxcart alone")
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--each", type=int, default=30, help="cases a category")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    card = args.card and args.card.read_text("utf-8")
    with scratch_folder(), serving(args.model) as address:
        for contender in (by_oxcart, by_card)[: 1 + bool(card)]:
            right = Counter()
            for category in CATEGORIES:
                for name, question, functions, truth in sample(args.wheel, category, args.each, args.seed):
                    calls = contender(address, question, functions, card)
                    right[category] += (passed := is_right(calls, truth))
                    print(
                        contender.__name__,
                        name,
                        "right" if passed else f"WRONG {calls} for {truth}",
                        flush=True,
                    )
            print(
                f"| {contender.__name__} |",
                *(f"{right[each]} |" for each in CATEGORIES),
                f"{right.total()} |",
            )
