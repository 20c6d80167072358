"""Check Qwen3.5's path without its weights.

    python benchmarks/qwen35.py --template Qwen3.5-4B.jinja --model tiny.gguf

The template is the model's published chat template. The model is any GGUF file of its architecture.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import jinja2

from oxcart import Agent, tool
from oxcart.testing import ScriptedEngine, call

EMPTY_THOUGHT = "<think>\n\n</think>\n\n"


@tool
def tag(labels: list[str], note: str, count: int = 1) -> str:
    """Tag the thing, 贴标签."""
    return f"{count} tagged"


def compare_with(template_path):
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)
    environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)  # as transformers has
    template = environment.from_string(template_path.read_text("utf-8"))
    calls = [{"labels": ["屋顶"], "note": "two\nlines", "count": 2}, {"labels": [], "note": "x"}]
    written = "".join(call("tag", **args) for args in calls).strip().replace("\\u5c4b\\u9876", "屋顶")
    engine = ScriptedEngine([f"Tagging.\n\n{written}", "Done.", "Bye."])
    agent = Agent(engine, tools=[tag], context_strategy="none")
    started = next(iter(list(agent.stream("Tag it.", conversation="c"))))
    agent.run("谢谢", conversation="c")
    messages = [
        {"role": "system", "content": started.instructions},
        {"role": "user", "content": "Tag it."},
        {
            "role": "assistant",
            "content": "Tagging.",
            "tool_calls": [{"name": "tag", "arguments": args} for args in calls],
        },
        {"role": "tool", "content": "2 tagged"},
        {"role": "tool", "content": "1 tagged"},
        {"role": "assistant", "content": "Done."},
        {"role": "user", "content": "谢谢"},
    ]
    options = {"tools": [tag.spec.to_openai()], "add_generation_prompt": True, "enable_thinking": False}
    theirs = [template.render(messages=messages[:length], **options) for length in (2, 5, 7)]
    first, results, next_turn = engine.prompts
    print("First prompt identical:", first == theirs[0])
    print("Prompt after two calls identical:", results == theirs[1])
    # The template drops earlier turns' think blocks, which would break the cache. Oxcart keeps them.
    print(
        "Second user turn identical but for the think blocks that are kept:",
        next_turn.replace(EMPTY_THOUGHT, "", 2) == theirs[2],
    )


def show_cache(model):
    for process, prompts in (("first", ["Hello."]), ("second", ["What is a cart?", "And an ox?"])):
        with Agent(model, tools=[tag], context_size=16384) as agent:
            for turn, prompt in enumerate(prompts, start=1):
                usage = agent.run(prompt, conversation=process).usage
                print(
                    f"{process} engine, turn {turn}: {usage.prompt_tokens} prompt tokens,"
                    f" {usage.prompt_tokens - usage.cached_tokens} read, {usage.completion_tokens} written"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--template", type=Path)
    parser.add_argument("--model", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["OXCART_HOME"]:
        if args.template:
            compare_with(args.template)
        if args.model:
            show_cache(args.model)
