import os
import shutil

import pytest

from oxcart import Memory, OxcartError
from oxcart.models.embedding_models import DEFAULT_MODEL, find
from support.servers import serving
from support.tiny_encoder import write_tiny_encoder

FACTS = {
    "dog": "My dog is called Biscuit.",
    "wifi": "The office wifi password is HK-2291.",
    "nuts": "I am allergic to peanuts.",
    "钥匙": "备用钥匙放在 27 号储物柜。",
    "会议": "周会改到星期四下午，用 Zoom 开。",
    "call": "Video calls with the bank are on the first Monday.",
}


def filled(folder, **options):
    memory = Memory(folder, **options)
    for name, text in FACTS.items():
        memory.add(text, id=name)
    return memory


@pytest.fixture(scope="module")
def memory(tmp_path_factory, running_embedder):
    return filled(tmp_path_factory.mktemp("memory"), embedding_model=DEFAULT_MODEL)


@pytest.mark.parametrize(
    ("query", "modes", "best"),
    [
        ("passwords", ["keyword", "vector", "fused"], "wifi"),
        ("Which foods must I avoid?", ["vector", "fused"], "nuts"),
        ("what's my pet's name", ["vector", "fused"], "dog"),
        ("备用钥匙在哪里？", ["keyword", "vector", "fused"], "钥匙"),
        ("Zoom", ["keyword", "fused"], "会议"),
        ("Where is the 钥匙?", ["fused"], "钥匙"),
        ("Where do we keep the spare key?", ["vector", "fused"], "钥匙"),
        ("我对什么食物过敏？", ["vector", "fused"], "nuts"),
        ("儲物櫃", ["keyword", "fused"], "钥匙"),
    ],
)
def test_the_best_memory_comes_first(memory, query, modes, best):
    for mode in modes:
        hits = memory.search(query, top_k=3, mode=mode)
        assert (hits[0].id, hits[0].text) == (best, FACTS[best])
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


@pytest.mark.parametrize(
    "query", ["", "?!", '" OR *', "Who wrote Emma?", "What is 14 cubed?", "今天天气怎么样？"]
)
def test_nothing_relevant_means_nothing_recalled(memory, query):
    assert memory.recall(query).memories == []


def test_a_reply_is_found_by_the_question_before_it_and_by_who_gave_it(tmp_path, embedder):
    memory = Memory(tmp_path / "memory")
    for day in range(6):
        memory.add(f"Ida: I have packed {day} boxes of books.")
        memory.add(f"Tom: My holiday snap number {day} is blurred.")
    memory.add("Tom: Where did you go on holiday?")
    memory.add("Ida: Madeira, for ten days.", id="reply")
    assert memory.search("Where did Ida go on holiday?")[0].id == "reply"


def test_a_long_memory_is_found_by_its_end_and_recalled_by_that_part(tmp_path, embedder):
    memory = filled(tmp_path / "memory")
    memory.add("The tide was high again. " * 400 + "The doctor prescribed antibiotics.", id="diary")
    (found,) = memory.recall("What medicine did the physician give?").memories
    assert found.record.id == "diary"
    assert found.text.endswith("antibiotics.")


@pytest.mark.parametrize("mode", ["keyword", "fused"])
def test_a_short_name_outweighs_the_common_words_of_a_question(tmp_path, embedder, mode):
    memory = filled(tmp_path / "memory")
    memory.add("王芳在市医院当护士，已经干了十年。", id="王芳")
    memory.add("李明的职业是教师，他很喜欢这个职业。", id="李明")
    assert memory.search("王芳的职业是什么？", mode=mode)[0].id == "王芳"
    assert memory.recall("王芳的职业是什么？", mode=mode).memories[0].record.id == "王芳"


def test_a_recall_does_not_wait_for_every_vector_and_finds_the_rest_by_keyword(
    tmp_path, embedder, monkeypatch
):
    monkeypatch.setattr("oxcart.memory.memory._SECONDS_FOR_VECTORS", 0)
    memory = filled(tmp_path / "memory")
    for number in range(30):
        memory.add(f"Shelf {number} holds jam.")
    hits = []
    recalled = memory.recall("office wifi password", keep=lambda hit: hits.append(hit) or True)
    assert [each.record.id for each in recalled.memories] == ["wifi"]
    assert [hit.likeness for hit in hits if hit.id == "wifi"] == [None]
    assert memory.search("office wifi password")[0].likeness > 0.4


def test_a_memory_belongs_to_its_workspace(tmp_path):
    memory = Memory(tmp_path / "memory", embedding_model="none")
    for name in ("a", "b", None):
        memory.add("The rent is due.", id=str(name), workspace=name)
    seen = [sorted(hit.id for hit in memory.search("rent", workspace=each)) for each in ("a", "", None)]
    assert seen == [["None", "a"], ["None"], ["None", "a", "b"]]


def test_a_memory_that_does_not_fit_is_left_out_whole_and_the_oldest_first(tmp_path):
    memory = Memory(tmp_path / "memory", embedding_model="none")
    memory.add("Tides. " * 500, id="long")
    for number in range(30):
        memory.add(f"Rule {number:02}: " + "x" * 91, id=f"rule{number}")
    memory.add("The fee is 123456789. " * 20, id="fee", workspace=tmp_path)
    recalled = memory.recall(ids=["fee", "lost"], all_global=True, max_chars=1000)
    assert recalled.unknown_ids == ["lost"]
    assert [each.record.id for each in recalled.memories] == [*(f"rule{n}" for n in range(29, 24, -1)), "fee"]
    assert all(each.text == each.record.text for each in recalled.memories)
    assert set(recalled.left_out) == {"long", *(f"rule{n}" for n in range(25))}


@pytest.mark.parametrize(
    ("fact", "query"),
    [
        ("我的猫叫小白", "猫"),
        ("邻居养了一只小狗", "狗"),
        ("My mother is allergic to Penicillin.", "penic"),
        ("Our contact at Brightway is Dana.", "Bright"),
    ],
)
def test_a_character_or_a_words_start_finds_the_word(tmp_path, fact, query):
    memory = filled(tmp_path / "memory", embedding_model="none")
    memory.add(fact, id="it")
    assert [hit.id for hit in memory.search(query)] == ["it"]
    assert [each.text for each in memory.recall(query).memories] == [fact]


def test_without_a_model_the_search_goes_by_keyword_and_says_so(tmp_path, monkeypatch):
    asked = []
    monkeypatch.delenv("OXCART_EMBEDDING_MODEL")
    monkeypatch.setenv("OXCART_MODELS", str(tmp_path / "models"))
    with serving(lambda handler: asked.append(handler.path) or (503, {}, b"")) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        for memory in (filled(tmp_path / "memory"), Memory(tmp_path / "memory")):
            assert memory.search("wifi")[0].id == "wifi"
            assert "by keyword alone" in memory.notes[0]
        assert len(asked) == 1
        memory.reindex()
        assert len(asked) == 2


def test_another_model_makes_the_vectors_afresh_and_a_broken_one_is_named(tmp_path, embedder, monkeypatch):
    assert filled(tmp_path / "memory").search("pet", mode="vector")[0].id == "dog"
    monkeypatch.setenv("OXCART_MODELS", str(tmp_path / "models"))
    other = write_tiny_encoder(tmp_path / "other", " ".join(FACTS.values()))
    with Memory(tmp_path / "memory", embedding_model=other) as memory:
        best = memory.search(FACTS["nuts"], mode="vector")[0]
        assert (best.id, best.score, memory.notes) == ("nuts", pytest.approx(1, abs=0.01), [])
    broken = shutil.copy(find(str(other)), tmp_path / "broken.gguf")
    os.truncate(broken, 2000)
    memory = Memory(tmp_path / "memory", embedding_model=broken)
    assert memory.search("wifi")[0].id == "wifi"
    assert "broken.gguf is truncated or damaged" in memory.notes[0]


def test_a_folder_that_is_no_checkpoint_is_named_with_what_it_lacks(tmp_path):
    (tmp_path / "onnx").mkdir()
    memory = filled(tmp_path / "memory", embedding_model=tmp_path / "onnx")
    assert memory.search("wifi")[0].id == "wifi"
    assert memory.notes[0].endswith("onnx has no config.json.")


def test_an_unknown_mode_is_refused(memory):
    with pytest.raises(OxcartError, match="fused, keyword, vector"):
        memory.search("dog", mode="bm25")
