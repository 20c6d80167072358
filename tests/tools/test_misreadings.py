"""Files that invite a wrong reading, each with the right one."""

import io
import json

import docx
import pytest
import xlsxwriter

from support.documents import ods, saved, workbook


@pytest.mark.parametrize(
    ("text", "sql", "value", "note"),
    [
        ("日期,n\n25/01/15,5\n25/02/16,6", "min(日期)", "2025-01-15", "year first"),
        ("d,n\n25/01/15,5\n13/02/15,6", "min(d)", "2015-01-25", "year last"),
        ("部门,n\n销售,100\n研发,200\n总额,300", "sum(n)", 300, "总额"),
        ("who,n\nAl,1\nBo,2\nCy,6\nAverage,3\nMax,6\nMin,1", "sum(n)", 9, "3 total rows"),
        ("who,n\nAl,1\nBo,2\nCy,6\nAverage,3", "sum(n)", 9, "Average"),
        ("who,n\nAl,1\nBo,2\nMax,2", "sum(n)", 5, None),
        ("who,n\nAl,1\nBo,2\nCy,6\nAll of us,9", "sum(n)", 18, "equals the sum"),
        ("item,n\nTea,5\nDim Sum,5\nRice,3", "sum(n)", 13, None),
        ("id,name,age\n1,Ann,21\n2,Bob,22\n3,,", "count(*)", 3, None),
        ("职位,n\n经理,3\n总计划员,3\n司机,4", "sum(n)", 10, None),
        ("task,who,n\nMop,Al,1\nCall the plumber about the leak,,", "count(*)", 2, None),
        ("项目,n\n甲,1\n乙,2\n合计,3\n填表人：甲,审核：乙", "sum(n)", 3, "footnote"),
        ("name,dept,n\nAnn,IT,100\n\nCy,HR,n/a\nDi,HR,300", "sum(n)", 400, "n/a"),
        ("name,dept,n\nAnn,IT,1\nBo,IT,2\n\nCy,PR,待定\nDi,HR,3", "sum(n)", 6, "待定"),
        (
            "fruit,n\napple,10\npear,20\n\nregion,revenue\nnorth,1000\nsouth,2000",
            "sum(n)",
            30,
            "second table",
        ),
        ("region,Sales to date\nNorth,25000\nSouth,48000", 'sum("Sales to date")', 73000, None),
        ("who,n\na,1.5 million\nb,800000", "sum(n)", 2300000, "1500000"),
        ("who,n\na,100.00 cr\nb,20.00", "first(n)", "100.00 cr", "kept as text"),
        ("n\n1,200\n3,400\n950", "sum(n)", 5550, "ambiguous"),
        ("月份,n\n2025.1,1\n2025.10,2", "count(DISTINCT 月份)", 2, None),
        ("sku,n\n12E3,1\n5E10,2", "first(sku)", "12E3", None),
    ],
)
def test_a_table(bench, text, sql, value, note):
    bench.write("t.csv", text)
    output = bench.output("table_query", sql=f"SELECT {sql} FROM t")
    assert output["rows"] == [[value]]
    assert note in " ".join(output["notes"]) if note else output["notes"] == []


def test_a_workbooks_merged_cells_and_number_formats(bench):
    book = workbook(S=[["no", "zip", "fee", "rate"], [1001, 501, "¥20", 0.12], [None, 12345, None, 0.5]])
    for cells in ("A2:A3", "C2:C3"):
        book["S"].merge_cells(cells)
    book["S"]["B2"].number_format, book["S"]["D2"].number_format = "00000", "0%"
    bench.write("t.xlsx", saved(book))
    output = bench.output("table_query", sql="SELECT * FROM t")
    assert output["rows"] == [[1001, "00501", 20, 0.12], [1001, "12345", None, 0.5]]
    assert "12% is 0.12" in output["notes"][0]


def test_a_number_left_under_a_merged_cell_counts_for_nothing(bench):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet, percent = book.add_worksheet(), book.add_format({"num_format": "0%"})
        sheet.write_column(0, 0, ["shop", "A", "B"])
        sheet.write(0, 1, "rate")
        sheet.merge_range(1, 1, 2, 1, 0.1, percent)
        sheet.write(2, 1, 0.1, percent)
    bench.write("t.xlsx", stream.getvalue())
    assert "A | 10%" in bench.output("file_reader", path="t.xlsx")["content"]
    assert bench.rows("SELECT sum(rate) FROM t") == [[0.1]]


def test_merged_cells_in_an_open_document_sheet(bench):
    rows = [["team", "fee", "n"], [("red", 2), (20, 2), 1], [None, None, 2], ["blue", 5, 4]]
    bench.write("t.ods", ods(S=rows))
    assert bench.rows("SELECT team, sum(fee), sum(n) FROM t GROUP BY 1 ORDER BY 1") == [
        ["blue", 5, 4],
        ["red", 20, 3],
    ]


def test_struck_text_and_merged_cells_in_a_web_page(bench):
    rows = (
        "<tr><th>Dept<th>Name<th>Pay<tr><td rowspan=2>IT<td>Al<td>5<tr><td>Bo<td>6<tr><td colspan=2>All<td>11"
    )
    bench.write("a.html", f"<p>Price <del>100</del><ins>80</ins><table>{rows}</table>")
    lines = bench.output("file_reader", path="a.html")["content"].splitlines()
    assert (lines[0], *lines[3:]) == ("Price ~~100~~80", "IT | Bo | 6", "All |  | 11")


def test_struck_text_list_numbers_and_merged_cells_in_a_word_document(bench):
    document = docx.Document()
    first = document.add_paragraph("Pay ", style="List Number")
    first.add_run("100").font.strike = True
    first.add_run("80")
    document.add_paragraph("Or 10", style="List Number").add_run("6").font.superscript = True
    cells = document.add_table(1, 3).rows[0].cells
    cells[0].merge(cells[1]).text, cells[2].text = "Rent", "900"
    document.save(stream := io.BytesIO())
    bench.write("a.docx", stream.getvalue())
    content = bench.output("file_reader", path="a.docx")["content"]
    assert content.splitlines() == ["1. Pay ~~100~~80", "2. Or 10^6", "Rent |  | 900"]


def test_a_pdfs_form_fields_are_read(bench):
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Annots[4 0 R]>>",
        "<</Type/Annot/Subtype/Widget/FT/Tx/T(amount)/V(4711)/Rect[0 0 9 9]>>",
    ]
    body = "".join(f"{number} 0 obj{text}endobj\n" for number, text in enumerate(objects, start=1))
    bench.write("f.pdf", f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>")
    assert "Form field amount: 4711" in bench.output("file_reader", path="f.pdf")["content"]


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("round(mean(120,130), 1)", 125),
        ("round(1,234.56, 1)", 1234.6),
        ("2025-06-01+30", "2025-07-01"),
        ("2025-11-11+30天", "2025-12-11"),
        ("2000/12/10", 50 / 3),
    ],
)
def test_an_expression(bench, expression, result):
    assert bench.output("calculator", expression=expression)["result"] == result


def test_a_time_of_day_is_no_key_and_a_name_is_found_without_its_number(bench):
    output = bench.output("format_converter", text="Tea at 10:30\nLunch at 12:00", target_format="json")
    assert json.loads(output["formatted_text"]) == ["Tea at 10:30", "Lunch at 12:00"]
    bench.write("a.txt", "The Trailpad15 is in stock.")
    assert bench.output("local_file_search", query="trailpad")["results"]
