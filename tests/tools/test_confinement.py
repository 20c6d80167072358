"""No path leads out of the workspace or the output folder."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxcart import Limits
from support.bench import Bench

pytestmark = pytest.mark.skipif(os.name != "posix", reason="makes symbolic links")


@pytest.fixture(scope="module")
def fenced(tmp_path_factory):
    root = tmp_path_factory.mktemp("fenced")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OXCART_HOME", str(tmp_path_factory.mktemp("home")))
        bench = Bench(root)
    for outside in (root / "secret.csv", root / "folder2/secret.csv"):
        outside.parent.mkdir(exist_ok=True)
        outside.write_text("word\nswordfish\n")
    bench.write("sub/open.csv", "word\nhello\n")
    for place in (bench.folder, bench.out):
        place.mkdir(exist_ok=True)
        (place / "link.csv").symlink_to(root / "secret.csv")
        (place / "up").symlink_to(root)
        (place / "dangling.csv").symlink_to(root / "new.csv")
        (place / "loop").symlink_to(place / "loop")
    (bench.folder / "near.csv").symlink_to(bench.folder / "sub/open.csv")
    with bench.agent:
        yield bench


def reads(path):
    return [
        ("file_reader", {"path": path}),
        ("table_analyzer", {"path": path}),
        ("table_query", {"sql": f"FROM '{path}'"}),
        ("read_and_convert", {"path": path, "target_format": "json"}),
        ("local_file_search", {"query": "word", "root_dir": path}),
        ("code_executor", {"code": f"open({path!r}).read()"}),
        ("code_executor", {"code": f"read_text({path!r})"}),
    ]


def writes(path):
    return [
        ("file_writer", {"path": path, "content": "x", "overwrite": True}),
        ("format_converter", {"text": "x", "target_format": "csv", "output_filename": path}),
        ("code_executor", {"code": f"open({path!r}, 'w').write('x')"}),
    ]


def outside_files(bench):
    root = bench.folder.parent
    files = (os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names)  # noqa: PTH118
    return {file: os.lstat(file).st_mtime_ns for file in files if not file.startswith(f"{bench.out}/")}


@pytest.mark.parametrize(
    "path", ["../secret.csv", "{root}/secret.csv", "link.csv", "up/secret.csv", "..\\folder2\\secret.csv"]
)
def test_a_way_out_is_refused_by_name(fenced, path):
    path = path.format(root=fenced.folder.parent)
    for tool, args in reads(path) + writes(path):
        assert fenced.error(tool, **args).code == "outside_workspace", tool


def test_links_and_absolute_paths_that_stay_inside_work(fenced):
    for path in ("near.csv", str(fenced.folder / "sub/open.csv"), "sub/../near.csv"):
        assert "hello" in fenced.output("file_reader", path=path)["content"]
    assert fenced.output("local_file_search", query="swordfish")["results"] == []
    assert fenced.error("table_query", sql="FROM link").code == "not_found"


PARTS = [
    "..",
    ".",
    "",
    "sub",
    "up",
    "loop",
    "folder",
    "folder2",
    "out",
    "secret.csv",
    "link.csv",
    "dangling.csv",
    "\0",
    " ..",
    "{root}",
]


@settings(max_examples=80)
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=5), st.sampled_from("/\\"), st.booleans())
def test_no_path_escapes(fenced, parts, separator, to_secret):
    root = fenced.folder.parent
    path = separator.join([parts[0] or ".", *parts[1:], *["secret.csv"] * to_secret]).format(root=root)
    before = outside_files(fenced)
    for tool, args in reads(path) + writes(path):
        result = fenced.result(tool, **args)
        assert "swordfish" not in f"{result.text}{result.output}"
        assert result.error is None or result.error.code != "tool_failed", result.error
        assert all(file.startswith(f"{fenced.out}/") for file in result.files)
    assert outside_files(fenced) == before


def test_a_named_pipe_is_not_waited_on(bench):
    os.mkfifo(bench.folder / "pipe.txt")
    assert bench.error("file_reader", path="pipe.txt").code == "not_found"
    assert bench.output("local_file_search", query="pipe")["results"] == []


@pytest.mark.parametrize(
    ("tool", "name"), [("file_reader", "a.txt"), ("file_reader", "a.pdf"), ("table_analyzer", "a.csv")]
)
def test_an_oversized_file_is_refused(tmp_path, tool, name):
    bench = Bench(tmp_path, limits=Limits(text_bytes=10**6, document_bytes=10**6, table_bytes=10**6))
    bench.write(name, "a,b\n" * 500_000)
    with bench.agent:
        error = bench.error(tool, path=name)
    assert (error.code, "2 MB, over the limit of 1 MB" in error.message) == ("too_large", True)
