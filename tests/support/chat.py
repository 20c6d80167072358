"""A mock of a chat-completions server."""

import json
from contextlib import contextmanager

from support.servers import serving


def streamed(*deltas, finish="stop", prompt_tokens=100):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    chunks += [{"choices": [{"delta": {}, "finish_reason": finish}]}]
    chunks += [{"choices": [], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 5}}]
    return 200, {}, "".join(f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n" for chunk in chunks).encode()


def said(text, **options):
    return streamed({"content": text}, **options)


def as_json(status, value, headers=None):
    return status, headers or {}, json.dumps(value).encode()


@contextmanager
def chat_server(*responses, owner=None, route="/v1/chat/completions", requests=None):
    """The responses in order, the last one for ever. With an `owner`, the server lists its model."""
    requests = [] if requests is None else requests

    def respond(handler):
        sent = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        if handler.path == "/v1/models" and owner:
            return as_json(200, {"data": [{"id": "listed", "owned_by": owner}]})
        if handler.path != route:
            return 404, {}, b"404 page not found"
        requests.append(json.loads(sent) | {"key": handler.headers["Authorization"]})
        response = responses[min(len(requests), len(responses)) - 1]
        return response() if callable(response) else response

    with serving(respond) as url:
        yield f"{url}/v1", requests
