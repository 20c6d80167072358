"""PDFs, whose order of drawing says nothing of the order of reading."""

import io

import pytest
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))


def drawn(*pages, font="Helvetica"):
    """A page is a function of the canvas, or a list of (x, y, text). A negative x is the text's right end."""
    canvas = Canvas(stream := io.BytesIO())
    for page in pages:
        canvas.setFont(font, 10)
        for x, y, text in page(canvas) or () if callable(page) else page:
            canvas.drawString(x, y, text) if x > 0 else canvas.drawRightString(-x, y, text)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def in_columns(places, rows, top=700):
    """Drawn a column at a time."""
    return [(x, top - 18 * at, row[column]) for column, x in enumerate(places) for at, row in enumerate(rows)]


def lines(bench, content):
    bench.write("a.pdf", content)
    text = bench.output("file_reader", path="a.pdf", max_chars=9000)["content"]
    return [line for line in text.splitlines() if not line.startswith("[page")]


HEADER = ["Date", "Details", "Paid out", "Paid in"]
STATEMENT = [HEADER, ["2025-03-01", "Rent", "900.00", ""], ["2025-03-05", "Refund", "", "45.00"]]


@pytest.mark.parametrize("places", [(50, 130, 300, 400), (50, 130, -350, -450)], ids=["left", "right"])
def test_an_empty_cell_keeps_its_place(bench, places):
    assert lines(bench, drawn(in_columns(places, STATEMENT))) == [" | ".join(row) for row in STATEMENT]


def test_a_header_at_the_left_belongs_to_the_figures_at_the_right(bench):
    page = in_columns((50, 130, 280, 400), STATEMENT[:1]) + in_columns(
        (50, 130, -380, -500), STATEMENT[1:], 682
    )
    assert lines(bench, drawn(page)) == [" | ".join(row) for row in STATEMENT]


def test_a_table_goes_on_over_pages_even_where_a_column_is_empty(bench):
    more = [["2025-04-01", "Wages", "", "1,200.00"], ["2025-04-02", "Gift", "", "5.00"]]
    last = [HEADER, ["2025-05-01", "Rent", "900.00", ""]]
    bench.write(
        "bank.pdf", drawn(*(in_columns((50, 130, -350, -450), each) for each in (STATEMENT, more, last)))
    )
    result = bench.result("table_query", sql="SELECT sum(Paid_out), sum(Paid_in) FROM bank")
    assert (result.output["rows"], str(result.sources[0])) == ([[1800, 1250]], "bank.pdf, page 1")


@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
@pytest.mark.parametrize("rules", ["GRID", "LINEBELOW", None])
def test_a_row_with_a_wrapped_cell_is_one_line(bench, align, rules):
    rows = [
        ["Job", "Crew", "Hours"],
        ["Mend the gate", "Ash", "3"],
        ["Repaint the long north stairwell", "Elm", "16"],
        ["Sweep", "Oak", "2"],
    ]
    style = [("VALIGN", (0, 0), (-1, -1), align), *[(rules, (0, 0), (-1, -1), 0.5, "black")] * bool(rules)]
    SimpleDocTemplate(stream := io.BytesIO()).build(
        [Table([list(map(Paragraph, row)) for row in rows], [110, 60, 60], style=style)]
    )
    assert lines(bench, stream.getvalue()) == [" | ".join(row) for row in rows]


def test_a_label_that_is_merged_down_is_in_each_row(bench):
    rows = [["Zone", "Service", "Price"], ["Coast", "Slow", "6"], ["", "Fast", "11"]]
    style = [
        ("GRID", (0, 0), (-1, -1), 0.5, "black"),
        ("SPAN", (0, 1), (0, 2)),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
    ]
    SimpleDocTemplate(stream := io.BytesIO()).build([Table(rows, style=style)])
    assert lines(bench, stream.getvalue())[1:] == ["Coast | Slow | 6", "Coast | Fast | 11"]


def test_a_column_of_prose_is_read_to_its_end(bench):
    left = [
        "The ferry will run twice a day from",
        "the start of May, and every ticket",
        "will be sold on board.",
    ]
    right = [
        "The library closes for repairs to",
        "its roof in June, and opens again",
        "when the work is done.",
    ]
    page = [(50, 740, "News from the harbour, for all of those who live or work on the island this year")]
    page += [(x, 700 - 12 * at, side[at]) for at in range(3) for x, side in ((50, left), (260, right))]
    assert lines(bench, drawn(page))[1:] == [" ".join(left), " ".join(right)]


def test_raised_and_struck_figures_do_not_join_their_neighbours(bench):
    text = "We have 480<super>2</super> members, on the 4<super>th</super>, at <strike>100</strike> 80 each."
    SimpleDocTemplate(stream := io.BytesIO()).build([Paragraph(text)])
    assert lines(bench, stream.getvalue()) == ["We have 480^2 members, on the 4th, at ~~100~~ 80 each."]


def test_a_word_that_is_split_at_a_lines_end_is_whole(bench):
    page = [
        (50, 700, "Ask for a well-known form for your reim-"),
        (50, 688, "bursement, which is a very well-"),
        (50, 676, "known rule."),
    ]
    assert lines(bench, drawn(page)) == [
        "Ask for a well-known form for your reimbursement, which is a very well-known rule."
    ]
    page = [(50, 700, "员工出差回来以后，应当在三十日内办理报"), (50, 686, "销手续。")]
    assert lines(bench, drawn(page, font="STSong-Light")) == [
        "员工出差回来以后，应当在三十日内办理报销手续。"
    ]


def test_the_lines_of_a_chinese_form_stay_apart(bench):
    form = ["销售方名称：杭州云帆贸易有限公司", "开户行及账号：建设银行湖滨支行"]
    page = [(50, 700 - 14 * at, text) for at, text in enumerate(form)]
    assert lines(bench, drawn(page, font="STSong-Light")) == form


def test_text_that_runs_over_a_figure_does_not_join_it(bench):
    assert lines(bench, drawn([(50, 700, "Bills 141 14400"), (105, 700, "2640")])) == ["Bills 141 14400 2640"]


def test_a_page_on_its_side_is_read_like_any_other(bench):
    def page(canvas):
        canvas.rotate(90)
        return in_columns((50, 130, 300, 400), STATEMENT, top=-100)

    assert lines(bench, drawn(page)) == [" | ".join(row) for row in STATEMENT]


def test_fields_stand_beside_their_labels_and_comments_are_read(bench):
    def page(canvas):
        canvas.acroForm.textfield(name="Text1", value="4711", x=120, y=695, height=16)
        for y, value in ((648, "Basic"), (598, "Premium")):
            canvas.acroForm.radio(name="cover", value=value, selected=value == "Premium", x=50, y=y, size=10)
        canvas.textAnnotation("Agreed at 1,950", Rect=(300, 300, 320, 320))
        return [(50, 700, "Policy number"), (65, 650, "Basic"), (65, 600, "Premium")]

    assert lines(bench, drawn(page)) == [
        *("Policy number 4711", "☐ Basic", "☒ Premium"),
        *("Form field Text1: 4711", "Form field cover: Premium", "Comment: Agreed at 1,950"),
    ]


def scan_of(content, stamp=""):
    import pypdfium2

    picture = pypdfium2.PdfDocument(content)[0].render(scale=2).to_pil()

    def page(canvas):
        canvas.drawImage(ImageReader(picture), 0, 0, 595, 842)
        return [(50, 20, stamp)]

    return drawn(page), picture


def test_a_stamp_does_not_hide_that_a_page_is_a_scan(without_ocr):
    without_ocr.write(
        "a.pdf",
        scan_of(drawn([(50, 700, "Fine: 30")]), "Signed electronically on 2025-01-05, envelope 4F21-88AC")[0],
    )
    (note,) = without_ocr.output("file_reader", path="a.pdf")["notes"]
    assert "scanned pages, which were not read: 1" in note


def test_a_photo_is_read_by_ocr_and_marked_so(bench):
    rows = [["Fruit", "Crates", "Returned"], ["Apples", "14", ""], ["Pears", "", "25"]]
    picture = scan_of(drawn(in_columns((50, 130, 220), rows, top=810)))[1]
    picture.crop((60, 0, 600, 300)).save(bench.folder / "slip.png")
    output = bench.output("local_file_search", query="crates")
    assert output["results"][0]["snippet"].startswith("(OCR)")
    assert output["notes"] == ["slip.png is a picture. That text is from OCR, which may mistake a figure."]
    assert bench.rows("SELECT sum(Crates), sum(Returned) FROM 'slip.png'") == [[14, 25]]


def test_glyphs_that_the_font_does_not_name_are_not_taken_for_letters(without_ocr):
    def unnamed(content):
        return content.replace(b"/UniGB-UCS2-H", b"/Identity-H").replace(b"(GB1)", b"(Identity)")

    def mostly_latin(canvas):
        canvas.drawString(50, 600, "仓库")
        canvas.setFont("Helvetica", 10)
        return [(50, 700, "The rent for the store is 6800 a month.")]

    without_ocr.write("a.pdf", unnamed(drawn(mostly_latin, [(50, 700, "仓库月租" * 8)], font="STSong-Light")))
    output = without_ocr.output("file_reader", path="a.pdf")
    assert output["content"].endswith("6800 a month.\n\ufffd\ufffd")
    assert "which were not read: 2" in output["notes"][0]
