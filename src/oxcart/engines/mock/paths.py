"""The paths in a plain request, which in Chinese have no spaces around them."""

import re
from collections.abc import Iterator

from oxcart.core.text import HAN, QUOTED, quoted_in

_SUFFIX = r"\.(?:txt|md|[ct]sv|xls[xm]?|ods|parquet|jsonl?|ya?ml|toml|pdf|docx|html?|xml|log|ini|rst|py)"
_PATH = re.compile(rf"(?i)(?<![\w./\\-])[\w./\\-]{{1,240}}?{_SUFFIX}(?![A-Za-z0-9_/]|\.[A-Za-z])")
_AFTER_SUFFIX = re.compile(rf"(?i)({_SUFFIX})(?=[{HAN}])")
_LEAD_IN = re.compile(
    rf"^[{HAN}]*(?:读取|阅读|打开|查看|看看|一下|分析|统计|总结|[存名换转出写][为成到入]|[把将读])"
    rf"(?:文件|表格)?(?=[^./])|^[{HAN}]+(?=[A-Za-z]{{3}}|\.+/)"
)
_NEW_FILE = re.compile(r"(?i)(?:\b(?:as|to|into|called|named)|[为成到入])\s*(?:file\s*|文件\s*)?[\"“'`]?$")


def paths_in(text: str) -> Iterator[tuple[str, bool]]:
    """Each path, and whether it is the name for a new file. In quotes, a path may have spaces."""
    quoted = [quote for quote in quoted_in(text) if re.search(rf"(?i){_SUFFIX}$", quote)]
    rest = _AFTER_SUFFIX.sub(r"\1 ", QUOTED.sub(" ", text))
    for path in [*quoted, *(_LEAD_IN.sub("", found[0]) for found in _PATH.finditer(rest))]:
        before = text[: text.find(path)]
        yield path, bool(_NEW_FILE.search(before[-30:])) and not re.search(r"(?i)according to\s*$", before)


def without_paths(text: str) -> str:
    for path, _ in paths_in(text):
        text = text.replace(path, " ")
    return text
