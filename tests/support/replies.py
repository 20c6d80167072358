"""The five tools that the replies in `data/replies.jsonl` assume, recording their calls."""

from oxcart import tool


def recording_tools(calls):
    def recorder(name):
        return lambda **args: calls.append({"name": name, "args": args}) or "done"

    parameters = {
        "calculator": ({"expression": "str"}, ["expression"]),
        "file_reader": ({"path": "str", "max_chars": "int"}, ["path"]),
        "file_search": ({"query": "str", "top_k": "int"}, ["query"]),
        "run_python": ({"code": "str"}, ["code"]),
        "tag": ({"labels": {"type": "list", "items": "str"}, "urgent": "bool"}, ["labels", "urgent"]),
    }
    return [
        tool(recorder(name), name=name, schema={"properties": properties, "required": required})
        for name, (properties, required) in parameters.items()
    ]


SPECS = [each.spec for each in recording_tools([])]
