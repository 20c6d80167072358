"""What each release stored opens whole. Its folder in `data/released` is never edited, nor written again."""

import json
import shutil
from pathlib import Path

import pytest

from oxcart import Agent, Memory, tool
from oxcart.core.journal import codec
from oxcart.core.journal.archive import Archive
from oxcart.testing import ScriptedEngine

RELEASES = sorted((Path(__file__).parents[1] / "data/released").iterdir())


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda folder: folder.name)
def _stored(request, home):
    shutil.copytree(request.param, home)


def holds(now, then):
    """A later release may know more fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_every_field_of_every_journal_is_read(home):
    archive = Archive(home)
    statuses = {run_id: archive.overview(run_id).status for run_id in archive.runs.ids()}
    assert statuses == {"fee": "success", "colour": "success", "paying": "needs_approval", "sea": "success"}
    for run_id in statuses:
        for line, record in zip(archive.runs.lines(run_id)[1:], archive.runs.read(run_id), strict=True):
            assert holds(json.loads(codec.encode(record)) | {"at": ""}, json.loads(line) | {"at": ""})
    assert "Question: What is twice the mooring fee?" in archive.runs.transcript("fee").prompts[-1]


def test_the_conversation_goes_on_from_the_call_that_waits():
    paid = []

    @tool(needs_approval=True)
    def pay(pounds: int) -> None:
        """Pay the harbour."""
        paid.append(pounds)

    engine = ScriptedEngine(["It is paid.", "Blue."])
    agent = Agent(engine, tools=["calculator", pay], memory=Memory(embedding_model="none"))
    assert (agent.resume("paying", approve=True).answer, paid) == ("It is paid.", [830])
    agent.run("What colour is my boat?", conversation="harbour")
    assert all(text in engine.prompts[-1] for text in ("It is 830.", "我的船是蓝色的。", "Too much."))


def test_the_memory_has_its_texts_owners_and_history():
    memory = Memory(embedding_model="none")
    assert [hit.text for hit in memory.search("dinghy")] == ["The dinghy is called Petrel."]
    assert [each.text for each in memory.history("dinghy")] == ["The dinghy is called Tern."]
    (key,) = memory.search("钥匙")
    assert (key.id, key.record.title, key.record.workspace) == ("钥匙", "钥匙", "/srv/boat")
    assert "830" in memory["mem_conversation_harbour"].text
    assert (len(memory.all()), memory.notes) == (3, [])
