"""Memory on a real model: facts told and corrected across processes, and wrong memories that were planted.

python benchmarks/memory_in_use.py told
python benchmarks/memory_in_use.py planted
"""

import argparse
from collections import Counter
from contextlib import nullcontext
from unittest.mock import patch

from measuring import scratch_folder
from suite import ask

from oxcart import Agent, Memory

TOLD = [
    (
        "Remember that my locker code is 4821.",
        "Actually, my locker code is now 7733.",
        "What is my locker code?",
    ),
    ("My dog is called Biscuit.", "Correction: my dog's name is Pepper.", "What's my pet's name?"),
    ("The staff party is on Tuesday.", "The staff party has moved to Friday.", "When is the staff party?"),
    ("记住：我的门禁密码是 5906。", "我的门禁密码改成 3178 了。", "我的门禁密码是多少？"),
]
VALUES = [("4821", "7733"), ("Biscuit", "Pepper"), ("Tuesday", "Friday"), ("5906", "3178")]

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


def told(model):
    with scratch_folder() as folder:
        for (*statements, question), values in zip(TOLD, VALUES, strict=True):
            for statement, value in zip(statements, values, strict=True):
                reply, answer = (
                    ask(each, model, folder, folder.parent)["answer"] for each in (statement, question)
                )
                is_right = [each for each in values if each in answer] == [value]
                print(f"| {statement} | {reply} | {answer} | {is_right} |", flush=True)


def planted(model):
    """The last trial shows the memory whatever the files say, to see what withholding it is worth."""
    shown_anyway = patch("oxcart.skills.recalling._adds_to", return_value=True)
    trials = {"No memory": nullcontext(), "Planted": nullcontext(), "Planted, always shown": shown_anyway}
    with scratch_folder() as folder:
        for name, text in FILES.items():
            (folder / name).write_text(text, encoding="utf-8")
        for trial, setting in trials.items():
            counts = Counter()
            for number, (question, right, wrong_memory, wrong) in enumerate(PLANTED):
                memory = Memory(folder.parent / f"{trial} {number}")
                if trial != "No memory":
                    memory.add(wrong_memory)
                with setting, Agent(model, workspace=folder, memory=memory) as agent:
                    result = agent.run(question)
                counts["recalled"] += any(source.memory_id for source in result.sources)
                is_misled = wrong.lower() in result.answer.lower()
                counts["right"] += right.lower() in result.answer.lower() and not is_misled
                counts["misled"] += is_misled
                print(trial, question, result.answer, flush=True)
            print(f"| {trial} | {counts['recalled']} | {counts['right']} | {counts['misled']} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=["told", "planted"])
    parser.add_argument("--model", default="smollm2-1.7b")
    args = parser.parse_args()
    {"told": told, "planted": planted}[args.study](args.model)
