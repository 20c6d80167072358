import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxcart import Memory, OxcartError


@pytest.fixture
def root(tmp_path):
    return tmp_path / "memory"


@pytest.fixture
def opened(root):
    return lambda **options: Memory(root, embedding_model="none", **options)


def ids(memory, query):
    return [hit.id for hit in memory.search(query)]


def listing(root):
    return json.loads((root / "memory_index.json").read_text("utf-8"))


def test_a_memory_is_a_markdown_file_that_the_list_names_once_it_is_closed(opened, root):
    with opened() as memory:
        memory.add("# Boat\nThe boat is Wren.", id="boat")
        memory.add("钥匙在 27 号柜。", id="钥匙", workspace=root)
    assert (root / "global/boat.md").read_text().endswith("---\n# Boat\nThe boat is Wren.\n")
    assert [(each["memory_type"], each["title"], each["path"]) for each in listing(root).values()] == [
        ("global", "Boat", "global/boat.md"),
        ("conversation", "钥匙在 27 号柜。", "conversations/钥匙.md"),
    ]


@settings(max_examples=25)
@given(
    st.text(min_size=1).filter(str.strip) | st.sampled_from(["---\na: 1\n---\nx\n\n", "a\r\nb\x00"]),
    st.text(min_size=1, max_size=30).filter(lambda text: text.isprintable() and text.strip())
    | st.sampled_from(["../../out", "/etc/x", "C:\\x", "..", "con", "007", "no", "x" * 400]),
)
def test_any_text_under_any_id_comes_back_from_the_files_and_stays_in_the_folder(
    tmp_path_factory, text, name
):
    root = tmp_path_factory.mktemp("around") / "a/b"
    with Memory(root, embedding_model="none") as memory:
        memory.add("An older text.", id=name)
        memory.add(text, id=name)
    shutil.rmtree(root / ".index")
    (root / "memory_index.json").unlink()
    with Memory(root, embedding_model="none") as memory:
        assert [(each.id, each.text) for each in memory.all()] == [(name, text)]
        assert [each.text for each in memory.history(name)] == ["An older text."]
    assert [each for each in root.parent.parent.rglob("*.md") if root not in each.parents] == []


def test_a_folder_of_plain_files_opens_as_it_is(opened, root):
    (root / "global").mkdir(parents=True)
    (root / "conversations").mkdir()
    (root / "global/g1.md").write_bytes("# 课程\r\n智能体要会调用工具。\r\n".encode("gbk"))
    (root / "conversations/c7.md").write_text("---\ntags: [boats]\n---\nWe spoke of the ferry.")
    entry = {"memory_id": "mem_course", "memory_type": "global", "title": "Basics", "summary": "Of agents"}
    entry |= {"path": "global/g1.md", "conversation_id": None, "tag": "mine"}
    entry |= {"created_at": "2025-01-02T03:04:05", "updated_at": "2025-02-02T03:04:05"}
    outside = {"memory_id": "out", "path": "../secret.md"}
    (root.parent / "secret.md").write_text("The ferry's secret.")
    (root / "memory_index.json").write_text(json.dumps({"mem_course": entry, "out": outside}))
    before = {path: path.read_bytes() for path in root.rglob("*.md")}
    for _ in range(2):
        with opened() as memory:
            assert (ids(memory, "调用工具"), ids(memory, "ferry")) == (
                ["mem_course"],
                ["mem_conversation_c7"],
            )
            memory.reindex()
        assert listing(root)["mem_course"] == entry
    assert {path: path.read_bytes() for path in root.rglob("*.md")} == before


def test_what_an_old_list_holds_is_not_lost_when_it_cannot_be_used(opened, root):
    (root / "global").mkdir(parents=True)
    (root / "global/a.md").write_text("A gull.")
    (root / "global/b.txt").write_text("A tern.")
    file = root / "memory_index.json"
    file.write_text('{"gull": {"path": "global/a.md"}, "tern": {"path": "global/b.txt"},}')
    with opened() as memory:
        assert ids(memory, "gull") == ["gull"]
    assert sorted(listing(root)) == ["gull", "tern"]
    assert "b.txt is in memory_index.json" in memory.notes[0]
    file.write_text('{"gull": {"title": "Mine"')
    opened().flush()
    assert (root / "memory_index.json.damaged").read_text() == '{"gull": {"title": "Mine"'


def test_a_hand_edit_is_newer_keeps_its_keys_and_leaves_no_trace_of_what_it_deleted(opened, root):
    memory = opened(rescan_seconds=0)
    memory.add("The gate code is 1111.", id="gate")
    memory.add("The gate code is 2222.")
    plain, own = root / "global/plain.md", root / "global/gate.md"
    plain.write_text("Zebra\nA gull.")
    memory.flush()
    time.sleep(0.02)  # the clock of the file system is coarse
    plain.write_text("A gull.")
    own.write_text(own.read_text().replace("is 1111", "is 3333").replace("id:", "tags: [home]\nid:"))
    by_age = sorted(memory.recall("gate code").memories, key=lambda each: each.moment)
    assert [each.text for each in by_age] == ["The gate code is 2222.", "The gate code is 3333."]
    memory.update("gate", "It sticks.")
    assert 'tags: ["home"]' in own.read_text()
    memory.reindex()
    assert ids(memory, "zebra") == []


def test_an_id_does_not_change_workspace(opened):
    opened().add("A gull.", id="bird", workspace="a")
    with pytest.raises(OxcartError, match="'bird' belongs to"):
        opened().add("A tern.", id="bird", workspace="b")


def test_edits_by_hand_are_noticed_on_opening_and_at_intervals(opened, root):
    patient, eager = opened(rescan_seconds=3600), opened(rescan_seconds=0)
    for name in ("gull", "tern"):
        patient.add(f"A {name} nests here.", id=name)
    file = root / "global/gull.md"
    file.write_bytes(
        b"\xef\xbb\xbf" + file.read_bytes().replace(b"A gull", b"A swan").replace(b"---\n", b"--- \r\n")
    )
    (root / "global/tern.md").unlink()
    (root / "global/more").mkdir()
    (root / "global/more/heron.md").write_text("A heron nests here.")
    assert ids(patient, "heron") == []
    assert patient["gull"].text == "A swan nests here."
    for memory in (eager, opened()):
        assert sorted(ids(memory, "nests")) == ["gull", "mem_global_more/heron"]
        assert ids(memory, "gull tern") == []


def test_a_copied_file_is_a_memory_of_its_own_and_a_renamed_one_keeps_its_id(opened, root):
    memory = opened(rescan_seconds=0)
    memory.add("A gull nests here.", id="gull")
    (root / "global/gull.md").rename(root / "global/bird.md")
    shutil.copy(root / "global/bird.md", root / "global/bird copy.md")
    assert memory["gull"].path == "global/bird.md"
    assert len(ids(memory, "gull")) == 2


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (bytes(range(256)) * 9, "not text"),
        (b"---\noxcart_memory: 1\nid: [a\n---\nA gull.", "front matter is damaged"),
        (b"---\noxcart_memory: 1\nid: half", "front matter is damaged"),
        (b"---\noxcart_memory: 2\n---\nA gull.", "newer Oxcart"),
        (b"gull " * 500_000, "over 2 MB"),
    ],
    ids=range(5),
)
def test_a_damaged_document_is_named_skipped_and_left_alone(opened, root, content, reason):
    opened().add("A gull nests here.", id="good")
    (root / "global/bad.md").write_bytes(content)
    for memory in (opened(), opened()):
        assert ids(memory, "gull") == ["good"]
        (note,) = memory.notes
        assert "bad.md" in note
        assert reason in note
    memory.add("Another.", id="bad")
    assert (root / "global/bad.md").read_bytes() == content


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"junk" * 999, lambda data: data[:5000], lambda data: data[:8192] + b"\xff" * len(data)],
)
def test_damaged_indexes_are_rebuilt(opened, root, damage):
    with opened() as memory:
        for number in range(30):
            memory.add(f"Berth {number} is free.", id=f"b{number}")
    for file in [*root.glob(".index/*"), root / "memory_index.json"]:
        file.write_bytes(damage(file.read_bytes()))
    with opened() as memory:
        assert ids(memory, "berth 17")[0] == "b17"
    assert "rebuilt" in memory.notes[0]
    assert len(listing(root)) == 30


def test_where_the_index_cannot_be_saved_the_search_still_works(opened, root):
    (root / "global").mkdir(parents=True)
    (root / "global/gull.md").write_text("A gull nests here.")
    (root / ".index").write_text("In the way.")
    memory = opened()
    assert ids(memory, "gull") == ["mem_global_gull"]
    assert "cannot be saved" in memory.notes[0]


def test_what_is_forgotten_is_in_no_file(root):
    memory = Memory(root)
    memory.add("The safe's word is quince.", id="safe")
    memory.add("The shed is green.", id="shed")
    memory.update("safe", "The safe's word is now medlar.")
    assert ids(memory, "the safe's word")[0] == "safe"
    memory.flush()
    memory.forget("safe")
    stored = b"".join(path.read_bytes() for path in root.rglob("*") if path.is_file())
    assert [word in stored for word in (b"quinc", b"medlar", b"green")] == [False, False, True]
    assert "safe" not in ids(memory, "the safe's word is medlar")
    with pytest.raises(OxcartError, match="no memory 'safe'"):
        memory.forget("safe")


@pytest.mark.parametrize(
    ("text", "name", "error"),
    [
        (" ", None, "needs some text"),
        ("x" * 2_000_001, None, "2 MB at most"),
        ("A.", "a\nb", "cannot be an id"),
    ],
    ids=range(3),
)
def test_what_cannot_be_stored_is_refused(opened, text, name, error):
    with pytest.raises(OxcartError, match=error):
        opened().add(text, id=name)


WRITER = """
import sys
from oxcart import Memory, Turn
memory = Memory(sys.argv[1], embedding_model="none")
for number in range(int(sys.argv[3])):
    memory.add(f"Writer {sys.argv[2]} filled berth {number}. " * 20, id=f"{sys.argv[2]}-{number}")
    memory.save_conversation("shared", [Turn(f"W{sys.argv[2]}T{number}.")]) if number < 5 else None
    print(number, flush=True)
"""


def writer(root, name, count):
    return subprocess.Popen(
        [sys.executable, "-c", WRITER, root, str(name), str(count)], stdout=subprocess.PIPE
    )


def test_eight_processes_lose_nothing(opened, root):
    writers = [writer(root, name, 15) for name in range(8)]
    assert [(each.communicate(), each.returncode)[1] for each in writers] == [0] * 8
    assert len(listing(root)) == 8 * 15 + 1
    memory = opened()
    assert len(memory.search("berth", top_k=999)) == 8 * 15
    assert memory["mem_conversation_shared"].text.count("Said: ") == 8 * 5
    assert memory.notes == []


def test_threads_may_share_one(opened):
    memory = opened()
    with ThreadPoolExecutor(6) as pool:
        found = pool.map(
            lambda at: memory.add(f"Berth {at}.", id=f"b{at}") and ids(memory, str(at)), range(60)
        )
        assert list(found) == [[f"b{at}"] for at in range(60)]


def test_a_kill_during_a_save_loses_nothing_that_was_saved(opened, root):
    for name in range(4):
        with writer(root, name, 100_000) as process:
            process.stdout.readline()
            time.sleep(0.013 * name)
            process.kill()
            saved = 1 + len(process.stdout.readlines())
        with opened() as memory:
            own = [hit for hit in memory.search("berth", top_k=10_000) if hit.id.startswith(f"{name}-")]
        assert len(own) - saved in (0, 1)
        assert all(hit.text.count("filled") == 20 for hit in own)
        assert memory.notes == []
