"""Kills one run at each point in turn, resumes it, and prints what came of it as a line of JSON."""

import json
import os
import re
import signal
from itertools import count
from pathlib import Path

from oxcart import Agent, tool
from oxcart.core.journal.store import Journal
from oxcart.testing import ScriptedEngine, call

HOME = Path(os.environ["OXCART_HOME"])
MARKS = "abcd"


def agent_for(ledger, reached):
    @tool(needs_approval=lambda mark: mark == "c")
    def enter(mark: str) -> str:
        with ledger.open("a") as file:
            file.write(mark)
        reached()
        return f"{audit()}. " + "The clerk sighed. " * 140

    @tool(idempotent=True)
    def audit() -> str:
        return f"Holds <{ledger.read_text()}>"

    def reply(prompt):
        """As a careful model would: after a call of unknown outcome, it looks before it tries again."""
        if "Summarise the messages above" in prompt[-600:]:
            return "Some marks were entered."
        if prompt.rfind("is unknown") > prompt.rfind("Holds <"):
            return call("audit")
        held = ["", *re.findall(r"Holds <([a-d]*)>", prompt)][-1]
        due = [mark for mark in MARKS if mark not in held]
        return "".join(call("enter", mark=mark) for mark in due[: 1 + (due[:1] == ["a"])]) or "All are in."

    return Agent(ScriptedEngine(reply), tools=[enter, audit], approve=lambda _: True, context_budget=1500)


def run_and_die(run_id, ledger, point):
    points, append = count(1), Journal.append

    def reached():
        if next(points) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    Journal.append = lambda journal, record: (append(journal, record), reached())
    agent_for(ledger, reached).run("Enter each mark.", run_id=run_id, conversation=run_id)


def in_a_child(work):
    """The signal that ended it, or 0."""
    if not (child := os.fork()):
        work()
        os._exit(0)
    return -os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def trial(point):
    run_id, ledger = f"run{point}", Path(f"ledger{point}")
    ledger.touch()
    ended_by = in_a_child(lambda: run_and_die(run_id, ledger, point))
    in_a_child(lambda: agent_for(ledger, lambda: None).resume(run_id))
    _, *records = map(json.loads, (HOME / f"runs/{run_id}.jsonl").read_text().splitlines())
    return {
        "id": run_id,
        "signal": ended_by,
        "answer": records[-1]["result"]["answer"],
        "effects": list(ledger.read_text()),
        "records": [record["type"] for record in records],
        "turns": json.loads((HOME / f"conversations/{run_id}.json").read_text())["runs"],
    }


if __name__ == "__main__":
    agent_for(Path(), print)  # its imports, once
    print(json.dumps(trial(0)), flush=True)
    for point in count(1):
        if not (outcome := trial(point))["signal"]:
            break
        print(json.dumps(outcome), flush=True)
