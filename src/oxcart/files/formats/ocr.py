"""Scans and photos, through the extra `ocr`. Its models come in its wheel, so nothing is fetched."""

import os
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.files.file import File
from oxcart.files.formats.pdf.geometry import Rules, Word
from oxcart.files.formats.pdf.lines import Pages, lines_of_pages
from oxcart.files.formats.pdf.order import blocks_in_order
from oxcart.files.passages import Line, Parsed, numbered
from oxcart.files.readers import FROM_OCR, has_ocr

REMEDY = "Install Oxcart's extra `ocr` to read such files."
_MARK = "(OCR)"
_SMALLEST_SIDE = 16


def marked(line: Line) -> Line:
    return line._replace(heading=f"{_MARK} {line.heading}".strip())


def read(file: File, limits: Limits) -> Parsed:
    file.check_size(limits.document_bytes)
    if not has_ocr():
        raise ToolError(f"{file.name} is a picture. {REMEDY}", ErrorCode.SCANNED_DOCUMENT)
    from PIL import Image, ImageOps, ImageSequence

    try:
        with Image.open(file.location) as image:
            frames = ImageSequence.Iterator(image) if image.format == "TIFF" else [image]
            seen = [blocks_in_order(words_in(ImageOps.exif_transpose(frame)), Rules()) for frame in frames]
    except (OSError, Image.DecompressionBombError) as error:
        raise file.damaged("it is damaged, too large, or not a picture") from error
    pages: Pages = dict(enumerate(seen, start=1)) if len(seen) > 1 else {None: seen[0]}
    lines = [marked(line) for line in lines_of_pages(pages)]
    note = f"{file.name} is a picture. {FROM_OCR if lines else 'OCR found no text in it.'}"
    return Parsed(lines if len(seen) > 1 else numbered(lines), (note,))


def words_in(picture: Any) -> list[Word]:
    """Each is a phrase, in fact. A page that lies askew, on its side or upside down is turned back."""
    if min(picture.size) < _SMALLEST_SIDE:
        return []
    found = _found_in(picture)
    upright = sum(abs(box[3][1] - box[0][1]) > 1.5 * abs(box[1][0] - box[0][0]) for box, _ in found)
    if upright * 2 > len(found):
        found = _found_in(picture := picture.rotate(90, expand=True))
    if found and _is_upside_down(picture, [box for box, _ in found]):
        found = _found_in(picture.rotate(180))
    slopes = [
        (box[1][1] - box[0][1]) / (box[1][0] - box[0][0])
        for box, _ in found
        if box[1][0] - box[0][0] > 4 * (box[3][1] - box[0][1]) > 0
    ]
    slope, heights = median(slopes or [0]), [box[3][1] - box[0][1] for box, _ in found]
    words = []
    for (box, text), height in zip(found, heights, strict=True):
        x, y = (sum(corner[axis] for corner in box) / 4 for axis in (0, 1))
        # A box's height follows its letters, so only a far larger one tells of larger type.
        size = 0.8 * (height if height > 1.5 * median(heights) else median(heights))
        words.append(Word(f"{text} ", box[0][0] + slope * y, box[1][0] + slope * y, y - slope * x, size))
    return words


def _found_in(picture: Any) -> list[tuple[Any, str]]:
    result = _engine()(picture, use_det=True, use_cls=False, use_rec=True)
    pairs = zip(result.boxes.tolist(), result.txts, strict=True) if getattr(result, "txts", None) else ()
    return [(box, text.strip()) for box, text in pairs if text.strip()]


def _is_upside_down(picture: Any, boxes: list[Any]) -> bool:
    longest = sorted(boxes, key=lambda box: box[0][0] - box[1][0])[:7]
    crops = [
        picture.convert("RGB").crop((*box[0], max(box[2][0], box[0][0] + 2), max(box[2][1], box[0][1] + 2)))
        for box in longest
    ]
    verdicts = [_engine()(crop, use_det=False, use_cls=True, use_rec=False).cls_res[0] for crop in crops]
    return sum(label == "180" for label, _ in verdicts) * 2 > len(verdicts)


@cache
def _engine() -> Any:
    # Or ONNX Runtime keeps a device id and reports to Microsoft.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import rapidocr

    models = Path(rapidocr.__file__).parent / "models"
    paths = {
        f"{part}.model_path": str(next(models.glob(f"*{part.lower()}*.onnx")))
        for part in ("Det", "Cls", "Rec")
    }
    return rapidocr.RapidOCR(params={"Global.log_level": "critical", **paths})
