"""`oxcart serve` under load, on a scripted engine.

python benchmarks/serve.py conversations   # many at once: is any turn lost or mixed?
python benchmarks/serve.py hang-up         # how soon does a client that disconnects free its slot?
python benchmarks/serve.py leaks           # memory, file handles, threads and processes over many turns
"""

import argparse
import gc
import json
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import psutil
from measuring import scratch_folder, verdict

from oxcart.core.cancellation import current_cancellation
from oxcart.settings import Settings
from oxcart.testing import ScriptedEngine, call
from oxcart.web.config import ServerConfig
from oxcart.web.server import Server

TAG = re.compile(r"tag-[a-z]+-[a-z]+")
CALLS = (
    call("table_query", sql="SELECT sum(kilos) FROM catch"),
    call("code_executor", code="print(6 * 7)"),
    call("local_file_search", query="cod"),
)


class Echo(ScriptedEngine):
    """Calls a tool, and then answers with every tag in its prompt, so that a mix-up shows."""

    def __init__(self, seconds_a_reply):
        super().__init__(self._reply_to)
        self._seconds = seconds_a_reply

    def _reply_to(self, prompt):
        self.completions.clear()  # they would look like a leak
        current_cancellation().sleep(3600 if "for ever" in prompt else self._seconds)
        tags = list(dict.fromkeys(TAG.findall(prompt)))
        has_a_result = "<tool_response>" in prompt.rpartition("<|im_start|>user")[2]
        return " ".join(tags) if has_a_result else CALLS[len(tags) % len(CALLS)]


@contextmanager
def client_of_a_server(seconds_a_reply, **options):
    with scratch_folder() as folder:
        (folder / "catch.csv").write_text("fish,kilos\ncod,12\nhake,7\n")
        # Recall would rightly carry tags from one conversation to another.
        model, output = Echo(seconds_a_reply), folder.parent / "out"
        settings = Settings(model, workspace=folder, output_dir=output, memory=True)
        with Server(ServerConfig(settings, {"recall": False}, **options)) as server:
            headers = {"Authorization": f"Bearer {server.token}"}
            with httpx2.Client(base_url=server.url, headers=headers, timeout=600, trust_env=False) as client:
                yield client


def in_letters(number):
    """Digits would be taken for figures that need backing."""
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def converse(client, number, turns):
    """How many turns were answered with this conversation's tags so far, and no others."""
    tags, right = [], 0
    for turn in range(turns):
        tags.append(f"tag-{in_letters(number)}-{in_letters(turn)}")
        asked = client.post("/api/runs", json={"prompt": f"Note {tags[-1]}", "conversation": f"c{number}"})
        stream = client.get(f"/api/runs/{asked.raise_for_status().json()['run_id']}/events").text
        *_, finished, _ = (json.loads(line[6:]) for line in stream.splitlines() if line.startswith("data: "))
        right += finished["result"]["answer"] == " ".join(tags)
    stored = [run["answer"] for run in client.get(f"/api/conversations/c{number}").json()]
    return right if stored == [" ".join(tags[: at + 1]) for at in range(turns)] else 0


def conversations(count=50, turns=4):
    for at_once in (1, 4, 50):
        with client_of_a_server(0.05, concurrency=at_once) as client, ThreadPoolExecutor(count) as users:
            started = time.perf_counter()
            right = sum(users.map(converse, [client] * count, range(count), [turns] * count))
            seconds = time.perf_counter() - started
        asked = count * turns
        print(f"| {at_once} at once | {right} of {asked} | {seconds:.1f} s | {verdict(right == asked)} |")


def hang_up(times=10):
    with client_of_a_server(0, concurrency=1) as client:
        for stream in (True, False):
            body, waits = {"messages": [{"role": "user", "content": "Think for ever"}], "stream": stream}, []
            for _ in range(times):
                try:
                    client.post("/v1/chat/completions", json=body, timeout=1)
                except httpx2.ReadTimeout:
                    gone = time.perf_counter()
                    while client.get("/api/status").json()["running"] and time.perf_counter() < gone + 10:
                        time.sleep(0.005)
                    waits.append(time.perf_counter() - gone)
            is_free = len(waits) == times and max(waits) < 10 and converse(client, int(stream), 1) == 1
            spread = f"{statistics.median(waits):.2f} s | {max(waits):.2f} s"
            print(f"| {'Streaming' if stream else 'Plain'} | {spread} | {verdict(is_free)} |")


def leaks(turns=1000, a_conversation=5):
    own, right = psutil.Process(), 0
    print("| Turns | Right | MB, with children | File handles | Threads | Processes |")
    with client_of_a_server(0) as client:
        for number in range(turns // a_conversation):
            right += converse(client, number, a_conversation)
            if (done := (number + 1) * a_conversation) % (turns // 5) == 0:
                time.sleep(1)  # for the last turn to be saved
                gc.collect()
                family = [own, *own.children(recursive=True)]
                megabytes = sum(each.memory_info().rss for each in family) / 1e6
                handles = own.num_handles() if psutil.WINDOWS else own.num_fds()
                print(
                    "", done, right, round(megabytes), handles, own.num_threads(), len(family), "", sep=" | "
                )
    print(f"Processes left: {len(own.children(recursive=True))}")


if __name__ == "__main__":
    parts = {"conversations": conversations, "hang-up": hang_up, "leaks": leaks}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
