"""Time `local_file_search` over generated folders of 1,000 and 10,000 files, a fifth of them Chinese."""

import random
from itertools import accumulate
from statistics import median

from measuring import scratch_folder, tools_on, verdict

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


def measure(count):
    with scratch_folder() as folder, tools_on(folder) as timed:
        words = write_files(folder, count)
        first = searched = 0
        while searched < count:
            output, seconds = timed("local_file_search", query="tk7x")
            first, searched = first + seconds, output["files_searched"]
        assert output["results"][0]["path"] == "part7/note7.md"
        # The commonest words are the worst case: nearly every passage matches.
        queries = ["tk42x", " ".join(words[100:104]), " ".join(words[:6]), "报销流程和预算安排"]
        warm = [median(timed("local_file_search", query=query)[1] for _ in range(5)) for query in queries]
        (folder / "part1/note1.md").write_text("A quince.")
        output, changed = timed("local_file_search", query="quince")
        assert output["results"][0]["path"] == "part1/note1.md"
    print(f"| {count:,} | {first:.1f} s | {median(warm):.3f} s | {max(warm):.3f} s | {changed:.3f} s |")
    return max(warm)


if __name__ == "__main__":
    print("| Files | First search | Warm, median | Warm, commonest words | After an edit |")
    measure(1_000)
    print(f"Warm under {WARM_SECONDS} s at 10,000 files: {verdict(measure(10_000) < WARM_SECONDS)}")
