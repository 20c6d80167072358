"""Two tools of your own, and a question that needs both, in English and in Chinese.

python examples/cube.py [--model smollm3-3b] [--style react]
"""

import argparse

from oxcart import Agent

QUESTIONS = [
    'What is the cube of the length of the string "wheelbarrow"?',
    '字符串 "wheelbarrow" 的长度的立方是多少？',
]


def string_length(text: str) -> int:
    """Count the characters in a string."""
    return len(text)


def cube(number: int) -> int:
    """Raise a number to the third power."""
    return number**3


def ask(model=None, style=None):
    with Agent(model, tools=[string_length, cube], style=style) as agent:
        return [agent.run(question) for question in QUESTIONS]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--style")
    for question, result in zip(QUESTIONS, ask(**vars(parser.parse_args())), strict=True):
        print(question, result.answer or result.error, sep="\n")
