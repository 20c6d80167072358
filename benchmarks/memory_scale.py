"""What adding and searching cost as a memory grows.

python benchmarks/memory_scale.py
"""

import argparse
import random
import time
from statistics import mean, median, quantiles

from measuring import scratch_folder, verdict

from oxcart import Memory

TARGETS = {10_000: 0.1, 100_000: 0.4}
_PEOPLE = "Ida Tom Mei Raj".split()
_THINGS = "rope timber canvas paint bolts lamps gravel tiles flour paper engine ledger".split()
_DEEDS = "ordered mended sold lost counted moved".split()
_CHINESE = "仓库 发票 合同 钥匙 会议 预算 客户 样品".split()


def note(draw):
    """A fifth are Chinese. The few words are each in a large share of the notes, which is the slow case."""
    if draw.random() < 0.2:
        return "{}的{}在第 {} 号柜。".format(*draw.sample(_CHINESE, 2), draw.randrange(10**5))
    return (
        f"{draw.choice(_PEOPLE)} {draw.choice(_DEEDS)} the {draw.choice(_THINGS)} at {draw.randrange(10**5)}."
    )


def timed(work, *args):
    started = time.perf_counter()
    work(*args)
    return time.perf_counter() - started


def opened_and_searched(folder):
    Memory(folder).search("Who mended the rope?")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="*", type=int, default=[1_000, *TARGETS])
    sizes, draw = parser.parse_args().sizes, random.Random(0)
    print("| Memories | add | Embedding | Search, median | 95th percentile | After an add | Opening |")
    with scratch_folder() as folder, Memory(folder) as memory:
        for before, size in zip([0, *sizes], sizes, strict=False):
            adds = [timed(memory.add, note(draw)) for _ in range(size - before)]
            embedding = timed(memory.embed) / len(adds)
            searches = [timed(memory.search, note(draw)) for _ in range(100)]
            after_add = [timed(memory.add, note(draw)) + timed(memory.search, note(draw)) for _ in range(9)]
            slow = quantiles(searches, n=20)[-1]
            cells = [mean(adds), embedding, median(searches), slow, median(after_add)]
            memory.flush()
            opening = timed(opened_and_searched, folder)
            met = verdict(slow < TARGETS[size]) if size in TARGETS else ""
            print(
                f"| {size:,} |",
                *(f"{each * 1000:.1f} ms |" for each in cells),
                f"{opening:.1f} s |",
                met,
                flush=True,
            )
