"""How often memory's search finds the right documents, beside two baselines.

    pip install jieba rank-bm25
    python benchmarks/retrieval.py FOLDER

The folder has locomo.jsonl and cmrc.jsonl. A line is one collection: `documents`, and `queries` with the
ids of their `relevant` documents.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path
from statistics import mean

import jieba
from rank_bm25 import BM25Okapi

from oxcart import Memory

SETS = {"locomo": 10, "cmrc": 1}


def plain_bm25(documents):
    def words(text):
        return [word for word in jieba.lcut(text.lower()) if word.isalnum()]

    ranker, ids = BM25Okapi([words(each["text"]) for each in documents]), [each["id"] for each in documents]
    return lambda query, top_k: ranker.get_top_n(words(query), ids, top_k)


def found_by(memory, mode, query, top_k):
    return [hit.id for hit in memory.search(query, top_k, mode=mode)]


def recalls(collection, top_k):
    """For each method, the share of each query's documents that it found."""
    with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:
        for document in collection["documents"]:
            memory.add(document["text"], id=document["id"])
        methods = {"jieba + rank-bm25": plain_bm25(collection["documents"])}
        methods |= {mode: partial(found_by, memory, mode) for mode in ("vector", "keyword", "fused")}
        return {
            name: [
                len(set(find(each["query"], top_k)) & set(each["relevant"])) / len(set(each["relevant"]))
                for each in collection["queries"]
            ]
            for name, find in methods.items()
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, top_k in SETS.items():
        lines = (folder / f"{name}.jsonl").read_text("utf-8").splitlines()
        results = [recalls(json.loads(line), top_k) for line in lines]
        for method in results[0]:
            overall = mean(share for result in results for share in result[method])
            by_collection = ", ".join(f"{mean(result[method]):.2f}" for result in results)
            print(f"| {name} recall@{top_k} | {method} | {overall:.3f} | {by_collection} |", flush=True)
