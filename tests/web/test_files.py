"""Uploads, downloads, passages and Markdown."""

import docx
import pytest

from oxcart.testing import call
from oxcart.web.markdown import pieces_of


def cited(passage):
    return [(line["number"], line["text"]) for line in passage["lines"] if line["is_cited"]]


def test_an_upload_is_read_by_every_tool_and_the_folder_stays_as_it_was(served, folder):
    before = sorted(folder.rglob("*"))
    table = "品种,重量\n带鱼,3\n黄鱼,4\n".encode("gbk")
    assert served.http.post("/api/uploads/渔获.csv", content=table).json()["path"] == "uploaded/渔获.csv"
    assert (
        served.http.post("/api/uploads/渔获.csv", content=b"a\n1\n").json()["path"] == "uploaded/渔获(1).csv"
    )
    result = served.ask(
        "渔获.csv 的总重量？", call("table_query", sql="SELECT sum(重量) FROM 渔获"), "一共 7。"
    )
    assert (result["unverified"], result["sources"][0]["path"]) == ([], "uploaded/渔获.csv")
    assert served.post("/passage", **result["sources"][0])["table"]["rows"] == [["带鱼", "3"], ["黄鱼", "4"]]
    assert (
        "黄鱼" in served.post("/tools/code_executor", code="print(open('uploaded/渔获.csv').read())")["text"]
    )
    assert "黄鱼" in served.post("/tools/local_file_search", query="黄鱼", root_dir="uploaded")["text"]
    assert served.post("/tools/file_reader", path="uploaded/../../settings.json")["error"]
    assert sorted(folder.rglob("*")) == before
    served.http.delete("/api/uploads/渔获.csv").raise_for_status()
    assert served.post("/tools/file_reader", path="uploaded/渔获.csv")["error"]["code"] == "not_found"


def test_an_upload_hides_no_file_and_goes_nowhere_else(served, folder):
    (folder / "uploaded").mkdir()
    (folder / "uploaded/a.txt").write_text("the folder's own")
    assert served.http.post("/api/uploads/a.txt", content=b"new").json()["path"] == "uploaded/a(1).txt"
    assert "the folder's own" in served.post("/tools/file_reader", path="uploaded/a.txt")["text"]
    for name in ("..%2Fb.txt", "..%5Cb.txt", "%2E%2E", ".hidden", "a%00b", "x" * 300):
        assert served.http.post(f"/api/uploads/{name}", content=b"new").status_code in (400, 404), name
    assert len(served.get("/uploads")) == 1
    assert (
        served.http.post("/api/uploads/May: 2%3F.txt", content=b"x").json()["path"] == "uploaded/May_ 2_.txt"
    )


def test_only_the_output_folder_can_be_downloaded_and_never_as_a_page(served, folder):
    (written,) = served.post("/tools/code_executor", code="open('页.html', 'w').write('<script>')")["files"]
    got = served.http.get("/api/files", params={"path": written})
    assert (got.content, got.headers["content-type"]) == (b"<script>", "application/octet-stream")
    assert got.headers["content-disposition"].startswith("attachment")
    (folder.parent / "out/link.csv").symlink_to(folder / "catch.csv")
    for path in ("../folder/catch.csv", str(folder / "catch.csv"), "link.csv", "none.txt", "."):
        assert served.http.get("/api/files", params={"path": path}).status_code in (400, 404), path


def test_a_passage_follows_its_text_and_marks_nothing_else(served, folder):
    (source,) = served.ask("What is the mooring fee?", "415 pounds.")["sources"]
    fee = "The mooring fee is 415 pounds a year."
    assert (4, fee) in cited(served.post("/passage", **source))
    (folder / "notes/boat.md").write_text("New\n" * 300 + fee)
    assert cited(served.post("/passage", **source)) == [(301, fee)]
    (folder / "notes/boat.md").write_text("# Boat\n\n## Mooring\nThe mooring fee is 520 pounds a year.\n")
    assert cited(served.post("/passage", **source)) == []
    assert served.http.post("/api/passage", json={"path": "../secret.txt"}).status_code == 400


def test_a_passage_without_line_numbers_is_found_by_its_text(served, folder):
    document = docx.Document()
    for text in [
        *(f"Clause {number} says nothing." for number in range(300)),
        "The winch is greased in May.",
    ]:
        document.add_paragraph(text)
    document.save(folder / "care.docx")
    source = served.ask("When is the winch greased?", "In May.")["sources"][0]
    assert "The winch is greased in May." in [text for _, text in cited(served.post("/passage", **source))]


@pytest.mark.parametrize(
    "text",
    [
        "12*7*3 = 252",
        "12 *7* 3",
        "2**10 and 3**2",
        "(1+2)*3*(4)",
        "单价*数量*2",
        "count(*), count(*)",
        "5~~10~~20",
        "__init__.py",
        r"\\server\share\_old\.git",
        "[1]: handbook.md",
        "[the fee](notes/船.md)",
        "<b>bold</b> <script>x</script>",
        "[a](javascript:b)",
    ],
)
def test_what_is_not_meant_as_markdown_comes_through_as_it_is(text):
    pieces = pieces_of(text)
    assert "".join(piece.text for piece in pieces if piece.kind == "text") == text
    assert [piece.text for piece in pieces if piece.kind == "open"] == ["p"]


@pytest.mark.parametrize(
    ("text", "drawn"),
    [
        ("**总计：**100元，共**“5”**个", "<p><strong>总计：</>100元，共<strong>“5”</>个</>"),
        (r"*one* ***two*** \* `a：**b`", "<p><em>one</> <em><strong>two</></> * <code>a：**b</></>"),
        ("|a|b|\n|-|-|\n|1|2|3|\n|4|`x|y`|", "<td>2|3</></><tr><td>4</><td><code>x|y</>"),
        ("```5 apples\n```\n```sql\nx\n```", "<pre>5 apples\n</><pre>x\n</>"),
    ],
)
def test_markdown_as_models_write_it(text, drawn):
    forms = {"open": "<{}>", "close": "</>", "text": "{}"}
    assert drawn in "".join(forms[piece.kind].format(piece.text) for piece in pieces_of(text))


def test_markdown_keeps_numbers_and_marks_only_whole_figures():
    pieces = pieces_of("3. **12** of 112, 12.5 or 1,12\n7. 共12个", ["12"])
    assert [piece.number for piece in pieces if piece.text == "li"] == [3, 7]
    assert [piece.text for piece in pieces if piece.kind == "unverified"] == ["12", "12"]
