import docx
import pytest
from docx.oxml import parse_xml

from support.documents import encrypted_pdf, ods, pdf, saved, xls, xlsx, zipped

TEXTS = [
    *(
        ("货架 7 号：螺丝，Größe 5 €", name)
        for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
    ),
    *(
        (text, "gb18030")
        for text in (
            "成都",
            "城市,销量",
            "联系人：王鑫、李婷",
            "型号A型",
            "第1季度 Q1 收入",
        )
    ),
    *((text, "big5") for text in ("台北", "會議記錄：下週三開會", "工作日誌", "姓名,電話")),
    *((text, "cp1252") for text in ("Müller", "“café” – 5 €", "São João, ação", "£5 ½")),
    ("Отчёт о продажах за первый квартал", "cp1251"),
    ("会議は来週の水曜日に行います。", "cp932"),
    ("다음 주 수요일에 회의가 있습니다 참석해 주세요", "cp949"),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("text", "encoding"), TEXTS)
def test_text_is_read_whatever_its_encoding_and_line_ends(bench, text, encoding, line_end):
    bench.write("笔记.TXT", f"{text}{line_end}end{line_end}", encoding)
    output = bench.output("file_reader", path="笔记.txt")
    assert (output["content"], output["source"], output["truncated"]) == (f"{text}\nend\n", "笔记.TXT", False)
    assert bool(output["notes"]) != encoding.startswith("utf")


def test_a_stray_byte_in_utf8_is_named_and_spoils_nothing_else(bench):
    bench.write("a.log", "第一行没有问题\n第二行".encode()[:-1])
    output = bench.output("file_reader", path="a.log")
    assert output["content"].startswith("第一行没有问题\n第二")
    assert "line 2" in output["notes"][0]


def test_a_cut_is_told_and_reading_can_go_on_from_it(bench):
    bench.write("long.txt", "".join(f"line {number}\n" for number in range(1, 1001)))
    output = bench.output("file_reader", path="long.txt", max_chars=24)
    assert (output["content"], output["num_chars"], output["truncated"]) == (
        "line 1\nline 2\nline 3\nlin",
        24,
        True,
    )
    assert "start_line=4" in output["notes"][0]
    result = bench.result("file_reader", path="long.txt", start_line=500, end_line=501)
    assert (result.text, str(result.sources[0])) == ("line 500\nline 501", "long.txt, lines 500-501")
    assert "ends at line" in bench.error("file_reader", path="long.txt", start_line=5000).message


def word_document():
    document = docx.Document()
    document.add_heading("Harbour", 1)
    document.add_paragraph("Ropes are inspected monthly. " * 30)
    document.add_heading("Cranes", 2)
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Item", "Load", "Gantry", "40 t"], strict=True):
        cell.text = text
    return saved(document)


SHEETS = {"Ropes": [["Item", "Metres"], ["Hawser", 200]], "Cranes": [["Item", "Load"], ["Gantry", "40 t"]]}
PLACES = [
    ("a.md", "# Harbour\n\nRopes.\n\n## Cranes\n\nThe gantry lifts 40 t.\n", "Harbour > Cranes", "line 7"),
    ("a.md", "| Item | Load |\n|--|--|\n| Gantry | 40 t |\n", "Item | Load", "line 3"),
    ("a.txt", "Cranes\n======\nThe gantry lifts 40 t.\n", "Cranes", "line 3"),
    ("a.log", "10:00 start\n10:01 \x1b[31mgantry\x1b[0m at 40 t\n10:02 stop\n", "10:01 gantry at", "line 2"),
    (
        "a.py",
        "class Cranes:\n    def load(self):\n        return 'gantry 40 t'\n",
        "class Cranes > def load",
        "lines 2-3",
    ),
    (
        "a.json",
        '{"harbour":{"ropes":[1],"cranes":[{"\\u578b":"gantry","load":"40 t"}]}}',
        "harbour > cranes\n型: gantry",
        "line 1",
    ),
    ("a.jsonl", '{"item": "rope"}\n{"item": "gantry", "load": "40 t"}\n', "item: gantry", "line 2"),
    ("a.yaml", "harbour:\n  ropes: 3\n  cranes:\n    gantry: 40 t\n", "harbour > cranes", "lines 3-4"),
    ("a.toml", "[ropes]\nn = 3\n[harbour.cranes]\ngantry = '40 t'\n", "harbour.cranes", "lines 3-4"),
    (
        "a.html",
        "<h1>Harbour</h1>\n<script>gantry()</script>\n<h2>Cranes</h2>\n<p>A <b>gan</b>try: 40&nbsp;t</p>",
        "Harbour > Cranes",
        "line 4",
    ),
    (
        "a.htm",
        "<table>\n<tr><th>Item<th>Load\n<tr><td><p>Gantry</p><td>40 t</table>",
        "Item | Load\nGantry | 40 t",
        "line 3",
    ),
    ("a.csv", "Item;Load\nGantry;40 t\n", "Item;Load", "line 2"),
    (
        "a.PDF",
        pdf([(11, "Ropes are inspected monthly."), (18, "Cranes")], [(11, "The gantry lifts 40 t.")]),
        "Cranes",
        "page 2",
    ),
    ("a.docx", word_document(), "Harbour > Cranes\nItem | Load", "line 5"),
    ("a.xlsx", xlsx(**SHEETS), "Item | Load", "sheet Cranes, line 2"),
    ("a.xls", xls(**SHEETS), "Item | Load", "sheet Cranes, line 2"),
    ("a.ods", ods(**SHEETS), "Item | Load", "sheet Cranes, line 2"),
]


@pytest.mark.parametrize(("name", "content", "context", "place"), PLACES, ids=[case[0] for case in PLACES])
def test_a_passage_knows_its_place_and_keeps_its_heading(bench, name, content, context, place):
    bench.write(name, content)
    for result in (
        bench.result("file_reader", path=name, query="gantries"),
        bench.result("local_file_search", query="gantry"),
    ):
        (source,) = result.sources
        assert str(source) == f"{name}, {place}"
        assert context in source.excerpt
        assert "40 t" in result.text
    assert "40 t" in bench.output("file_reader", path=name)["content"]


def test_a_fact_in_a_long_file_costs_a_few_lines(bench):
    filler = "今天仓库一切正常，货物按时发出，没有异常情况。" * 3000
    bench.write("日志.txt", f"{filler}新叉车的编号是 FK-2291。{filler}", "gb18030")
    content = bench.output("file_reader", path="日志.txt", query="叉车编号")["content"]
    assert "FK-2291" in content
    assert len(content) < 200


def test_pages_and_sheets_can_be_asked_for(bench):
    bench.write("a.pdf", pdf([(11, "One")], [(11, "Two")]))
    bench.write("a.xlsx", xlsx(**SHEETS))
    assert bench.output("file_reader", path="a.pdf", page=2)["content"] == "[page 2]\nTwo"
    assert (
        bench.output("file_reader", path="a.xlsx", sheet="cranes")["content"]
        == "[sheet Cranes]\nItem | Load\nGantry | 40 t"
    )
    assert "Ropes, Cranes" in bench.error("file_reader", path="a.xlsx", sheet="Boats").message


def test_word_gives_tracked_insertions_and_footers_but_not_deletions(bench):
    document = docx.Document()
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    paragraph = document.add_paragraph("The fee is ")._p
    paragraph.append(parse_xml(f"<w:del {space}><w:r><w:delText>10</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {space}><w:r><w:t>12</w:t></w:r></w:ins>"))
    document.sections[0].footer.paragraphs[0].text = "Reference K-9"
    bench.write("a.docx", saved(document))
    assert bench.output("file_reader", path="a.docx")["content"] == "The fee is 12\nReference K-9"


def test_a_partly_scanned_pdf_names_the_pages_that_were_not_read(without_ocr):
    without_ocr.write("a.pdf", pdf([(11, "Cover")], None))
    assert without_ocr.output("file_reader", path="a.pdf")["notes"] == [
        "a.pdf has scanned pages, which were not read: 2. Install Oxcart's extra `ocr` to read such files."
    ]


REFUSALS = [
    ("scan.pdf", pdf(None, None), "scanned_document", "scanned"),
    ("locked.pdf", encrypted_pdf(), "encrypted_file", "encrypted"),
    (
        "locked.xlsx",
        b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"),
        "encrypted_file",
        "encrypted",
    ),
    ("cut.pdf", b"%PDF-1.4\n1 0", "unreadable_file", "damaged"),
    ("cut.docx", word_document()[:5000], "unreadable_file", "truncated"),
    ("empty.xlsx", b"", "unreadable_file", "empty"),
    ("bomb.docx", zipped({"word/document.xml": b" " * 60_000_000}), "too_large", "unpacks to 60 MB"),
    ("bomb.xlsx", zipped({"xl/sharedStrings.xml": b" " * 60_000_000}), "too_large", "unpacks to 60 MB"),
    ("photo.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "scanned_document", "extra `ocr`"),
    ("program.exe", b"MZ" + bytes(range(256)), "unsupported_format", "binary"),
    ("old.doc", b"\xd0\xcf\x11\xe0", "unreadable_file", "damaged"),
    ("plan.pages", zipped({"a": "b"}), "unsupported_format", "Save it as a PDF"),
]


@pytest.mark.parametrize(("name", "content", "code", "words"), REFUSALS, ids=[case[0] for case in REFUSALS])
def test_what_cannot_be_read_says_why(without_ocr, name, content, code, words):
    without_ocr.write(name, content)
    error = without_ocr.error("file_reader", path=name)
    assert error.code == code
    assert words in error.message


def test_a_bare_name_resolves_only_when_it_is_unique(bench):
    for name in ("2024/plan.md", "2025/plan.md", "2025/cafe\u0301.md"):
        bench.write(name, name)
    assert bench.output("file_reader", path="Café.md")["source"] == "2025/cafe\u0301.md"
    assert bench.error("file_reader", path="plan.md").code == "ambiguous_name"
    for missing in ("2026/plan.md", "plans.md"):
        error = bench.error("file_reader", path=missing)
        assert (error.code, error.message) == (
            "not_found",
            f"{missing} does not exist. Similar names: 2024/plan.md, 2025/plan.md.",
        )
