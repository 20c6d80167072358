"""Time Ctrl-C at each stage of `oxcart ask`, and count the processes that it leaves. POSIX only.

python benchmarks/interrupt.py --model smollm3-3b
"""

import argparse
import signal
import subprocess
import sys
import time

import psutil
from measuring import scratch_folder, verdict

QUESTION = "Write a long story about an ox."


def interrupt(arguments, after_seconds):
    command = [sys.executable, "-m", "oxcart", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        time.sleep(after_seconds)
        children = psutil.Process(process.pid).children(recursive=True)
        started = time.perf_counter()
        process.send_signal(signal.SIGINT)
        code = process.wait()
    return time.perf_counter() - started, code, sum(child.is_running() for child in children)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="smollm3-3b")
    model = parser.parse_args().model
    with scratch_folder() as folder:
        ask = ["ask", QUESTION, "--dir", str(folder), "--model", model]
        endless_sql = '{"sql": "SELECT sum(hash(a.range * b.range)) FROM range(9999999) a, range(9999999) b"}'
        stages = {
            "Loading the model": (ask, 1.5),
            "Reading the prompt": (ask, 14),
            "Running SQL": (["tool", "call", "table_query", "--dir", str(folder), "--args", endless_sql], 3),
            "Running code": (["tool", "call", "code_executor", "--args", '{"code": "while 1: pass"}'], 3),
        }
        for stage, (arguments, delay) in stages.items():
            seconds, code, left = interrupt(arguments, delay)
            met = verdict(seconds < 1 and code == 130 and not left)
            print(f"{stage}: {seconds:.2f} s, exit code {code}, {left} processes left: {met}")
