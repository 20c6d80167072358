"""Fuzz the reply reader. Needs `pip install atheris`, on Linux or macOS."""

import json
import re
import time
import zlib

import atheris
from campaign import DATA, expect, one_in, run

with atheris.instrument_imports(
    include=["oxcart.models.dialects", "oxcart.core.literals", "oxcart.core.coercion"]
):
    from oxcart import Reply, ToolCall, read_reply, tool
    from oxcart.models.dialects.families import DIALECTS
    from oxcart.models.dialects.templates import plain
    from oxcart.models.dialects.textual import Docstore, SelfAsk

PARAMETERS = {
    "calculator": {"expression": "str"},
    "file_reader": {"path": "str", "max_chars": "int"},
    "file_search": {"query": "str", "top_k": "int"},
    "run_python": {"code": "str"},
    "tag": {"labels": {"type": "list", "items": "str"}, "urgent": "bool"},
    "scale": {"factor": "float"},
    "now": {},
}
SPECS = [
    tool(lambda **_: None, name=name, schema={"properties": each, "required": list(each)[:1]}).spec
    for name, each in PARAMETERS.items()
]
WRITERS = list(DIALECTS.values())
READERS = [*WRITERS, SelfAsk(), Docstore()]
WORDS = [
    *PARAMETERS,
    *"""expression path max_chars query code labels factor <tool_call> </tool_call> <function= </function>
    <parameter= </parameter> <think> </think> <arg_key> </arg_key> <arg_value> </arg_value> [TOOL_CALLS]
    [ARGS] [CALL_ID] [TOOL_RESULTS] <|assistant|> <|python_tag|> <|im_end|> <|observation|> <tool_response>
    tool_call( ``` ```json ```python “ ” ‘ ’ ｛ ｝ ： ， 。 ''' \\u \\ud83d \\x \\n \\" C:\\ 1e999 -0.0 1.5
    007 null None True NaN "name": "arguments": "parameters": "tool_calls": "function": "content": "role":
    "action": "action_input": functions. Finish[ Search[ Lookup[ 行动： 行动输入： 最终答案： 例如""".split(),
    *["\nAction: ", "\nAction Input: ", "\nFinal Answer: ", "\nObservation: ", "Thought: ", "For example "],
    *['"""', "\nFollow up: ", "\nSo the final answer is: ", "\r\n", "\n\n", "    "],
]
# A tool that does not exist is called, and so refused aloud, only where the text plainly means a call.
MEANS_A_CALL = re.compile(
    r"<tool_call>|<function|<arg_key>|\[TOOL_CALLS\]|<\|python_tag\|>|tool_call[s(]|[Aa]ction|行动|arguments"
    r"|\[\s*[\w.-]+\(|\A\s*[a-z]+_[a-z_]+\s+\{"
)
MARKUP = re.compile(r"[<\[{｛(`:：]")


def check(data):
    text = data.decode(errors="ignore")
    choice = zlib.crc32(data) >> 8
    reply = read_reply(text, SPECS)
    check_reply(reply)
    for call in reply.calls:
        expect(call.name in PARAMETERS or MEANS_A_CALL.search(text), "a call of an unknown tool", call)
        expect(
            "\\" in text or call.name.casefold() in text.casefold(), "a name that is not in the text", call
        )
    expect(MARKUP.search(text) or reply == Reply(text.strip()), "plain words were changed", reply)

    reader = READERS[choice % len(READERS)]
    check_reply(reader.parse(text, SPECS, thinking=one_in(2, data)))
    reader.visible(text)
    check_as_argument(text[:200], WRITERS[choice % len(WRITERS)], choice >> 5)
    if one_in(64, data):
        check_growth(text, choice)


def check_reply(reply):
    expect(not (reply.calls and reply.problem), "both calls and a problem", reply)
    try:
        json.dumps(
            [reply.text, *(call.args for call in reply.calls)], allow_nan=False, ensure_ascii=False
        ).encode()
    except ValueError:
        expect(False, "a value that JSON cannot carry", reply)


def check_as_argument(value, dialect, cut):
    """Any text survives as an argument, or is refused. A call that is cut off never runs as another."""
    calls = (ToolCall("run_python", {"code": value}),)
    written = plain(dialect.write(Reply(calls=calls), SPECS))
    reply = dialect.parse(written, SPECS)
    # XML has no escapes, so there a value that holds the format's own tags is ambiguous.
    if re.search("<arg_key>|<parameter=", written.replace(value, "")) and re.search(r"</?[a-z_]{7}", value):
        return
    expect(reply.calls == calls, f"{dialect.name} misread an argument", written, reply)
    start = written[: cut % len(written)]
    if dialect.name == "guided" and ")" in start:
        return  # it has no quotes, so only the engine can tell that `f(g(1)` was cut off
    reply = dialect.parse(start, SPECS)
    expect(reply.calls in ((), calls), f"{dialect.name} ran half a call", start, reply)


def check_growth(text, choice):
    """A model that loops repeats a stretch. Four times the text must not take sixteen times as long."""
    at = choice % (len(text) + 1)
    unit = text[at : at + 1 + (choice >> 10) % 40] or " "

    def seconds(size):
        started = time.process_time()
        read_reply(text[:at] + unit * (size // len(unit)) + text[at:], SPECS)
        return time.process_time() - started

    if (short := seconds(4_000)) > 0.005 and (long := seconds(16_000)) > 0.1:
        expect(long < 10 * short, "time grows faster than the text", text[:at][-60:], unit, short, long)


if __name__ == "__main__":
    lines = (DATA / "replies.jsonl").read_text("utf-8").splitlines()
    run(check, [json.loads(line)["reply"].encode() for line in lines], WORDS, longest=600)
