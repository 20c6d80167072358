"""The files that a piece of text names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from oxcart.core.errors import ToolError
from oxcart.core.text import HAN
from oxcart.files.file import File, fold
from oxcart.files.listing import Listing
from oxcart.files.readers import listed_format
from oxcart.files.workspace import Workspace

_LOOKED_AT_CHARS = 4000
_MOST_NAMES = 12
_NAME = re.compile(
    r"[^\s\"'`,;:!?()\[\]<>，。；：！？、（）《》「」“”‘’]{0,240}?"
    r"(\.[A-Za-z][A-Za-z0-9]{0,7})(?![A-Za-z0-9_/]|\.[A-Za-z])"
)
_MAKE_IN_CHINESE = (
    "(?:[存名换转出写][为成到至入]|叫做?|文件名[是用]"
    "|(?:生成|创建|新建|导出|输出)(?:一?[个份张])?(?:新的|新?文件)?)"
)
# Chinese has no spaces, so a name would start with the words that lead up to it.
_CHINESE_LEAD_IN = re.compile(
    rf"^[{HAN}]*(?:{_MAKE_IN_CHINESE}|看一?下|看看|根据|打开|读取|把|[{HAN}](?=[A-Za-z]{{3}}))(?=[^.])"
)


@dataclass
class Named:
    found: list[File] = field(default_factory=list)
    missing: dict[str, ToolError] = field(default_factory=dict)
    """Each name that leads to no file, with the reason."""


def named_files(text: str, workspace: Workspace) -> Named:
    text = text[:_LOOKED_AT_CHARS]
    named = Named()
    candidates = [name for name in _NAME.finditer(text) if not name[0].startswith("//")][:_MOST_NAMES]
    listing = workspace.listing() if candidates else Listing()
    files = listing.own + listing.outputs
    for candidate in candidates:
        kind = listed_format(candidate[1])
        name = _listed_name_ending(text[: candidate.end()], files) or _CHINESE_LEAD_IN.sub("", candidate[0])
        if name == candidate[1] or "*" in name.strip("*") or name.startswith("*."):
            continue  # an extension alone, or a pattern
        try:
            file = workspace.resolve(name)
        except ToolError as error:
            if kind and not kind.remedy:  # as opposed to example.com, Node.js or book.pages
                named.missing[name] = error
        else:
            if file.name not in (known.name for known in named.found):
                named.found.append(file)
    return named


def file_names_in(text: str) -> list[str]:
    """Those with a suffix that Oxcart reads or writes, whether or not there is such a file."""
    found = (each for each in _NAME.finditer(text[:_LOOKED_AT_CHARS]) if "//" not in each[0])
    known = (each[0] for each in found if listed_format(each[1]) or each[1] == ".svg")
    names = (_CHINESE_LEAD_IN.sub("", name).strip("*_") for name in known)
    return [name for name in dict.fromkeys(names) if not name.startswith(".")]


def without_names(text: str, names: Iterable[str]) -> str:
    """The words and figures of a file's name say nothing about what is asked of it."""
    for name in names:
        text = text.replace(name, " ").replace(name.rpartition("/")[2], " ")
    return text


def _listed_name_ending(text: str, files: list[File]) -> str | None:
    """The longest file name or path that the text ends with. This finds names with spaces and brackets."""
    ending = fold(text[-300:]).replace("\\", "/")
    extension = ending[ending.rfind(".") :]
    best = ""
    for file in files:
        if not file.name.lower().endswith(extension):
            continue
        parts = file.name.split("/")
        for start in range(len(parts)):
            name = "/".join(parts[start:])
            before = ending.removesuffix(fold(name))
            is_whole = before != ending and not re.search(r"[a-z0-9_/.-]$", before.removesuffix("./"))
            if is_whole and len(name) > len(best):
                best = name
    return best or None
