"""Word, web pages, slides, mail and the rest: each is read as its own program shows it."""

import io
import json
import os
from email.message import EmailMessage

import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from oxcart import register_reader
from support.command import oxcart
from support.documents import saved, xlsx, zipped

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006"
SPACES = f'xmlns:w="urn:w" xmlns:m="{OFFICE}/math" xmlns:r="{OFFICE}/relationships"'


def lines(bench, name, content):
    bench.write(name, content)
    return bench.output("file_reader", path=name)["content"].splitlines()


def word(body, links="", **parts):
    members = {f"word/{name}.xml": f"<w:{name} {SPACES}>{xml}</w:{name}>" for name, xml in parts.items()}
    members["word/document.xml"] = f"<w:document {SPACES}><w:body>{body}</w:body></w:document>"
    members["word/_rels/document.xml.rels"] = f"<Relationships>{links}</Relationships>"
    return zipped(members | {"word/part.html": "<p>Due <b>30 May</b>"})


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r>"


def field(data):
    return f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'


def math(tag, **parts):
    inner = "".join(f"<m:{name}><m:r><m:t>{text}</m:t></m:r></m:{name}>" for name, text in parts.items())
    return f"<m:oMath><m:{tag}>{inner}</m:{tag}></m:oMath>"


@pytest.mark.parametrize(
    ("paragraph", "text"),
    [
        (run("50 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("g"), "50 μg"),
        (run("-", '<w:rFonts w:ascii="Symbol"/>') + run("18"), "−18"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + run(" Paid"), "☑ Paid"),
        (run("100", "<w:vanish/>") + run("80"), "80"),
        (run("100", '<w:rStyle w:val="Draft"/>') + run("80", '<w:vanish w:val="0"/>'), "80"),
        (run("1") + math("f", num=3, den=4), "1 3/4"),
        (math("f", num="a+b", den=2), "(a+b)/2"),
        (math("sSup", e=10, sup=3), "10^3"),
        (math("rad", e=16), "√16"),
        (field("<w:checkBox><w:checked/></w:checkBox>") + run(" No"), "☒ No"),
        (
            field(
                '<w:ddList><w:result w:val="1"/><w:listEntry w:val="S"/><w:listEntry w:val="M"/></w:ddList>'
            ),
            "M",
        ),
        (f'<w:hyperlink r:id="a">{run("Book")}</w:hyperlink>', "Book (https://example.org/desk)"),
    ],
)
def test_a_word_paragraph(bench, paragraph, text):
    styles = '<w:style w:styleId="Note"><w:rPr><w:vanish/></w:rPr></w:style>'
    styles += '<w:style w:styleId="Draft"><w:basedOn w:val="Note"/></w:style>'
    link = '<Relationship Id="a" Target="https://example.org/desk" TargetMode="External"/>'
    assert lines(bench, "a.docx", word(f"<w:p>{paragraph}</w:p>", link, styles=styles)) == [text]


def test_clauses_have_the_numbers_that_word_shows(bench):
    forms = [("chineseCounting", "第%1条", 10), ("lowerLetter", "(%2)", 1), ("upperRoman", "%2.%3", 4)]
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="{start}"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for at, (form, text, start) in enumerate(forms)
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="105"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{number}"><w:abstractNumId w:val="0"/>{own}</w:num>'
        for number, own in ((1, ""), (2, restart))
    )
    body = "".join(
        f'<w:p><w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{number}"/></w:numPr></w:pPr>'
        f"{run('x')}</w:p>"
        for number, level in [(1, 0), (1, 1), (1, 1), (1, 2), (1, 0), (1, 1), (2, 0), (2, 0)]
    )
    labels = [line.removesuffix(" x") for line in lines(bench, "a.docx", word(body, numbering=numbering))]
    assert labels == ["第十条", "(a)", "(b)", "b.IV", "第十一条", "(a)", "第一百零五条", "第一百零六条"]


def test_merged_and_late_cells_footnotes_and_embedded_html_in_word(bench):
    def cell(text, setting=""):
        return f"<w:tc><w:tcPr>{setting}</w:tcPr><w:p>{run(text)}</w:p></w:tc>"

    rows = [
        cell("Zone") + cell("Fee"),
        cell("Hills", '<w:vMerge w:val="restart"/>') + cell("9"),
        cell("", "<w:vMerge/>") + cell("15"),
        '<w:trPr><w:gridBefore w:val="1"/></w:trPr>' + cell("4"),
    ]
    body = f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    body += f'<w:p>{run("Pool: 4")}<w:r><w:footnoteReference w:id="7"/></w:r></w:p><w:altChunk r:id="a"/>'
    note = f'<w:footnote w:id="7"><w:p>{run("Adults")}</w:p></w:footnote>'
    content = word(body, '<Relationship Id="a" Target="part.html"/>', footnotes=note)
    assert lines(bench, "fees.docx", content)[2:] == [
        "Hills | 15",
        " | 4",
        "Pool: 4^1",
        "Due 30 May",
        "^1 Adults",
    ]
    assert bench.rows("SELECT sum(Fee) FROM fees WHERE Zone = 'Hills'") == [[24]]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ('<span style="DISPLAY: none">0004</span>4200', "4200"),
        ("<style>.key, .x {display:none}</style><b class='a key'>0004</b>4200<i hidden>1</i>", "4200"),
        ("<style>@media print {.key {display:none}}</style><b class=key>4200</b>", "4200"),
        ("<p>480<sup>2</sup> on the 4<sup>th</sup>", "480^2 on the 4th"),
        ("<input type=checkbox checked>Tea <select><option>S<option selected>M</select>", "☒ Tea M"),
    ],
)
def test_a_web_page(bench, page, text):
    assert lines(bench, "a.html", page) == [text]


def opendocument(body):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "style")
    )
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/></style:style>'
        for name, look in (("up", 'style:text-position="super 58%"'), ("off", 'text:display="none"'))
    )
    content = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    content += f"<office:body><office:text><text:p>{body}</text:p></office:text></office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "content.xml": f"<office:document-content {spaces}>{content}</office:document-content>",
        }
    )


RTF = (
    rb"{\rtf1\ansi{\fonttbl{\f0\fswiss Arial;}{\f1\fcharset2 Symbol;}{\f2\fcharset134 SimSun;}}\pard\f0 "
    rb"480{\super 2} for {\v 100}{\deleted 90}80 {\f1 m}g {\f2\'d6\'d0}\u25991?\par}"
)
EPUB = {
    "META-INF/container.xml": '<container><rootfile full-path="in/book.opf"/></container>',
    "in/book.opf": '<package><item id="b" href="b%201.xhtml"/><itemref idref="b"/></package>',
    "in/b 1.xhtml": "<p>480<sup>2</sup> for <i hidden>100</i>80 μg 中文</p>",
}
ALIKE = {
    "a.rtf": RTF,
    "really-rtf.doc": RTF,
    "really-html.doc": f"<html>{EPUB['in/b 1.xhtml']}",
    "a.epub": zipped(EPUB),
    "a.odt": opendocument(
        '480<text:span text:style-name="up">2</text:span> for '
        '<text:span text:style-name="off">100</text:span>80 μg 中文'
    ),
}


@pytest.mark.parametrize("name", ALIKE)
def test_raised_and_hidden_figures_in_other_formats(bench, name):
    assert lines(bench, name, ALIKE[name]) == ["480^2 for 80 μg 中文"]


def test_slides_are_pages_with_their_charts_and_notes(bench):
    deck, data = pptx.Presentation(), CategoryChartData()
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = "Plan"
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    data.categories = ["Spring", "Autumn"]
    data.add_series("Guests", [842, 310])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9000, 9000, data)
    slide.notes_slide.notes_text_frame.text = "Up a tenth"
    assert lines(bench, "a.pptx", saved(deck)) == [
        *("[page 1]", "Plan", "[page 2]"),
        *("Chart | Guests", "Spring | 842", "Autumn | 310", "Speaker's note: Up a tenth"),
    ]


def test_a_mail_is_read_with_its_attachments_and_names_those_that_are_not(bench):
    mail, earlier = EmailMessage(), EmailMessage()
    earlier.set_content("The gate code is 7731.")
    mail["Subject"] = "预算会议"
    mail.set_content("周四下午三点", charset="gb2312", cte="base64")
    for name, content in {"costs.xlsx": xlsx(S=[["Hall", 415]]), "old.zip": b"PK", ".env": b"KEY=1"}.items():
        mail.add_attachment(content, "application", "octet-stream", filename=name)
    mail.add_attachment(earlier)
    bench.write("a.eml", bytes(mail))
    output = bench.output("file_reader", path="a.eml")
    assert output["content"].splitlines() == [
        *("Subject: 预算会议", "周四下午三点", "Attachment: costs.xlsx", "Hall | 415", "Attachment: old.zip"),
        *("Attachment: message.eml", "The gate code is 7731."),
    ]
    assert output["notes"] == ["a.eml/old.zip is in a format that Oxcart cannot read. Unpack it."]


def test_a_programmers_reader_serves_reading_search_and_queries(bench):
    bench.write("stock.tally", bytes([0, 3, 0, 4]))
    assert bench.output("local_file_search", query="shelf")["results"] == []
    register_reader(
        ".tally",
        lambda data: "shelf | jars\n--|--\n" + "".join(f"S{at} | {n}\n" for at, n in enumerate(data)),
    )
    assert bench.output("local_file_search", query="shelf")["results"][0]["path"] == "stock.tally"
    assert bench.rows("SELECT sum(jars) FROM stock") == [[7]]
    register_reader("tally", lambda data: io.StringIO(data).read())
    assert (
        "The reader for .tally failed on stock.tally"
        in bench.error("file_reader", path="stock.tally").message
    )


def test_an_installed_packages_reader_serves_the_command_only_when_named(tmp_path, folder, monkeypatch):
    (info := tmp_path / "site/jars-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: jars\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[oxcart.readers]\njars = jars:read\n")
    (tmp_path / "site/jars.py").write_text("def read(data):\n    return f'{sum(data)} jars'\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    (folder / "stock.jars").write_bytes(bytes([0, 3, 4]))
    read = ("tool", "call", "file_reader", "--args", '{"path": "stock.jars"}', "--dir", folder)
    assert json.loads(oxcart(*read).stdout)["error"]["code"] == "unsupported_format"
    assert json.loads(oxcart(*read, "--readers", "jars").stdout)["output"]["content"] == "7 jars"
