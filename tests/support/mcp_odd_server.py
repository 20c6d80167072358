"""A server written by hand, for what the SDK would not let one do. It also starts fifty times sooner.

Its arguments are its quirks. `TOOLS` in its environment replaces its list of tools.
"""

import json
import os
import sys
import time

QUIRKS = sys.argv[1:]
USUAL = [
    {"name": "echo", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}},
    *({"name": name, "inputSchema": {}} for name in ("about", "die", "answer")),
]
TOOLS = json.loads(os.environ.get("TOOLS", "null")) or USUAL


def called(name, args):
    if name == "die":
        print("out of", os.environ.get("API_KEY", "memory"), file=sys.stderr, flush=True)
        os._exit(3)
    if name == "answer":
        return args
    about = {"pid": os.getpid(), "cwd": os.getcwd(), "argv": QUIRKS, "env": dict(os.environ)}  # noqa: PTH109
    return {"result": {"content": [], "structuredContent": about if name == "about" else {name: args}}}


def answer_to(method, params):
    if method == "initialize" and "new-protocol" not in QUIRKS:
        server = {"name": "odd", "version": "1"}
        return {
            "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}
        }
    if method == "server/discover":
        if "new-protocol" not in QUIRKS:
            sys.exit("expected initialize")  # as servers on older SDKs do
        return {"result": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}}
    if method == "tools/list" and "no-tools" not in QUIRKS:
        page = int(params.get("cursor") or 0)
        more = (
            {"nextCursor": str((page + 1) % len(TOOLS))} if page + 1 < len(TOOLS) or "loop" in QUIRKS else {}
        )
        return {"result": {"tools": [TOOLS[page]], **more}}
    if method == "tools/call":
        return called(params["name"], params.get("arguments", {}))
    return {"error": {"code": -32601, "message": "No such method"}}


if "crash" in QUIRKS:
    print(
        "starting\n" * 5000 + f"\x1b[31mError: {os.environ.get('LICENCE')} has expired\x1b[0m",
        file=sys.stderr,
    )
    sys.exit("    at main (index.js:1:1)\n" * 9 + "\nNode.js v22.1.0")
if "mute" in QUIRKS:
    sys.stdin.read()
for line in sys.stdin:
    if "chatter" in QUIRKS:
        print("x" * 300_000, file=sys.stderr)
        print("Listening on stdio")
    request = json.loads(line)
    if "id" in request:
        answer = answer_to(request["method"], request.get("params", {}))
        if "new-protocol" in QUIRKS and "result" in answer:
            answer["result"] |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
if "linger" in QUIRKS:
    time.sleep(60)
