import os

import pytest

from oxcart import Limits
from oxcart.files.documents import Reader
from support.bench import Bench
from support.documents import encrypted_pdf, xlsx


def paths(bench, query, **options):
    return [result["path"] for result in bench.output("local_file_search", query=query, **options)["results"]]


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("who repaired the batteries?", "a/garage.md"),
        ("报销", "b/制度.txt"),
        ("出差怎么报销？", "b/制度.txt"),
        ("制度", "b/制度.txt"),
        ("garage", "a/garage.md"),
        ("CAFÉ ｍｅｎｕ", "b/lunch.txt"),
        ('what\'s "the" (menu) AND -x* NEAR:', "b/lunch.txt"),
    ],
)
def test_words_stems_and_file_names_are_found(bench, query, path):
    bench.write("a/garage.md", "We are repairing the van's battery.")
    bench.write("b/制度.txt", "差旅费报销流程：出差后五日内提交。", "gb18030")
    bench.write("b/lunch.txt", "The cafe menu changes weekly.")
    assert paths(bench, query) == [path]


def test_the_rarer_word_counts_for_more_and_filters_narrow(bench):
    for number in range(8):
        bench.write(f"logs/{number}.txt", "pump pump checked")
    bench.write("logs2/odd.md", "pump leaking")
    assert paths(bench, "pump leak", top_k=2)[0] == "logs2/odd.md"
    assert len(paths(bench, "pump")) == 5
    assert paths(bench, "pump", file_types=[".MD"]) == ["logs2/odd.md"]
    assert paths(bench, "leak", root_dir="logs") == []
    assert bench.error("local_file_search", query="pump", root_dir="none").code == "not_found"


def test_hidden_ignored_and_binary_files_are_skipped_and_unreadable_ones_counted(bench):
    for name in (
        ".secret/a.txt",
        ".env",
        "build/a.txt",
        "a.tmp",
        "keep.tmp",
        "node_modules/a.txt",
        "sub/b.txt",
    ):
        bench.write(name, "needle")
    bench.write(".gitignore", "build/\n*.tmp\n!keep.tmp\n")
    bench.write("sub/.ignore", "b.txt\n")
    bench.write("blob.bin", b"needle " + bytes(range(32)) * 9)
    bench.write("locked.pdf", encrypted_pdf())
    output = bench.output("local_file_search", query="needle")
    assert [result["path"] for result in output["results"]] == ["keep.tmp"]
    assert (output["files_unreadable"], output["notes"]) == (
        1,
        [
            "Not searched: a.tmp, build/, sub/b.txt (in an ignore file).",
        ],
    )
    assert bench.output("file_reader", path="a.tmp")["content"] == "needle"


def test_only_what_changed_is_read_again(bench, monkeypatch):
    edited, deleted = bench.write("edited.txt", "apple"), bench.write("deleted.txt", "apple")
    bench.write("same.txt", "cherry")
    assert len(paths(bench, "apple")) == 2
    before = edited.stat()
    edited.write_text("lemon")
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns + 1))
    deleted.unlink()
    bench.write("new.txt", "apple")
    read, names = Reader.read, []
    monkeypatch.setattr(
        Reader, "read", lambda self, file, **options: names.append(file.name) or read(self, file, **options)
    )
    assert (paths(bench, "apple"), paths(bench, "lemon")) == (["new.txt"], ["edited.txt"])
    assert sorted(names) == ["edited.txt", "new.txt"]


def test_the_index_lives_under_the_home_and_is_rebuilt_when_damaged(tmp_path, home):
    bench = Bench(tmp_path)
    bench.write("a.txt", "apple")
    assert paths(bench, "apple") == ["a.txt"]
    (index,) = (home / "indexes").iterdir()
    index.write_bytes(b"rubbish" * 1000)
    assert paths(bench, "apple") == ["a.txt"]
    assert [path.name for path in bench.folder.iterdir()] == ["a.txt"]


def test_indexing_that_runs_out_of_time_says_so_and_goes_on_next_time(tmp_path):
    bench = Bench(tmp_path, limits=Limits(indexing_seconds=0))
    bench.write("a.txt", "apple")
    bench.write("b.txt", "apple pie")
    assert "1 file not indexed yet" in bench.output("local_file_search", query="apple")["notes"][0]
    assert len(paths(bench, "apple")) == 2


def test_search_and_analyze_describes_the_best_table(bench):
    bench.write("notes.txt", "rainfall rainfall rainfall")
    bench.write("prices.csv", "item,price\ntea,3\n")
    bench.write(
        "year.xlsx",
        xlsx(Sun=[["month", "hours"], ["May", 200]], Rain=[["month", "rainfall"], ["May", 60], ["June", 40]]),
    )
    output = bench.output("search_and_analyze", query="rainfall")
    assert (output["path"], output["table"], output["describe"]["rainfall"]["mean"]) == (
        "year.xlsx",
        "year_rain",
        50,
    )
    assert bench.error("search_and_analyze", query="zebras").code == "not_found"
