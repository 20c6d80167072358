"""Tables as people save them."""

import csv
import datetime
import io
import json
import shutil
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxcart.files.tables.staging import LARGE_BYTES
from support.documents import ods, saved, workbook, xls, xlsx

DATA = Path(__file__).parents[1] / "data/tables"
CASES = [json.loads(line) for line in (DATA / "cases.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=[case["folder"] for case in CASES])
def test_sample(bench, case):
    shutil.copytree(DATA / case["folder"], bench.folder, dirs_exist_ok=True)
    output = bench.output("table_query", sql=case["sql"])
    if "value" in case:
        assert output["rows"] == [[case["value"]]]
    if case.get("note"):
        assert {"total_row": "total row 'Total", "ambiguous_dates": "booked: day and month"}[
            case["folder"]
        ] in output["notes"][0]


def column(bench, *cells, separator=",", name="x"):
    bench.write(
        "t.csv",
        "".join(
            f'{key}{separator}"{cell}"\n' for key, cell in zip("kabcdefghij", [name, *cells], strict=False)
        ),
    )
    output = bench.output("table_query", sql=f"SELECT {name} FROM t")
    return [cell for (cell,) in output["rows"]], " ".join(output["notes"])


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        (["1 234,5", "12\u00a0000,25", "-3"], [1234.5, 12000.25, -3], ""),
        (["1'234.50", "1,23,456.00", ".5", "+2", "1.5E+3", "１２"], [1234.5, 123456, 0.5, 2, 1500, 12], ""),
        (["(1,200.00)", "300.00-", "−5"], [-1200, -300, -5], ""),
        (["€ 1.200,50", "-3,00 €"], [1200.5, -3], "x is in €"),
        (["-$5.25", "$-1", "($2)"], [-5.25, -1, -2], "x is in $"),
        (["12%", "7.5 %"], [12, 7.5], "percent"),
        (["1.2亿", "3万", "500", "2.5万"], [120_000_000, 30_000, 500, 25_000], "1.2亿 was read as 120000000"),
        (["3 kg", "4.5kg"], [3, 4.5], "x is in kg"),
        (["1,234", "5,678"], [1234, 5678], "1,234 is ambiguous"),
        (["1.234", "5.678"], [1.234, 5.678], "1.234 is ambiguous"),
        (["1", "N/A", "-", "#DIV/0!", "无"], [1, None, None, None, None], "4 cells with 'N/A'"),
        (["1", "2", "3", "pending"], [1, 2, 3, None], "1 cell with 'pending'"),
        (["1", "2", "about 3"], None, "'about 3' is not a number"),
        (["$5", "€6"], None, "mixes '$', '€'"),
        (["1.5", "2,5"], None, "mixes decimal marks"),
        (["12", "007"], None, ""),
        (["110101199003077777", "110101199003078888"], None, ""),
        (["+8613800000000", "+4420700000000"], None, ""),
        (["NA", "EU", "None"], None, ""),
        (["1月", "2月"], None, ""),
        (["1.2.10", "1.3.11"], None, ""),
        (
            ["2025/1/31", "2025年2月3日", "4 Mar 2025", "April 5, 2025"],
            ["2025-01-31", "2025-02-03", "2025-03-04", "2025-04-05"],
            "",
        ),
        (["1/31/25 2:05 PM", "2/1/25 12:10 AM"], ["2025-01-31 14:05:00", "2025-02-01 00:10:00"], ""),
        (["01.02.2025", "03.04.2025"], ["2025-02-01", "2025-04-03"], "ambiguous"),
        (["31/01/2025", "01/31/2025"], None, "mixes date orders"),
        (["2025-01-31", "2025-02-28", "2025-02-30"], None, "'2025-02-30' is not a date"),
    ],
)
def test_a_column_is_typed_as_a_whole_and_each_guess_is_named(bench, cells, values, note):
    found, notes = column(bench, *cells)
    assert found == (values or cells)
    assert note in notes
    assert bool(notes) == bool(note)


def test_the_separator_and_the_header_settle_what_the_cells_cannot(bench):
    assert column(bench, "1.234", "5.678", separator=";")[0] == [1234, 5678]
    assert column(bench, "45658", "20250203", name="order_date")[0] == ["2025-01-01", "2025-02-03"]


BODY = "tea,2,10\nrice,3,20\nsalt,4,30\n"
HEADER = "item,qty,amount\n"


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Report\n\n" + HEADER + BODY, "1 title row"),
        ("Exported:,2025-01-01\nBy:,the shop\n" + HEADER + BODY, "2 title rows"),
        ("Shop,North\nRows,3\n\n" + HEADER + BODY, "2 title rows"),
        ("Goods,Figures,\n" + HEADER + BODY, "title row"),
        ("```csv\n" + HEADER + BODY + "```\n", ""),
        (HEADER + ",pcs,(EUR)\n" + BODY, "row of units"),
        (HEADER.replace(",", " , ") + BODY.replace(",", " , ") + "   \n,,\n", ""),
        ((HEADER + BODY).replace(",", "|"), ""),
        ((HEADER + BODY).replace("\n", ",\r\r\n"), ""),
        (HEADER + BODY.replace("rice", HEADER + "rice"), "1 repeated header row"),
        (HEADER + BODY + "合计,9,60\n", "total row '合计, 9, 60'"),
        (HEADER + BODY + ",9,60\n", "total row"),
        (HEADER + BODY + "Total,,55\n", "total row"),
        (HEADER + BODY + "TOTAL (net),9,60\nAverage,3,20\n\nSource: till\n", "2 total rows"),
        (HEADER + "Total,9,60\n" + BODY, "total row"),
        (HEADER + BODY.replace("salt", "Subtotal,5,30\nsalt") + "Grand total,9,60\n", "2 total rows"),
        (HEADER + BODY.replace("tea", "Total"), ""),
        (
            HEADER + BODY.replace("salt", "Total Care Soap").replace("3,20", "3,21").replace("10", "9"),
            "Total Care",
        ),
        (HEADER + BODY.replace("salt,4,30", "Total,6,31").replace("10", "9"), "was kept"),
        (HEADER + BODY.replace("30", "30,spare"), "1 row with more cells"),
        (HEADER + BODY.replace("tea", '5" nail').replace("rice", '"Best" rice'), ""),
    ],
)
def test_what_is_around_the_data_is_told_from_it(bench, text, note):
    bench.write("t.csv", text)
    output = bench.output("table_query", sql="SELECT count(*), sum(amount) FROM t")
    assert output["rows"] == [[3, 60]]
    assert note in " ".join(output["notes"])
    assert bool(output["notes"]) == bool(note)


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        (" a ,A,,a\nx,1,2,3\n", ["a", "A_2", "column3", "a_3"], 1),
        ("tea,2\nrice,3\n", ["column1", "column2"], 2),
        ("city,2024,2025\nRome,7,8\n", ["city", "2024", "2025"], 1),
        (",a,b\n0,7,8\n1,9,9\n", ["column1", "a", "b"], 2),
        (
            "city,Plan,,Actual,\n,Q1,Q2,Q1,Q2\nRome,1,2,3,5\n",
            ["city", "Plan Q1", "Plan Q2", "Actual Q1", "Actual Q2"],
            1,
        ),
        ("name,city\nAnn,Rome\n\nBo,Oslo\n", ["name", "city"], 2),
        ("name,city,note\nAnn,,\nBo,Oslo,\nCy,Rome,late\n", ["name", "city", "note"], 3),
        ("amount\n1,5\n2,25\n", ["amount"], 2),
        ("a,b\n", ["a", "b"], 0),
    ],
)
def test_headers(bench, text, columns, rows):
    bench.write("t.csv", text)
    output = bench.output("table_analyzer", path="t.csv")
    assert (output["columns"], output["num_rows"]) == (columns, rows)


def test_a_quote_that_never_closes_is_an_error_and_not_a_short_table(bench):
    for rest in ("salt,4,30\n", '"salt",4,30\n'):
        bench.write("t.csv", HEADER + 'tea,2,10\n"rice,3,20\n' + rest)
        assert "line 3" in bench.error("table_query", sql="SELECT count(*) FROM t").message


def test_values_that_differ_only_in_spelling_are_named(bench):
    bench.write("t.csv", "city,n\nRome,1\nrome,2\nCafe\u0301,3\nCafé,4\n")
    output = bench.output("table_query", sql="SELECT sum(n) FROM t WHERE city = 'Café'")
    assert output["rows"] == [[7]]
    assert "'Rome', 'rome'" in output["notes"][0]


@pytest.mark.parametrize(("suffix", "write"), [("xlsx", xlsx), ("XLS", xls), ("ods", ods)])
def test_each_sheet_is_a_table(bench, suffix, write):
    plan = [["Plan for the year"], ["code", "sum"], ["007", 0.1], ["012", 0.2], ["合计", 0.3]]
    bench.write(f"Year 1.{suffix}", write(Cover=[["Read me"]], Plan=plan, 实际=[["code", "sum"], ["007", 5]]))
    assert bench.rows("SELECT sum(sum), min(code) FROM year_1_plan") == [[0.3, "007"]]
    assert bench.rows('SELECT sum FROM "Year 1_实际"') == [[5]]
    assert "the sheet Plan" in bench.output("table_query", sql="FROM year_1")["notes"][0]


def test_dates_merged_labels_and_uncomputed_formulas_in_a_workbook(bench):
    day = datetime.date(2025, 3, 4)
    book = workbook(S=[["team", "day", "n"], ["red", day, 1], [None, day, 2], ["blue", day, "=C2+C3"]])
    book["S"].merge_cells("A2:A3")
    bench.write("t.xlsx", saved(book))
    output = bench.output("table_query", sql="SELECT sum(n), month(min(day)) FROM t_s WHERE team = 'red'")
    assert output["rows"] == [[3, 3]]
    assert "formulas with no saved value" in output["notes"][0]


def test_an_export_that_is_not_what_its_extension_says(bench):
    bench.write("a.xls", "item\tn\ntea\t2\n")
    bench.write("b.csv", xlsx(S=[["item", "n"], ["tea", 3]]))
    assert bench.rows("SELECT a.n + b.n FROM a JOIN b USING (item)") == [[5]]


@pytest.mark.parametrize(
    ("last_line", "extra", "note"),
    [
        ("z, 2.5 \n", 2.5, ""),
        ('z,"1,000.5"\r\n', 1000.5, ""),
        ("z,n/a\n", 0, "n/a"),
        ("z,1,spare\n", 1, "more cells"),
        ("z\n", 0, ""),
        ("合计,1\n", 0, "total row"),
        ("Müller,1\n".encode("cp1252"), 1, "was read as"),
    ],
)
def test_the_last_row_of_a_large_file_counts_like_any_other(bench, last_line, extra, note):
    rows = LARGE_BYTES // 20
    ending = last_line if isinstance(last_line, bytes) else last_line.encode()
    bench.write("t.csv", b"item,amount\n" + b"a rather long name,3\n" * rows + ending)
    output = bench.output("table_query", sql="SELECT sum(amount) FROM t")
    assert output["rows"] == [[3 * rows + extra]]
    assert note in " ".join(output["notes"])


ALPHABETS = {
    "utf-8": "a 成都é😀",
    "utf-8-sig": "a 成都é",
    "utf-16": "a 成都é",
    "gb18030": "成都北京销量",
    "big5": "台北會議記錄",
    "cp1252": "abcdé ",
}
NUMBER_STYLES = [
    lambda number: f"{number}",
    lambda number: f"{number:,}",
    lambda number: f"{number}".replace(".", ","),
    lambda number: f"{number:,}".translate(str.maketrans(",.", ".,")),
    lambda number: f"{number:,}".translate(str.maketrans(",.", " ,")),
]
DATE_STYLES = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"]


@settings(max_examples=120)
@given(st.data())
def test_a_table_in_any_dialect_and_encoding_reads_back_equal(shared_bench, data):
    encoding = data.draw(st.sampled_from(list(ALPHABETS)))
    word = ALPHABETS[encoding][:2].strip() + ALPHABETS[encoding][2:4]
    label = st.text(ALPHABETS[encoding] + ',;"|\t\n', max_size=6).map(
        lambda middle: word + middle.replace("éé", "é") + word
    )
    amount = st.integers(-(10**9), 10**9).map(lambda cents: Decimal(cents).scaleb(-2))
    day = st.dates(datetime.date(1990, 1, 1), datetime.date(2040, 1, 1))
    code = st.integers(0, 999).map("{:05}".format)
    rows = data.draw(st.lists(st.tuples(label, amount, day, code), min_size=1, max_size=6))
    rows[0] = (
        *rows[0][:2],
        rows[0][2].replace(day=25),
        rows[0][3],
    )  # so that the order of day and month shows
    number, date = data.draw(st.sampled_from(NUMBER_STYLES)), data.draw(st.sampled_from(DATE_STYLES))
    stream = io.StringIO()
    writer = csv.writer(
        stream,
        delimiter=data.draw(st.sampled_from(",;\t|")),
        quoting=data.draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        lineterminator=data.draw(st.sampled_from(["\n", "\r\n"])),
    )
    writer.writerow(["label", "amount", "day", "code"])
    writer.writerows([label, number(amount), day.strftime(date), code] for label, amount, day, code in rows)
    shared_bench.write("any.csv", stream.getvalue(), encoding)
    assert shared_bench.rows("FROM 'any.csv'") == [
        [label, float(amount), str(day), code] for label, amount, day, code in rows
    ]


def test_a_number_saved_as_text_in_a_workbook_follows_its_neighbours(bench):
    rows = [["item", "count", "price", "weight"], ["a", "1.200", "3,50", None], ["b", "7", "12,25", None]]
    bench.write("t.xlsx", saved(workbook(S=rows)))
    output = bench.output("table_query", sql='SELECT sum("count") FROM t')
    assert output["rows"] == [[1207]]
    assert "1.200 is ambiguous" in output["notes"][0]
    rows[1][3], rows[2][3] = 1.234, 2.0
    bench.write("t.xlsx", saved(workbook(S=rows)))
    assert bench.rows("SELECT sum(weight) FROM t") == [[3.234]]
