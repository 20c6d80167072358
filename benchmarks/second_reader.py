"""Oxcart's reading of a folder of files beside another library's, by the figures that each finds.

    pip install pdfplumber python-docx python-pptx openpyxl beautifulsoup4
    python benchmarks/second_reader.py FOLDER

A figure that the other reader has and Oxcart lacks was lost, or run into its neighbour, by one of the two.
Each such file is listed, to be looked at. It does not check that a figure is in its right row or column.
"""

import argparse
import io
import re
import time
import warnings
from collections import Counter
from contextlib import closing
from pathlib import Path

from oxcart import Limits, ToolError
from oxcart.core.system.worker import Worker
from oxcart.files.documents import Reader
from oxcart.files.file import File

PAGES = 3


def of_pdf(path):
    import pdfplumber

    with pdfplumber.open(path) as document:
        pages = (page.dedupe_chars() for page in document.pages[:PAGES])
        return "\n".join(page.extract_text(x_tolerance_ratio=0.15, use_text_flow=True) for page in pages)


def of_docx(path):
    import docx

    document = docx.Document(path)
    cells = [cell for table in document.tables for row in table.rows for cell in row.cells]
    return "\n".join(each.text for each in [*document.paragraphs, *cells])


def of_pptx(path):
    import pptx

    frames = (
        shape for slide in pptx.Presentation(path).slides for shape in slide.shapes if shape.has_text_frame
    )
    return "\n".join(shape.text_frame.text for shape in frames)


def of_xlsx(path):
    import openpyxl

    sheets = (each for each in openpyxl.load_workbook(path, data_only=True) if each.sheet_state == "visible")
    cells = (
        cell for sheet in sheets if sheet.max_row * sheet.max_column < 10**6 for row in sheet for cell in row
    )
    return "\n".join(_cell(cell.value, "%" in cell.number_format) for cell in cells)


def of_xls(path):
    import xlrd

    sheets = (
        each for each in xlrd.open_workbook(path, logfile=io.StringIO()).sheets() if not each.visibility
    )
    cells = (cell for sheet in sheets for row in sheet.get_rows() for cell in row)
    return "\n".join(_cell(cell.value, False) for cell in cells if cell.ctype in (1, 2))


def of_html(path):
    import bs4

    return bs4.BeautifulSoup(path.read_bytes(), "html.parser").get_text(" ")


def _cell(value, is_percent):
    if isinstance(value, float | int) and not isinstance(value, bool):
        return f"{value * (100 if is_percent else 1):.15g}"
    return value if isinstance(value, str) else ""


def figures(text):
    return set(re.findall(r"[0-9]+(?:[.,][0-9]+)*", text))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    warnings.simplefilter("ignore")
    limits, counts, pages, seconds = Limits(), Counter(), 0, 0
    with closing(Worker(limits.memory_bytes)) as worker:
        for path in sorted(parser.parse_args().folder.rglob("*.*")):
            try:
                theirs = figures(globals()[f"of_{path.suffix[1:]}"](path))
            except Exception:
                continue  # there is no second reading
            started = time.perf_counter()
            try:
                document = Reader(limits, worker).read(File.of(path.name, str(path), path.stat()))
            except ToolError as error:
                outcome, detail = "refused", error
            else:
                if path.suffix == ".pdf" and not any("OCR" in note for note in document.notes):
                    pages += max((line.page for line in document.lines()), default=1)
                    seconds += time.perf_counter() - started
                lost = sorted(theirs - figures(document.text()))
                outcome = "agrees" if not lost else "differs, with a note" if document.gaps else "differs"
                detail = f"{len(lost)} of {len(theirs)}: {lost[:8]}"
            counts[path.suffix, outcome] += 1
            if outcome != "agrees":
                print(f"{path.name} {outcome}: {detail}", flush=True)
    for (suffix, outcome), count in sorted(counts.items()):
        print(f"| {suffix} | {outcome} | {count} |")
    print(f"{pages / (seconds or 1):.0f} PDF pages a second")


if __name__ == "__main__":
    main()
