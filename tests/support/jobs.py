"""A job on a model that answers its small questions by a function."""

import openpyxl

from oxcart import Agent, ToolCall
from oxcart.testing import ScriptedEngine


def asked(prompt):
    return prompt.rpartition("<|im_start|>user\n")[2].partition("<|im_end|>")[0]


def job(folder, tool, reply=None, question="Do it.", **args):
    """The run's result, the call's result, and the questions that the model was asked."""
    engine = ScriptedEngine(lambda prompt: reply(asked(prompt)))
    with Agent(engine, workspace=folder, output_dir="out") as agent:
        result = agent.run(question, call=ToolCall(tool, args))
    return result, result.messages[2], list(map(asked, engine.prompts))


def sheet(path, name=None):
    book = openpyxl.load_workbook(path)
    return list((book[name] if name else book.active).values)
