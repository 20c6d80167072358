"""An email with its attachments, and a web page saved in the same form."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart

from oxcart.core.limits import Limits
from oxcart.core.text import well_formed
from oxcart.files.documents import read_embedded
from oxcart.files.encoding import decode
from oxcart.files.file import File
from oxcart.files.formats import html
from oxcart.files.passages import Line, Outline, Parsed, numbered
from oxcart.files.private import is_private

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252", "ks_c_5601-1987": "cp949"}
"""Mail programs name the first and write the second."""


def read(file: File, limits: Limits) -> Parsed:
    file.check_size(limits.document_bytes)
    data = file.read_bytes().removeprefix(BOM_UTF8).lstrip()
    message = message_from_bytes(data, policy=policy.default)
    outline, gaps = Outline(), list[str]()
    lines = [Line(well_formed(f"{name}: {message[name]}")) for name in _HEADERS if message[name]]
    outline.open(0, well_formed(str(message["Subject"] or "")))
    for part in _parts(message):
        name = well_formed(part.get_filename() or "")
        if part.get_content_type() == "message/rfc822":
            name = f"{name.removesuffix('.eml') or 'message'}.eml"
            content = bytes(next(part.iter_parts(), None) or part.get_content())
        else:
            content = part.get_payload(decode=True) or b""  # type: ignore[assignment]
        if not name and part.get_content_maintype() == "text":
            text = _text_of(content, part.get_content_charset(), file.name)
            is_page = part.get_content_subtype() == "html"
            body = html.read(text) if is_page else map(Line, filter(str.strip, text.splitlines()))
            lines += map(outline.place, body)
        elif name and (limits.hidden_files or not is_private(name)):
            attached = read_embedded(f"{file.name}/{name}", content, limits)
            lines.append(outline.place(Line(f"Attachment: {name}"), 1))
            lines += [outline.place(line._replace(page=None, sheet=None)) for line in attached.lines]
            gaps += attached.gaps
            outline.close(1)
    return Parsed(numbered(lines), gaps=tuple(gaps))


def _parts(part: MIMEPart) -> Iterator[MIMEPart]:
    """Of two forms of a body, the richer, which keeps tables. A picture within the text is a logo, mostly."""
    kind = part.get_content_maintype()
    is_inline_picture = kind == "image" and part["Content-ID"] and not part.is_attachment()
    if kind == "multipart":
        parts = list(part.iter_parts())
        if part.get_content_subtype() == "alternative":
            parts = [each for each in parts if each.get_content_type() != "text/calendar"][-1:]
        for each in parts:
            yield from _parts(each)
    elif not is_inline_picture and part.get_content_type() not in ("text/css", "application/pkcs7-signature"):
        yield part


def _text_of(content: bytes, charset: str | None, name: str) -> str:
    try:
        return content.decode(_WIDER.get(charset or "", charset or "ascii"))
    except (LookupError, UnicodeError):
        return decode(content, name).text
