"""Appending the tokens that the grammar forces, unsampled, against leaving the grammar to llama-server.

    pip install llguidance
    python benchmarks/forcing.py examples/suite --tokenizer tokenizer.json

llama-server cannot skip ahead in a grammar. So here the grammar runs in this process, the server is asked for
one token at a time, and forced tokens are read as a batch with the next request. Replies are made both ways.
"""

import argparse
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import llguidance
import numpy as np

from oxcart.engines.embedded import EmbeddedEngine
from oxcart.evals.running import Setup, run_tasks
from oxcart.evals.suite import load_suite


def likeliest(engine, prompt, allowed):
    """The mask goes as a bias on its smaller side, since the server takes a list."""
    few = allowed.sum() < len(allowed) / 2
    bias = [[int(token), 100 if few else -100] for token in np.flatnonzero(allowed == few)]
    body = {"prompt": prompt, "n_predict": 1, "temperature": 0, "logit_bias": bias, "return_tokens": True}
    return engine.client.post("/completion", body)["tokens"][0]


def with_forcing(engine, completion, tokenizer, totals):
    grammar = llguidance.grammar_from("gbnf", completion.constraint.gbnf)
    matcher, written = llguidance.LLMatcher(tokenizer, grammar, log_level=0), []
    while not matcher.is_stopped() and len(written) < completion.max_tokens:
        tokens = matcher.compute_ff_tokens()
        totals["forced tokens"] += len(tokens)
        if not tokens:
            allowed = np.frombuffer(matcher.compute_logit_bias(), np.uint8) > 0
            allowed[list(completion.banned)] = False
            tokens = [likeliest(engine, [*completion.prompt, *written], allowed)]
        matcher.consume_tokens(tokens)
        written += tokens
    totals["tokens"] += len(written)
    return tokenizer.decode_str([token for token in written if token != tokenizer.eos_token])


def both_ways(tokenizer, totals):
    complete = EmbeddedEngine.complete

    def timed(engine, completion):
        read = yield from complete(engine, replace(completion, max_tokens=0))
        if totals["replies"]:  # the first has the prefix too
            totals["seconds, reading the prompt"] += read.usage.engine_seconds
        started = time.perf_counter()
        completed = yield from complete(engine, completion)
        halfway = time.perf_counter()
        text = with_forcing(engine, completion, tokenizer, totals)
        totals["seconds, sampled"] += halfway - started
        totals["seconds, forced"] += time.perf_counter() - halfway
        totals["replies"] += 1
        totals["the same both ways"] += text == completed.text
        print(repr(completed.text), repr(text), file=sys.stderr, flush=True)
        return completed

    return patch.object(EmbeddedEngine, "complete", timed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--tokenizer", required=True, help="the model's tokenizer.json")
    parser.add_argument("--eos", type=int, default=2, help="the token that ends a reply")
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--every", type=int, default=4, help="take every n-th task")
    args = parser.parse_args()
    suite, counted = load_suite(args.suite), Counter()
    with both_ways(llguidance.LLTokenizer(args.tokenizer, eos_token=args.eos), counted):
        list(run_tasks(suite, suite.tasks[args.every // 2 :: args.every], Setup("", {"model": args.model})))
    for name, total in counted.items():
        print(f"| {name} | {total:.0f} |")
