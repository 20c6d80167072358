"""Search of a folder by meaning, on the real embedding model."""

import sqlite3
import time
from contextlib import closing

import pytest

from oxcart import Agent, events
from oxcart.answering.messages import NOT_FOUND
from oxcart.testing import ScriptedEngine
from support.bench import Bench
from support.command import oxcart
from support.servers import serving

CLAUSES = """# Office cleaning agreement

## Fees
The monthly charge is 2,850 euros.

## Termination
Either party may terminate this agreement by giving ninety days' written notice.

## Keys
The contractor holds two sets of keys.
"""
REWORDED = "If we want to get rid of the cleaners, how far ahead do we have to tell them?"


@pytest.fixture
def folder(folder):
    (folder / "contract.md").write_text(CLAUSES)
    (folder / "章程.md").write_text("# 會費\n個人會員每年繳納會費 1380 元。\n", encoding="utf-8")
    return folder


@pytest.fixture
def search(folder, tmp_path):
    bench = Bench(tmp_path)
    yield lambda query: bench.result("local_file_search", query=query)
    bench.agent.close()


def shown_for(question, folder, answer="So."):
    with Agent(ScriptedEngine([answer]), workspace=folder) as agent:
        seen = list(agent.stream(question))
    return next(each for each in seen if isinstance(each, events.EvidenceGathered)).evidence, seen


def vector_ids(home):
    with closing(sqlite3.connect(next((home / "indexes").glob("*.sqlite")), timeout=30)) as index:
        return [each for (each,) in index.execute("SELECT id FROM vectors")]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (REWORDED, "ninety days"),
        ("停船一年要多少钱？", "415 pounds"),
        ("Which locker has the spare key?", "27 号"),
        ("一共捕了多少公斤鱼？", "kilos"),
    ],
)
def test_other_words_and_the_other_language_find_it(folder, embedder, question, answer):
    evidence, seen = shown_for(question, folder)
    assert answer in evidence.text
    assert "Indexing by meaning" in {each.label for each in seen if isinstance(each, events.Progress)}


def test_a_long_named_file_is_searched_by_meaning_and_no_other_is_indexed_for_it(folder, embedder, home):
    filler = "".join(f"## Room {n}\n{'Dust the shelves and mop the floor. ' * 8}\n" for n in range(12))
    (folder / "contract.md").write_text(filler + CLAUSES)
    evidence, _ = shown_for("In contract.md, how far ahead must we say that we want to cancel?", folder)
    assert "ninety days" in evidence.text
    assert b"mooring" not in next((home / "indexes").glob("*.sqlite")).read_bytes()


def test_a_few_tables_are_all_shown_without_waiting_for_vectors(tmp_path, embedder, home):
    (tmp_path / "few").mkdir()
    (tmp_path / "few/catch.csv").write_text("fish,kilos\ncod,12\n")
    evidence, _ = shown_for("一共多重？", tmp_path / "few")
    assert (evidence.tables, vector_ids(home)) == (("catch.csv",), [])


def test_what_is_unrelated_finds_nothing(search, embedder):
    assert search("Who wrote Middlemarch?").output["results"] == []


def test_simplified_finds_traditional_and_the_reverse_without_a_model(search):
    assert "繳納會費 1380" in search("会费").text
    assert "27 号储物柜" in search("儲物櫃").text


def test_where_keywords_serve_nothing_waits_and_the_vectors_follow_when_idle(folder, embedder, home):
    with Agent(ScriptedEngine(["415 pounds."]), workspace=folder) as agent:
        for event in agent.stream("What is the mooring fee?"):
            if isinstance(event, events.ModelReplied):
                assert vector_ids(home) == []
        assert event.result.notes == []
        deadline = time.monotonic() + 120
        while len(vector_ids(home)) < 7 and time.monotonic() < deadline:
            time.sleep(0.1)
    assert len(vector_ids(home)) == 7  # of a table, only the first passage


def test_a_large_folder_is_not_waited_for_and_that_is_told_if_nothing_is_found(folder, embedder, home):
    (folder / "log.md").write_text("".join(f"## Day {n}\nCalm.\n" for n in range(3100)))
    evidence, seen = shown_for("停船一年要多少钱？", folder, NOT_FOUND[1])
    assert (evidence.sources, vector_ids(home)) == ((), [])
    assert any("oxcart index" in note for note in seen[-1].result.notes)


def test_an_edit_keeps_the_vectors_of_what_stays_and_a_deleted_file_is_not_found(
    folder, search, embedder, monkeypatch
):
    read, vectors_of = [], embedder.vectors_of
    assert "ninety days" in search(REWORDED).text
    monkeypatch.setattr(embedder, "vectors_of", lambda texts: read.extend(texts) or vectors_of(texts))
    (folder / "contract.md").write_text(CLAUSES.replace("2,850 euros.", "3,000\neuros."))
    assert "ninety days" in search(REWORDED).text
    assert ["3,000" in text for text in read] == [True, False]
    (folder / "contract.md").unlink()
    assert "ninety days" not in search(REWORDED).text


def test_without_the_model_keywords_serve_and_the_cause_is_told(search, tmp_path, monkeypatch):
    monkeypatch.delenv("OXCART_EMBEDDING_MODEL")
    monkeypatch.setenv("OXCART_MODELS", str(tmp_path / "models"))
    with serving(lambda _: (503, {}, b"")) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        assert search("mooring fee").notes == ()
        assert "by keyword alone" in search(REWORDED).notes[0]


def test_the_command_indexes_once(folder, embedder, home):
    assert oxcart("index", "--dir", folder).stdout == "Indexed 5 files.\n"
    first = vector_ids(home)
    assert oxcart("index", "--dir", folder).returncode == 0
    assert (len(first), vector_ids(home)) == (7, first)
