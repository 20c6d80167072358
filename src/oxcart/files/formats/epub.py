"""E-books: web pages in a set order."""

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.files.encoding import decode
from oxcart.files.file import File
from oxcart.files.formats import html
from oxcart.files.formats.archive import attribute, beside, open_package
from oxcart.files.passages import Line, Parsed, numbered


def read(file: File, limits: Limits) -> Parsed:
    lines: list[Line] = []
    with open_package(file, limits, "an e-book") as package:
        contents = attribute(package.xml("META-INF/container.xml").find(".//{*}rootfile"), "full-path")
        root = package.xml(contents)
        parts = {item.get("id"): beside(contents, item.get("href", "")) for item in root.iter("{*}item")}
        chapters = [parts[each.get("idref")] for each in root.iter("{*}itemref")]
        if not chapters:
            raise file.damaged("it lists no chapters")
        locked = package.xml("META-INF/encryption.xml").iter("{*}CipherReference")
        if not set(chapters).isdisjoint(each.get("URI") for each in locked):
            message = f"{file.name} is copy-protected. Use a copy that is not."
            raise ToolError(message, ErrorCode.ENCRYPTED_FILE)
        for chapter in chapters:
            lines += html.read(decode(package.read(chapter), f"{file.name}/{chapter}").text)
    return Parsed(numbered(lines))
