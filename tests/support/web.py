"""A real server on a free port, with a model that does as each question says."""

import json
import re
import threading
import time
from contextlib import contextmanager

import httpx2

from oxcart import tool
from oxcart.core.cancellation import current_cancellation
from oxcart.core.events import TextDelta
from oxcart.settings import Settings
from oxcart.testing import ScriptedEngine
from oxcart.web.config import ServerConfig
from oxcart.web.server import Server


class Director(ScriptedEngine):
    """Gives the replies that were scripted for a question, and otherwise echoes it.

    At a `…` in a reply, it stops writing until `go_on` is set.
    """

    def __init__(self):
        super().__init__(self._reply_to)
        self.scripts = {}
        self.go_on = threading.Event()

    def _reply_to(self, prompt):
        asked = re.findall(r"(?s)<\|im_start\|>user\n(?!<tool_response>)(.*?)<\|im_end\|>", prompt)[-1]
        scripts = [replies for question, replies in self.scripts.items() if question in prompt and replies]
        return scripts[-1].pop(0) if scripts else f"You said: {asked.rpartition('Question: ')[2]}"

    def complete(self, completion):
        events = super().complete(completion)
        while True:
            try:
                event = next(events)
            except StopIteration as end:
                return end.value
            if isinstance(event, TextDelta) and "…" in event.text:
                eventually(lambda: current_cancellation().check() or self.go_on.is_set())
            yield event


class Served:
    def __init__(self, server, engine, sent):
        self.url, self.token, self.engine, self.sent = server.url, server.token, engine, sent
        headers = {"Authorization": f"Bearer {server.token}"}
        self.http = httpx2.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60)

    def get(self, path, /, **params):
        return self.http.get(f"/api{path}", params=params).raise_for_status().json()

    def post(self, path, /, **body):
        response = self.http.post(f"/api{path}", json=body).raise_for_status()
        return response.content and response.json()

    def set(self, **settings):
        return self.http.put("/api/settings", json=self.get("/settings") | settings)

    def start(self, prompt, *replies, **body):
        self.engine.scripts[prompt] = list(replies)
        return self.post("/runs", prompt=prompt, **body)["run_id"]

    def events(self, run_id):
        with self.http.stream("GET", f"/api/runs/{run_id}/events") as stream:
            yield from (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))

    def result(self, run_id):
        *_, last, end = self.events(run_id)
        return last["result"] if last["type"] == "run_finished" else end

    def ended(self, batch):
        eventually(lambda: self.get(f"/batches/{batch['id']}")["batch"]["state"] not in ("queued", "running"))
        return self.get(f"/batches/{batch['id']}")

    def ask(self, prompt, *replies, **body):
        return self.result(self.start(prompt, *replies, **body))


@contextmanager
def serving_folder(folder, preferences=None, concurrency=None, **options):
    engine, sent = Director(), []

    @tool(needs_approval=True)
    def send_letter(to: str) -> str:
        """Post a letter."""
        sent.append(to)
        return "Posted."

    options = {"model": engine, "tools": ["builtin", send_letter], "memory": True} | options
    settings = Settings(workspace=folder, **{"output_dir": folder.parent / "out"} | options)
    with Server(ServerConfig(settings, preferences or {}, concurrency)) as server:
        served = Served(server, engine, sent)
        with served.http:
            yield served


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value
