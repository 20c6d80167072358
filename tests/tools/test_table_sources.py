"""Tables in any kind of file, several files as one table, and what a file leaves in doubt."""

import json
import sqlite3
import zipfile
from contextlib import closing
from io import BytesIO

import duckdb
import pytest
import xlwt
from openpyxl.comments import Comment
from openpyxl.styles import Font

from support.documents import saved, workbook, xlsx, zipped

PAGE = "<table><tr><th>depot<th>n<tr><td>East<td>14<tr><td>West<td>9</table>"
SOURCES = {
    "page.html": PAGE,
    "export.xls": f"<html>{PAGE}",
    "notes.md": "Stock\n\n| depot | n |\n|--|--|\n| East | 14 |\n| West | 9 |\n",
    "unicode.txt": "depot\tn\r\nEast\t14\r\nWest\t9\r\n".encode("utf-16"),
    "list.json": json.dumps({"data": [{"depot": "East", "n": 14}, {"depot": "West", "n": 9}]}),
    "lines.jsonl": '{"depot": "East", "n": 14}\n{"n": 9, "depot": "West"}\n',
    "padded.csv": 'depot,n\nEast\t,="14"\t,\nWest\t,9\t,\n',
    "placeholders.csv": "Column1,Column2\nStock,\ndepot,n\nEast,14\nWest,9\n",
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_table_can_be_queried_and_converted_wherever_it_is(bench, name):
    bench.write(name, SOURCES[name])
    assert bench.rows(f"SELECT depot, n FROM {name.partition('.')[0]}") == [["East", 14], ["West", 9]]
    converted = bench.output("read_and_convert", path=name, target_format="csv", columns=["depot", "n"])
    assert converted["formatted_text"].split() == ["depot,n", "East,14", "West,9"]


def test_databases_are_read_as_they_are_and_left_untouched(bench):
    duckdb.sql("SELECT * FROM (VALUES ('Ayr', 4.5), ('Total', 4.5)) t(town, rain)").write_parquet(
        str(bench.folder / "rain[1].parquet")
    )
    with closing(sqlite3.connect(bench.folder / "club.db")) as database:
        database.executescript(
            "PRAGMA journal_mode = wal; CREATE TABLE loans (town, days); CREATE TABLE rooms (name);"
            "INSERT INTO loans VALUES ('Ayr', 10), ('Ayr', 7)"
        )
    assert bench.rows("SELECT sum(rain) FROM rain_1") == [[9]]
    assert (
        bench.rows("SELECT sum(days) FROM loans JOIN rain_1 USING (town)")
        == bench.rows("SELECT sum(days) FROM club_loans")
        == [[17]]
    )
    assert len(list(bench.folder.iterdir())) == 2


def test_a_documents_tables_are_numbered_and_give_way_to_a_data_file(bench):
    bench.write("stock.html", f"<table><tr><td>By<td>Al<tr><td>On<td>May</table>{PAGE}")
    assert bench.rows("SELECT sum(n) FROM stock_2") == [[23]]
    assert "the others are stock_1" in bench.output("table_query", sql="SELECT sum(n) FROM stock")["notes"][0]
    bench.write("stock.csv", "n\n5\n")
    assert bench.rows("SELECT sum(n) FROM stock") == [[5]]


def test_files_with_the_same_columns_are_also_one_table(bench):
    bench.write("expenses/jan.csv", "day,amount\n03/01/2025,10\n04/01/2025,5\nTotal,15\n")
    bench.write("expenses/feb.csv", "Amount;Day\n20;25/02/2025\n")
    bench.write(
        "expenses/spring.xlsx",
        xlsx(Mar=[["day", "amount"], ["01/03/2025", 1]], Apr=[["day", "amount"], ["01/04/2025", 2]]),
    )
    bench.write("staff.csv", "name,amount\nAl,1000\n")
    assert bench.rows("SELECT sum(amount), count(DISTINCT file) FROM expenses_all") == [[38, 4]]
    by_pattern = bench.result(
        "table_query", sql="SELECT file, sum(amount) FROM expenses/*.csv WHERE month(day) = 1 GROUP BY 1"
    )
    assert (by_pattern.output["rows"], "otherwise" in by_pattern.output) == (
        [["expenses/jan.csv", 15]],
        False,
    )
    assert [source.path for source in by_pattern.sources] == ["expenses/feb.csv", "expenses/jan.csv"]
    notes = bench.output("table_query", sql="SELECT sum(amount) FROM feb")["notes"]
    assert notes == ["feb is 1 of 4 tables with the same columns. expenses_all has them all."]
    assert bench.output("table_query", sql="SELECT sum(amount) FROM staff")["notes"] == []


def in_query(bench, text, sql):
    bench.write("guess.csv", text.replace(" / ", "\n"))
    return bench.result("table_query", sql=f"SELECT {sql} FROM guess")


MONTHS = " / ".join(f"{month}/1/2025,1" for month in range(1, 13))


@pytest.mark.parametrize(
    ("text", "sql", "value", "otherwise"),
    [
        (f"d,n / {MONTHS}", "max(d)", "2025-12-01", None),
        ("d,n / 03/04/2025,$5 / 05/06/2025,$6", "min(d)", "2025-03-04", None),
        ("d,n / 03/04/2025,€5 / 05/06/2025,€6", "min(d)", "2025-04-03", None),
        ("d,n / 03/04/2025 2:00 PM,5", "min(d)::DATE", "2025-03-04", None),
        ("d,due / 03/04/2025,03/25/2025", "min(d)", "2025-03-04", None),
        ("d,n / 03/04/2025,5 / 05/06/2025,6", "min(d)", "2025-04-03", "2025-03-04"),
        ("d,n / 03/04/2025,5 / 05/06/2025,6", "sum(n * year(d))", 22275, None),
        ("born,n / 25/03/55,5 / 14/07/80,6", "min(born)", "1955-03-25", "1980-07-14"),
        ("item;n / a;1.200 / b;3.400", "sum(n)", 4600, 4.6),
        ("app,n / 1.1,5 / 1.10,6 / 1.9,7", "count(DISTINCT app)", 3, None),
        ("item;n / a;89,00 zł / b;1 250,00 zł", "max(n)", 1250, None),
        ("d,n / 2025/9/28  14:06,1 / 2025/10/2 下午 2:00,2", "max(d)", "2025-10-02 14:00:00", None),
        (
            "In,n,,Out,n / Pay,20,,Rent,8 / Tips,5,,Food,3 / Total,25,,Bus,2 / ,,,Total,13",
            "sum(n) * 100 + sum(n_2)",
            2513,
            None,
        ),
        ("Who,n,,Note,m / Al,20,,ok,8 / Bo,5,,ok,3 / Total,25,,,11", "sum(n) * 100 + sum(m)", 2511, None),
        (
            "At,2024,,2025, / ,Jan,Feb,Jan,Feb / ,Plan,Plan,Plan,Real / Ayr,1,2,3,5",
            '"2025 Feb Real"',
            5,
            None,
        ),
    ],
)
def test_a_guess_is_settled_by_the_file_or_both_results_are_given(bench, text, sql, value, otherwise):
    output = in_query(bench, text, sql).output
    assert output["rows"] == [[value]]
    assert output.get("otherwise", {}).get("rows") == (otherwise and [[otherwise]])


@pytest.mark.parametrize("cells", ["90 / 100 / about 5", "5 CR / 7 DR", "31/01/2025 / 01/30/2025"])
def test_figures_that_stay_text_are_not_ordered_by_their_letters(bench, cells):
    assert "n is kept as text, because" in in_query(bench, f"n / {cells}", "max(n)").error.message


def test_pivot(bench):
    bench.write("sold.csv", "shop,季,n\nA,一,1\nA,it's,2\nB,一,4\n")
    output = bench.output("table_query", sql="PIVOT sold ON 季 USING sum(n) GROUP BY shop ORDER BY shop")
    assert (output["columns"], output["rows"]) == (["shop", "it's", "一"], [["A", 2, 1], ["B", None, 4]])
    assert bench.error("table_query", sql="PIVOT sold ON 季; DROP TABLE sold").code == "invalid_sql"
    assert "no column nope" in bench.error("table_query", sql="PIVOT sold ON nope").message


def test_records_without_fields_are_an_empty_table(bench):
    bench.write("t.json", "[{}, {}]")
    assert bench.error("table_query", sql="SELECT * FROM t").message == "t.json is empty."


def test_a_wide_table_keeps_its_rows_together(bench):
    rows = [
        [f"k{at}" for at in range(120)],
        *([f'"{row},{at:03}.5"' for at in range(119)] + [f"0{row}/04/2025"] for row in (1, 2, 3)),
    ]
    bench.write("wide.csv", "\n".join(map(",".join, rows)))
    output = bench.output("table_query", sql="SELECT k0, k60, k119 FROM wide WHERE k118 = 2118.5")
    assert (output["rows"], output["otherwise"]["rows"]) == (
        [[2000.5, 2060.5, "2025-04-02"]],
        [[2000.5, 2060.5, "2025-02-04"]],
    )


def with_prefix(content):
    with zipfile.ZipFile(BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = (
        members["xl/worksheets/sheet2.xml"]
        .replace(b"xmlns=", b"xmlns:x=")
        .replace(b"<", b"<x:")
        .replace(b"<x:/", b"</x:")
    )
    return zipped(members | {"xl/worksheets/sheet2.xml": sheet})


def test_what_a_workbook_shows_beyond_its_values(bench):
    book = workbook(
        Old=[["zip", "cost"], [1, 19]], New=[["zip", "cost", "fee"], [501, 200, 3], [502, 30000, 4]]
    )
    sheet, book["Old"].sheet_state = book["New"], "hidden"
    formats = {
        "A2": "00000",
        "A3": "00000",
        "B2": "[$€-407] #,##0",
        "B3": '"¥"#,##0',
        "C2": "\\£0",
        "C3": "£0",
    }
    for cell, form in formats.items():
        sheet[cell].number_format = form
    sheet["C3"].font, sheet["B2"].comment = Font(strike=True), Comment("With breakfast", "")
    sheet.row_dimensions[3].hidden = True
    bench.write("trips.xlsx", with_prefix(saved(book)))
    output = bench.output("table_query", sql="FROM trips")
    assert output["rows"] == [["00501", "€200", 3], ["00502", "¥30000", 4]]
    assert all(
        each in " ".join(output["notes"])
        for each in ("1 hidden row", "struck-out", "fee is in £", "it mixes")
    )
    assert bench.rows("SELECT cost FROM trips_old") == [[19]]
    assert bench.output("file_reader", path="trips.xlsx")["content"].splitlines()[2:] == [
        "00501 | €200 | £3 (Comment on 200: With breakfast)",
        "00502 | ¥30000 | ~~£4~~ (hidden row)",
    ]


def test_the_formats_of_an_old_workbook(bench):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    for column, (name, value, form) in enumerate(
        [("zip", 501, "00000"), ("rate", 0.125, "0.0%"), ("fee", 5, '"$"0')]
    ):
        sheet.write(0, column, name)
        sheet.write(1, column, value, xlwt.easyxf(num_format_str=form))
    bench.write("old.xls", saved(book))
    assert bench.output("file_reader", path="old.xls")["content"].endswith("00501 | 12.5% | $5")


@pytest.mark.parametrize("name", ["stock.xlsx", "stock.xls"])
@pytest.mark.parametrize("general", ["G/通用格式", "[DBNum2][$-804]G/通用格式", "G/標準", "Standard"])
def test_the_format_general_by_a_local_name_makes_no_dates(bench, name, general):
    rows = [[8, 45000], [0.25, 45001], [-3, 45002], [60, 45003], [1234567.891, 45004]]
    old, new = xlwt.Workbook(), workbook(S=[["n", "day"], *rows])
    sheet = old.add_sheet("S")
    for top, row in enumerate([["n", "day"], *rows]):
        for left, form in enumerate([general, "yyyy-mm-dd"]):
            sheet.write(top, left, row[left], xlwt.easyxf(num_format_str=form))
            new["S"].cell(top + 1, left + 1).number_format = form
    bench.write(name, saved(new if name.endswith("x") else old))
    assert bench.rows("SELECT n FROM stock") == [row[:1] for row in rows]
    assert "0.25 | 2023-03-16" in bench.output("file_reader", path=name)["content"]
