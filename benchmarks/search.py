"""Time `local_file_search` over generated folders of 1,000 and 10,000 files, a fifth of them Chinese.

The vectors are made for only so many seconds, and the rest are random, since a
search takes as long with any.
"""

import os
import random
import time
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from statistics import median

import numpy as np
from measuring import PeakMemory, scratch_folder, tools_on, verdict

from oxcart.core.system.idle import busy
from oxcart.models.embedding_models import chosen_model
from oxcart.search.corpus import Corpus
from oxcart.search.embeddings import embedder_named
from oxcart.search.indexing import index_path, open_index

WARM_SECONDS = 0.5
CHINESE = "会议 预算 合同 客户 项目 报销 流程 仓库 发货 培训 设备 维修 采购 季度 总结 计划 人员 安排".split()


def write_files(folder, count):
    """Notes of 2 KB whose words follow Zipf's law. Returns the vocabulary, commonest word first."""
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghiklmnoprstu", k=chance.randint(4, 9))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for number in range(count):
        if number % 5:
            paragraphs = [" ".join(chance.choices(words, cum_weights=weights, k=45)) + "." for _ in range(6)]
        else:
            paragraphs = ["".join(chance.choices(CHINESE, k=50)) + "。" for _ in range(6)]
        path = folder / f"part{number % 100}/note{number}.md"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"# Note\n\nTicket tk{number}x\n\n" + "\n\n".join(paragraphs), encoding="utf-8")
    return words


def vectors_a_second(folder, seconds=10):
    embedder = embedder_named(chosen_model())
    size = len(embedder.vectors_of(["start"])[0])
    with closing(open_index(index_path(folder.resolve(), Path(os.environ["OXCART_HOME"])))) as index:
        (corpus := Corpus(index)).refresh()
        started = time.perf_counter()
        done = next(
            each for each in corpus.embed(corpus.numbers, embedder) if time.perf_counter() > started + seconds
        )
        rate, rest = done / (time.perf_counter() - started), corpus.numbers[done:].tolist()
        chance = np.random.default_rng(0)
        made_up = (chance.normal(0, size**-0.5, size).astype(np.float16).tobytes() for _ in rest)
        index.put_vectors(zip(rest, made_up, strict=True), embedder.fingerprint)
    return len(corpus.numbers), rate


def measure(count):
    with scratch_folder() as folder, tools_on(folder) as timed, PeakMemory() as peak:
        words = write_files(folder, count)
        first = searched = 0
        while searched < count:
            output, seconds = timed("local_file_search", query="tk7x")
            first, searched = first + seconds, output["files_searched"]
        assert output["results"][0]["path"] == "part7/note7.md"
        with busy():
            passages, rate = vectors_a_second(folder)
        # The commonest words are the worst case: nearly every passage matches.
        queries = ["tk42x", " ".join(words[100:104]), " ".join(words[:6]), "报销流程和预算安排"]
        warm = [median(timed("local_file_search", query=query)[1] for _ in range(5)) for query in queries]
        (folder / "part1/note1.md").write_text("A quince.")
        output, changed = timed("local_file_search", query="quince")
        assert output["results"][0]["path"] == "part1/note1.md"
    times = " | ".join(f"{each:.2f} s" for each in (first, median(warm), max(warm), changed))
    memory = f"{peak.bytes / 1e6:.0f} MB"
    print(f"| {count:,} | {passages:,} | {times} | {rate:.1f} | {memory} |")
    return max(warm)


if __name__ == "__main__":
    print("| Files | Passages | First | Warm | Commonest words | After an edit | Vectors a second | Memory |")
    measure(1_000)
    print(f"Warm under {WARM_SECONDS} s at 10,000 files: {verdict(measure(10_000) < WARM_SECONDS)}")
