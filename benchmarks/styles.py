"""What each style does on a real model.

    python benchmarks/styles.py --model smollm3-3b

The styles that take free tools get the two questions of `examples/cube.py`. The two that search get
one question in each language about `examples/bakery`.
"""

import argparse
import runpy
import secrets
from pathlib import Path

from oxcart import Agent

EXAMPLES = Path(__file__).parents[1] / "examples"
CUBE = runpy.run_path(str(EXAMPLES / "cube.py"))
FREE = ["function_calls", "single_call", "conversational", "react", "structured_chat", "plan_and_execute"]
BAKERY = {"How long does the oven for sourdough need to heat up?": "45", "黄油的单价是多少欧元？": "74"}


def measure(model, style):
    if style in FREE:
        options = {"tools": [CUBE["string_length"], CUBE["cube"]]}
        questions = dict.fromkeys(CUBE["QUESTIONS"], "1331")
    else:
        options, questions = {"workspace": EXAMPLES / "bakery"}, BAKERY
    cells = []
    with Agent(model, style=style, max_steps=6, **options) as agent:
        for question, expected in questions.items():
            result = agent.run(question, conversation=secrets.token_hex(8))
            right = expected in result.answer.replace(",", "") and result.status == "success"
            outcome = "right" if right else f"wrong: {result.answer[:60]!r}, {result.status}"
            cells.append(
                f"{outcome} ({result.usage.model_calls} calls, {result.usage.completion_tokens} tokens)"
            )
    print(f"| `{style}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="smollm3-3b")
    parser.add_argument("styles", nargs="*", default=[*FREE, "self_ask", "docstore"])
    args = parser.parse_args()
    print("| Style | English | Chinese |")
    for style in args.styles:
        measure(args.model, style)
