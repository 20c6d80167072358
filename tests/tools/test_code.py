from pathlib import Path

import pytest

from oxcart import Limits
from support.bench import Bench
from support.documents import pdf


def stdout(bench, code):
    return bench.output("code_executor", code=code)["stdout"]


@pytest.mark.parametrize(
    ("code", "printed"),
    [
        ("print(6 * 7)\n1", "42\n"),
        ("x = 6\nx * 7", "42\n"),
        ("```python\nprint('中')\n```", "中\n"),
        ("x = 1", ""),
        ("sql('SELECT sum(销量) AS n FROM 门店')[0]['n'] + 1", "13\n"),
        ("open('data/门店.csv', encoding='gbk').readline()", "城市,销量\n\n"),
        ("import csv\nlist(csv.DictReader(open('门店.csv')))[1]['城市']", "北京\n"),
        ("read_text('a.pdf')", "Hello\n"),
        (
            "import os\nos.listdir('.'), os.path.exists('data'), os.path.getsize('data/门店.csv')",
            "(['a.pdf', 'data'], True, 24)\n",
        ),
        ("from pathlib import Path\n[p.name for p in Path('.').rglob('*.csv')]", "['门店.csv']\n"),
        ("try:\n    open('none.txt')\nexcept FileNotFoundError:\n    print('caught')", "caught\n"),
    ],
)
def test_programs_see_the_workspace_decoded(bench, code, printed):
    bench.write("data/门店.csv", "城市,销量\n成都,5\n北京,7\n", "gb18030")
    bench.write("a.pdf", pdf([(11, "Hello")]))
    assert stdout(bench, code) == printed


def test_stderr_and_sources_are_reported(bench):
    bench.write("a.txt", "x")
    result = bench.result("code_executor", code="import sys\nprint(open('a.txt').read(), file=sys.stderr)")
    assert (result.output["stderr"], [source.path for source in result.sources]) == ("x\n", ["a.txt"])


def test_writes_go_to_the_output_folder_and_overwrite_nothing(bench):
    original = bench.write("a.txt", "original")
    code = (
        "with open('a.txt', 'w') as f:\n    for n in range(3000):\n        f.write(f'{n}\\n')\n"
        "len(open('a.txt').readlines())"
    )
    first, second = (bench.output("code_executor", code=code) for _ in range(2))
    assert (first["stdout"], first["files"], second["files"]) == (
        "3000\n",
        [str(bench.out / "a.txt")],
        [str(bench.out / "a(1).txt")],
    )
    assert Path(first["files"][0]).read_text().endswith("2999\n")
    assert original.read_text() == "original"


def test_appending_to_a_workspace_file_gives_a_whole_copy(bench):
    bench.write("a.txt", "one\n")
    stdout(bench, "open('a.txt', 'a').write('two')")
    assert (bench.out / "a.txt").read_text() == "one\ntwo"


@pytest.mark.parametrize(
    ("code", "error_code", "words"),
    [
        (
            "open('half.txt', 'w').write('x')\n1 / 0",
            "code_failed",
            "ZeroDivisionError: division by zero (line 2)",
        ),
        ("def f(:", "code_failed", "SyntaxError"),
        ("import pandas", "code_failed", "sql(query)"),
        ("import socket", "code_failed", "socket"),
        ("import subprocess", "code_failed", "subprocess"),
        ("import os\nos.environ['HOME']", "code_failed", "not supported"),
        ("def f(): f()\nf()", "code_failed", "RecursionError"),
        ("import os\nos.remove('a.txt')", "write_failed", "read-only"),
        ("sql('FROM nothing')", "not_found", "no table nothing"),
        ("'x' * 10**11", "memory_limit", "memory limit"),
        ("while True: print('x' * 9999)", "memory_limit", "printed output"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_nothing(bench, code, error_code, words):
    kept = bench.write("a.txt", "x")
    error = bench.error("code_executor", code=code)
    assert error.code == error_code
    assert words in error.message
    assert kept.exists()
    assert not bench.out.exists()


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "import time\ntime.sleep(999)",
        "import os\nwhile True: os.listdir('.')",
        "while True:\n"
        "    try: sql('SELECT sum(hash(a.range * b.range)) FROM range(9999999) a, range(9999999) b')\n"
        "    except BaseException: pass",
    ],
)
def test_a_program_is_stopped_at_the_time_limit(tmp_path, code):
    bench = Bench(tmp_path, limits=Limits(seconds=0.5))
    with bench.agent:
        assert bench.error("code_executor", code=code).code == "time_limit"


def test_without_the_sandbox_nothing_runs(bench, monkeypatch, tmp_path):
    monkeypatch.setenv("MONTY_BIN", str(tmp_path / "absent"))
    error = bench.error("code_executor", code=f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert "sandbox cannot start" in error.message
    assert not (tmp_path / "ran").exists()
