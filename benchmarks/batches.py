"""Batches through the real command: memory by size, and throughput by concurrency, workers and slots.

    python benchmarks/batches.py memory server slots
    python benchmarks/batches.py workers --temporal localhost:7233

The server is a stand-in that takes a fixed time over each of a task's two replies.
"""

import argparse
import json
import secrets
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measuring import PeakMemory, scratch_folder, verdict

from oxcart.batch.evaluation.suite import load_suite

COMMAND = [sys.executable, "-m", "oxcart"]
LATENCY = 0.5


class SlowModel(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            return self.send_error(404)
        time.sleep(LATENCY)
        last = request["messages"][-1]
        sum_asked = {"expression": last["content"].rpartition("Calculate ")[2]}
        call = {"index": 0, "id": "1", "function": {"name": "calculator", "arguments": json.dumps(sum_asked)}}
        delta = {"content": last["content"]} if last["role"] == "tool" else {"tool_calls": [call]}
        self.send_response(200)
        self.end_headers()
        chunk = {"choices": [{"delta": delta, "finish_reason": "stop"}]}
        return self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *_):
        pass


class RoomyServer(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def slow_server():
    with RoomyServer(("127.0.0.1", 0), SlowModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield ["--base-url", f"http://127.0.0.1:{server.server_port}/v1", "--model", "slow"]
        server.shutdown()


def sums(count):
    return ({"user_input": f"Calculate {number} * 7 + 5"} for number in range(count))


def batch(folder, tasks, *flags):
    """The batch's summary, and its rate in tasks a second. Its name is new, or Temporal would know it."""
    name = secrets.token_hex(4)
    (empty := folder / "empty").mkdir(exist_ok=True)  # or each task would search the earlier batches
    with (folder / f"{name}.jsonl").open("w", encoding="utf-8") as file:
        for number, task in enumerate(tasks):
            print(json.dumps({"conversation_id": f"t{number}", **task}), file=file)
    command = [
        *COMMAND,
        "run",
        "--input",
        file.name,
        "--outdir",
        folder / name,
        "--strict",
        "--dir",
        empty,
        *flags,
    ]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    summary = json.loads((folder / name / "batch_summary.json").read_bytes())
    return summary, summary["total_tasks"] / summary["elapsed_ms"] * 1000


def memory(folder, _):
    peaks = []
    for count in (200, 1_000, 10_000):
        with PeakMemory(children_only=True) as peak:
            _, rate = batch(folder, sums(count), "--llm_mode", "mock")
        peaks.append(peak.bytes)
        print(f"| {count:,} tasks | {peak.bytes / 1e6:.0f} MB | {rate:.0f} a second |", flush=True)
    print("Within a tenth:", verdict(peaks[2] <= 1.1 * peaks[1]))


def server(folder, _):
    with slow_server() as model:
        one, eight = (batch(folder, sums(96), *model, "--concurrency", at_once)[1] for at_once in (1, 8))
    print(f"Concurrency 1: {one:.2f} a second; 8: {eight:.2f}; {eight / one:.2f}x", verdict(eight >= 7 * one))


def workers(folder, args):
    queue, rates = ["--temporal", args.temporal, "--task_queue", secrets.token_hex(4)], []
    with slow_server() as model, ExitStack() as running:
        for _ in range(2):
            command = [*COMMAND, "worker", *queue, *model, "--concurrency", "2"]
            worker = running.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            running.callback(worker.terminate)
            print(worker.stderr.readline().strip())
            rates.append(batch(folder, sums(120), *queue)[1])
    one, two = rates
    print(f"One worker: {one:.2f} a second; two: {two:.2f}; {two / one:.2f}x", verdict(two >= 1.8 * one))


def slots(folder, args):
    suite = load_suite(args.suite)
    suite.copy_files(suite.tasks[0], folder / "data")
    tasks = [{"user_input": task.prompt, "evidence_first": True} for task in suite.tasks[::3]]
    flags = ["--model", args.model, "--dir", folder / "data", "--concurrency"]
    for count in (1, 2, 4):
        batch(folder, tasks, *flags, count)  # saves each prefix, which fits one number of slots
        with PeakMemory(children_only=True) as peak:
            summary, rate = batch(folder, tasks, *flags, count)
        written = sum(task["completion_tokens"] for task in summary["tasks"])
        print(
            f"| {count} | {rate * 60:.1f} a minute | {written} written | {peak.bytes / 1e9:.1f} GB |",
            flush=True,
        )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (memory, server, workers, slots)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--temporal", default="localhost:7233")
    parser.add_argument("--suite", type=Path, default=Path(__file__).parents[1] / "examples/suite")
    parser.add_argument("--model", default="smollm3-3b")
    arguments = parser.parse_args()
    for part in arguments.parts:
        with scratch_folder() as scratch:
            parts[part](scratch, arguments)
