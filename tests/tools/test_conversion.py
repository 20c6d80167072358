import csv
import json
from pathlib import Path

import openpyxl
import pytest
import yaml

from support.documents import xlsx

RECORDS = [
    {"code": "007", "名称": 'Pell, "Dray" | Co\nLtd', "kilos": 12.5, "place": "no"},
    {"code": "089", "名称": "<b>北京</b> \\ [a](b)", "kilos": 3, "place": None},
]
FORMATS = ["json", "jsonl", "yaml", "csv", "markdown", "xlsx"]


def convert(bench, path, target, **options):
    output = bench.output("read_and_convert", path=path, target_format=target, **options)
    return Path(output["generated_file_path"]), output["notes"]


@pytest.mark.parametrize("second", FORMATS)
@pytest.mark.parametrize("first", FORMATS)
def test_records_survive_any_two_conversions(bench, first, second):
    path = bench.write("start.json", json.dumps(RECORDS))
    for step, target in enumerate([first, second, "json"]):
        written, _ = convert(bench, path.name, target, output_filename=f"step{step}")
        path = bench.write(written.name, written.read_bytes())
    assert json.loads(path.read_bytes()) == RECORDS


def test_yaml_keeps_its_structure_and_its_lookalike_strings(bench):
    bench.write(
        "a.yml",
        "base: &b {zip: 0123, country: no, at: 12:30, day: 2025-01-02}\n"
        "more:\n  <<: *b\n  ok: True\n  n:\u00a07.5\n",
    )
    base = {"zip": "0123", "country": "no", "at": "12:30", "day": "2025-01-02"}
    expected = {"base": base, "more": base | {"ok": True, "n": 7.5}}
    assert json.loads(convert(bench, "a.yml", "json")[0].read_bytes()) == expected
    assert yaml.safe_load(convert(bench, "a.yml", "yaml")[0].read_bytes()) == expected


def test_columns_are_chosen_from_the_one_list_of_records(bench):
    bench.write(
        "a.json", json.dumps({"updated": "May", "boats": [{"id": 1, "hull": {"length": 9}, "name": "Wren"}]})
    )
    path, notes = convert(bench, "a.json", "csv", columns=["Name", "hull.length"])
    assert path.read_bytes() == b"\xef\xbb\xbfname,hull.length\r\nWren,9\r\n"
    assert notes == ["The rows are the list under boats; left out: updated."]
    error = bench.error("read_and_convert", path="a.json", target_format="csv", columns=["mast"])
    assert "id, hull.length, name" in error.message


def test_a_table_keeps_every_row_and_its_cells_as_written(bench):
    bench.write("a.csv", "品名;金额\n茶;1.200,50\n合计;1.200,50\n", "gb18030")
    assert convert(bench, "a.csv", "md")[0].read_text("utf-8").splitlines()[2:] == [
        "| 茶 | 1.200,50 |",
        "| 合计 | 1.200,50 |",
    ]
    assert json.loads(convert(bench, "a.csv", "json")[0].read_bytes())[0] == {"品名": "茶", "金额": 1200.5}
    bench.write("b.xlsx", xlsx(One=[["a", "b"], [1, 2]], Two=[["c", "d"], [3, 4]]))
    assert "the sheet One" in convert(bench, "b.xlsx", "csv")[1][0]
    assert convert(bench, "b.xlsx", "jsonl", sheet="two")[0].read_text() == '{"c": 3, "d": 4}\n'


def test_text_never_becomes_a_formula(bench):
    cells = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "-5", "http://example.com"]
    bench.write("a.json", json.dumps([{"=head": cell} for cell in cells]))
    path, notes = convert(bench, "a.json", "csv")
    guarded = ["'=head", "'=1+1", "'@SUM(A1)", "'+cmd|x", "'-2+3", "-5", "http://example.com"]
    assert path.read_text("utf-8-sig").splitlines() == guarded
    assert "5 cells" in notes[0]
    sheet = openpyxl.load_workbook(convert(bench, "a.json", "xlsx")[0]).active
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]] == [
        (cell, "s", None) for cell in ["=head", *cells]
    ]
    written = bench.output("file_writer", path="b.csv", content="a,b\n=1+1,中\n")["generated_file_path"]
    assert list(csv.reader(Path(written).read_text("utf-8").splitlines())) == [
        ["\ufeffa", "b"],
        ["'=1+1", "中"],
    ]


@pytest.mark.parametrize(
    ("text", "target", "formatted"),
    [
        ("Buy tea, then rice\n\n- Sweep", "markdown", "- Buy tea, then rice\n- Sweep"),
        ("name: Wren\nlength: 9", "markdown", "- name: Wren\n- length: 9"),
        (
            "名称：小船\nsite: http://a.example",
            "json",
            '{\n  "名称": "小船",\n  "site": "http://a.example"\n}',
        ),
        ('```json\n{"a": [1, 2]}\n```', "yaml", "a:\n- 1\n- 2"),
        ("a:\n  b: 1", "jsonl", '{"a": {"b": 1}}'),
        ("a,b\n1,x", "jsonl", '{"a": 1, "b": "x"}'),
        ("a | b\n--|--\n1 | x", "csv", "a,b\n1,x\n"),
    ],
)
def test_format_converter_recognises_its_text(bench, text, target, formatted):
    assert bench.output("format_converter", text=text, target_format=target)["formatted_text"] == formatted


def test_no_file_is_overwritten_unasked(bench):
    for text in ("one", "two", "three"):
        bench.output("format_converter", text=text, target_format="markdown", output_filename="list.md")
    bench.output("file_writer", path="list.md", content="four")
    bench.output("file_writer", path="list(1).md", content="five", overwrite=True)
    files = {path.name: path.read_text() for path in bench.out.iterdir()}
    assert files == {
        "list.md": "- one\n",
        "list(1).md": "- two\n",
        "list(1)(1).md": "five",
        "list(2).md": "- three\n",
        "list(3).md": "four",
    }


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("name", "text", "code", "words"),
    [
        ("laughs.yaml", LAUGHS, "too_large", "aliases"),
        ("loop.yaml", "&a [*a]", "too_large", "refers to itself"),
        ("code.yaml", "!!python/object/apply:os.getcwd []", "unreadable_file", "line 1"),
        ("tab.yaml", "a:\n\tb: 1", "unreadable_file", "line 2"),
        ("comma.json", '{"a": 1 // one\n"b": 2}', "unreadable_file", "line 2"),
        ("deep.json", "[" * 100_000, "too_large", "nested too deeply"),
        ("second.jsonl", '{"a": 1}\n{"a": }', "unreadable_file", "line 2"),
        ("empty.json", "", "unreadable_file", "empty"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_data_is_refused_and_nothing_is_written(bench, name, text, code, words):
    bench.write(name, text)
    error = bench.error("read_and_convert", path=name, target_format="json")
    assert error.code == code
    assert words in error.message
    assert not bench.out.exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '// made by hand\n[{"url": "http://x/*,]", /* here */ "n": 1,},]'),
        ("a.jsonl", '[{"url": "http://x/*,]", "n": 1}]'),
    ],
)
def test_json_as_people_save_it(bench, name, text):
    bench.write(name, text)
    output = bench.output("read_and_convert", path=name, target_format="json")
    assert json.loads(output["formatted_text"]) == [{"url": "http://x/*,]", "n": 1}]
