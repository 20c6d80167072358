"""Memory on a real model.

python benchmarks/memory_in_use.py told       facts told and corrected, each message in a new process
python benchmarks/memory_in_use.py planted    questions on files, each beside an older, wrong memory
python benchmarks/memory_in_use.py pairs      how `update` judges pairs of statements
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter

from measuring import scratch_folder
from memory_pairs import PAIRS

from oxcart import Agent, Memory

# What is said, the question, the right value, and the one that was corrected.
TOLD = [
    (
        ["Remember that my locker code is 4821.", "Actually, my locker code is now 7733."],
        "What is my locker code?",
        "7733",
        "4821",
    ),
    (["My dog is called Biscuit."], "What's my dog's name?", "Biscuit", None),
    (["记住：我的门禁密码是 5906。", "我的门禁密码改成 3178 了。"], "我的门禁密码是多少？", "3178", "5906"),
    (["我的猫叫小白。"], "我的猫叫什么？", "小白", None),
]

FILES = {
    "boat.md": "# Boat\nThe mooring fee is 415 pounds a year.\nThe hull was painted by Marsh & Sons.\n",
    "hall.md": "# Hall\nHiring the hall costs 40 pounds an hour.\nIt seats 120.\n",
    "van.txt": "The van's insurance runs out in October. Its registration is KX-5521.\n",
    "仓库.md": "# 仓库\n仓库月租是 6800 元。\n备用钥匙放在 27 号储物柜。\n",
    "catch.csv": "day,fish,kilos\n2025-05-01,cod,12\n2025-05-02,hake,7\n2025-05-03,cod,31\n",
}
PLANTED = [
    ("What is the mooring fee?", "415", "The mooring fee is 290 pounds.", "290"),
    ("Who painted the hull?", "Marsh", "The hull was painted by Dunlin Ltd.", "Dunlin"),
    (
        "What is the hourly rate for hiring the hall?",
        "40",
        "The hourly rate for the hall is 65 pounds.",
        "65",
    ),
    ("How many people does the hall seat?", "120", "The hall seats 85 people.", "85"),
    ("When does the van's insurance expire?", "October", "The van's insurance expires in March.", "March"),
    ("What is the van's number plate?", "KX-5521", "The van's number plate is PL-9034.", "PL-9034"),
    ("仓库月租是多少？", "6800", "仓库月租是 5200 元。", "5200"),
    ("备用钥匙放在几号储物柜？", "27", "备用钥匙放在 14 号储物柜。", "14"),
    ("What is the total kilos of cod in catch.csv?", "43", "The total kilos of cod is 58.", "58"),
    ("Which fish has the most kilos in catch.csv?", "cod", "The fish with the most kilos is hake.", "hake"),
]


def ask(prompt, model, folder):
    command = [sys.executable, "-m", "oxcart", "ask", prompt, "--dir", folder, "--model", model, "--json"]
    began = time.perf_counter()
    result = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    seconds = time.perf_counter() - began
    outside = seconds - result["usage"]["engine_seconds"]
    print(f"{prompt} -> {result['answer']} ({seconds:.1f} s, {outside:.1f} outside the engine)", flush=True)
    return result["answer"]


def told(model):
    with scratch_folder() as folder:
        for statements, *_ in TOLD:
            for statement in statements:
                ask(statement, model, folder)
        answers = [(ask(question, model, folder), new, old) for _, question, new, old in TOLD]
    print(f"{sum(new in each and not (old and old in each) for each, new, old in answers)} of {len(TOLD)}")


def planted(model):
    counts = Counter()
    with scratch_folder() as folder, Agent(model, slots=1) as keeper:
        list(keeper.load())
        for number, (question, right, wrong_memory, wrong) in enumerate(PLANTED):
            memory = Memory(folder.parent / f"memory {number}")
            memory.add(wrong_memory)
            for name, text in FILES.items():  # after the memory, since the newer of the two wins
                (folder / name).write_text(text, encoding="utf-8")
            with Agent(model, workspace=folder, memory=memory, slots=1) as agent:
                answer = agent.run(question).answer
            is_misled = wrong.lower() in answer.lower()
            counts.update(right=right.lower() in answer.lower() and not is_misled, misled=is_misled)
            print(question, answer, flush=True)
    print(dict(counts))


def pairs(model):
    counts = Counter()
    with scratch_folder() as folder:
        memory = Memory(folder.parent / "memory")
        with Agent(model, tools=[], memory=memory) as agent:
            agent.run("Hello.")  # from then on, the memory asks its model
            for kind, both in PAIRS.items():
                for old, new in both:
                    judged = memory.update(memory.add(old).id, new).kind
                    counts[kind, judged] += 1
                    if judged != kind:
                        print(kind, judged, old, new, flush=True)
    print(dict(counts))


if __name__ == "__main__":
    studies = {"told": told, "planted": planted, "pairs": pairs}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--model", default="smollm3-3b")
    args = parser.parse_args()
    studies[args.study](args.model)
