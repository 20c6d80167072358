"""Tables that broke an oracle of `benchmarks/fuzz/tables.py`, each with the right reading."""

import pytest

from oxcart.files.tables.staging import LARGE_BYTES


def read(bench, text, sql="FROM t"):
    bench.write("t.csv", text)
    output = bench.output("table_query", sql=sql)
    return output["rows"], " ".join(output["notes"])


@pytest.mark.parametrize(
    ("odd", "usual"),
    [
        ("1.5e999", "2"),
        ("1.5e-999", "2"),
        ("0000-01-01", "2025-01-31"),
        ("9999-12-31T24:00", "2025-01-31"),
    ],
)
def test_a_value_that_its_type_cannot_hold_is_kept_as_written(bench, odd, usual):
    rows, notes = read(bench, f"who,v\nAl,{odd}\nBo,{usual}\n")
    assert rows == [["Al", odd], ["Bo", usual]]
    assert "kept as text" in notes


@pytest.mark.parametrize("blank", ["\u2003", "\u200b", "\x85", "\n"])
def test_any_blank_is_trimmed_and_makes_no_row_or_header(bench, blank):
    empty = f'"{blank}","{blank}"\n'
    text = f'{empty}who,n\n"Al{blank}","1{blank}"\n{empty}Bo,5\n'
    assert read(bench, text, "SELECT who, n FROM t") == ([["Al", 1], ["Bo", 5]], "")


@pytest.mark.parametrize("gap", ["\n", ",\n"])
def test_a_second_table_is_left_out_of_a_large_file_too(bench, gap):
    count = LARGE_BYTES // 1000
    text = "fruit,n\n" + f"{'a' * 1000},1\n" * count + f"{gap}region,revenue\nnorth,70\nsouth,90\n"
    rows, notes = read(bench, text, "SELECT sum(n) FROM t")
    assert rows == [[count]]
    assert "second table" in notes


def test_a_cell_beyond_the_header_is_told_of_in_a_large_file_too(bench):
    count = LARGE_BYTES // 1000
    text = "fruit,n,\n" + f"{'a' * 1000},1,\n" * count + "pear,1,5\n"
    rows, notes = read(bench, text, "SELECT sum(n), sum(column3) FROM t")
    assert rows == [[count + 1, 5]]
    assert "1 row with more cells than the header" in notes
