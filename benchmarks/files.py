"""Files that invite a misreading, each with a call of a tool and what should come of it.

    python benchmarks/files.py SET

SET has `cases.jsonl` and a folder for each case. `value` is the one cell of the result, `contains` has texts
in the output or the error, and `row` lists texts that stand in that order on one line.
"""

import argparse
import json
import os
import re
from contextlib import closing
from pathlib import Path

from measuring import scratch_folder

from oxcart import ToolCall
from oxcart.runtime.toolkit import Toolkit
from oxcart.settings import Settings


def passes(case, result):
    if "value" in case:
        return not result.error and result.output["rows"] == [[case["value"]]]
    if "row" in case:
        return not result.error and re.search(
            ".*".join(map(re.escape, case["row"])), result.output["content"]
        )
    text = result.error.message if result.error else json.dumps(result.output, ensure_ascii=False)
    return all(each in text for each in case["contains"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_text("utf-8").splitlines()]
    right = 0
    with scratch_folder() as scratch:
        for case in cases:
            home = Path(os.environ["OXCART_HOME"])
            with closing(
                Toolkit(Settings(workspace=folder / case["folder"], output_dir=scratch), home=home)
            ) as toolkit:
                result = toolkit.toolbox.execute(ToolCall(case["tool"], case["args"]))
            if passes(case, result):
                right += 1
            else:
                print(f"{case['folder']}: {case['right']}\n  {result.error or result.output}", flush=True)
    print(f"{right} of {len(cases)}")


if __name__ == "__main__":
    main()
