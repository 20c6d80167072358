"""A plain request, taken apart into what is to be done and what is handed over."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence

from oxcart.core.text import HAN, QUOTED, quoted_in

CALCULATE = re.compile(r"(?i)\b(?:calculate|compute|evaluate|work out)\b|算")

_N = r"((?<![\d.])\d+(?:\.\d+)?)"
_SIGNS = {
    r"(?<=\d),(?=\d{3}(?!\d))": "",
    rf"(?:sum of |\badd ){_N} (?:and|to) {_N}": r"\1+\2",
    rf"(?:product of |\bmultiply ){_N} (?:and|by) {_N}": r"\1*\2",
    rf"\bdivide {_N} by {_N}": r"\1/\2",
    rf"{_N} ?[和与] ?{_N} ?[的之]和": r"\1+\2",
    rf"{_N} ?[和与] ?{_N} ?[的之]乘?积": r"\1*\2",
    r"\bplus\b|\badd\b|加上?": "+",
    r"\bminus\b|\bsubtract\b|减去?|−": "-",
    r"\bdivided? by\b|除以|÷": "/",
    r"\btimes\b|\bmultipl(?:ied|y) by\b|乘[以上]?|×|(?<=[\d)]) ?x ?(?=[\d(])": "*",
    r" ?\bto the power of\b ?": "^",
    rf" ?的 ?{_N} ?次[方幂]": r"^\1",
    r" ?(?:\bsquared\b|的平方(?!根))": "^2",
    r" ?(?:\bcubed\b|的立方(?!根))": "^3",
    r" ?的阶乘": "!",
    rf"{_N} ?% of ": r"\1/100*",
    rf"(?<=[\d)]) ?的 ?{_N} ?%": r"*\1/100",
    rf"square root of {_N}|{_N} ?的平方根|根号 ?{_N}": r"sqrt(\1\2\3)",
}
_THEN = re.compile(r"(?i)[ ,]{0,4}(?:(?:and )?then|然后再?|再) *(?=[-+*/])")
_FUNCTIONS = "sqrt|cbrt|log(?:10|2)?|ln|exp|pow|round|floor|ceil|abs|min|max|sum|mean|a?(?:sin|cos|tan)"
_ARITHMETIC = re.compile(
    rf"(?:(?<![A-Za-z])(?:(?:{_FUNCTIONS}|factorial|gcd|lcm|comb|radians|degrees|days)\(|pi(?![A-Za-z]))"
    r"|[\d.()+\-*/^% ]|(?<=\d)[eE](?=[-+]?\d)|(?<=\d)!(?= *[-+*/])"
    r"|(?<=[\d)i]),(?=(?:[^()\n]|\([^()]*\)){0,200}\)))+"
)
_IS_A_SUM = re.compile(r"[\d)i!] *(?:[+\-*/^%]|\*\*|//) *[\d(a-z.-]|[a-z]\d*\(")
_DATE = re.compile(r"\d{4}([-/])\d\d?\1\d\d?|\d\d?/\d\d?/\d{4}")
_MONTH_OR_RANGE = re.compile(r"\d+-\d+")
FENCED = re.compile(r"```\w*\n(.*?)\n?```", re.DOTALL)
_OF_SEVERAL_LINES = ("text", "content", "code")
_JOINT = re.compile(r"(?:[\s,;，；、]|\band\b){1,20}\Z")


def expression_in(text: str, *, is_asked_for: bool = False) -> str | None:
    """The longest stretch of arithmetic in the text. A date or a lone number does not count."""
    is_asked_for |= bool(CALCULATE.search(text) or not re.search(r"(?i)\b(?!what|is)[a-z]|[月年日天]", text))
    text = unicodedata.normalize("NFKC", text.replace("²", "^2").replace("³", "^3"))
    for words, sign in _SIGNS.items():
        text = re.sub(words, sign, text, flags=re.IGNORECASE)
    first, *later = _THEN.split(text)
    runs = (run.strip(", ").rstrip(". ") for run in _ARITHMETIC.findall(first))
    sums = [
        run
        for run in runs
        if _IS_A_SUM.search(run)
        and not _DATE.fullmatch(run)
        and (is_asked_for or not _MONTH_OR_RANGE.fullmatch(run))
    ]
    expression = max(sums, key=len, default=None)
    if expression is None:
        return None
    for step in filter(None, map(_ARITHMETIC.match, later)):
        expression = f"({expression}) {step[0].rstrip('. ')}"
    return expression


def masked(text: str) -> str:
    """The text with quotes and fenced blocks blanked out. Positions in it stay the same."""
    for literal in (FENCED, QUOTED):
        text = literal.sub(lambda found: "\0" * len(found[0]), text)
    return text


def unquoted(text: str) -> str:
    literal = FENCED.fullmatch(text.strip()) or QUOTED.fullmatch(text.strip())
    return (literal[1] or literal[2]) if literal and literal[1] != "" else text.strip()


def fields_in(request: str, keys: Collection[str]) -> tuple[dict[str, str], str]:
    """The fields, and the rest of the request. A value lasts until the next key or the end of its line."""
    names = "|".join(map(re.escape, keys)) or "(?!)"
    # No space before `=`, since that is how a line of a program looks.
    starts = list(re.finditer(rf"(?<![A-Za-z0-9_./])({names})(?:[ \t]*[:：]|=)\s*", masked(request)))
    fields, rest, kept_from = {}, "", 0
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), len(request)], strict=False):
        value = request[start.end() : end]
        value = value if start[1] in _OF_SEVERAL_LINES else value.partition("\n")[0]
        rest, kept_from = rest + request[kept_from : start.start()], start.end() + len(value)
        if given := unquoted(_JOINT.sub("", value)):
            fields[start[1]] = given
    return fields, rest + request[kept_from:]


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


CONVERT = re.compile(
    r"(?i)\b(?:convert|turn|export|save|transform|reformat|format\b.*\bas\b)|转|导出|[存改变理][成为]|格式化"
)
CODE = re.compile(r"(?m)\bprint\(|^[ \t]*(?:import \w|from [\w.]+ import|def \w+\()")
BREAK = re.compile(r"[:：](?!//)|\n|\Z")

_FORMAT = r"(?<![A-Za-z_.])(markdown|md|jsonl|json|csv|ya?ml|xlsx|excel|html|bullet)(?![A-Za-z_])"
_INTO_FORMAT = re.compile(rf"(?i)(?:\b(?:as|to|into)\b|[为成])\s*(?:an? )?{_FORMAT}")
_AROUND_TEXT = re.compile(
    r"(?is)(?:\b(?:convert|turn|transform|format)\b|[把将])\s*(.{0,1000}?)"
    rf"(?:\b(?:as|to|into)\b|(?:转[换化]?|整理|格式化|[改变])[为成])\s*(?:an? )?{_FORMAT}"
)
_POINTER = re.compile(
    r"(?i)(?:(?:the|this|these|that|it|them|my|following|above|below|text|lines|list|content|data|notes)\b\s*"
    r"|以[上下]|[上下][面述列]|这[段些个几]?|它|的|文[字本]|内容|数据|[句话行])+(?:[:：]\s*|\Z)"
)
_MOST_BREAKS = 12


class Intent:
    """`wording` says what to do. `body` is handed over, and nothing in it is an instruction."""

    def __init__(self, wording: str, body: str, fields: Mapping[str, str], earlier: Sequence[str]) -> None:
        self.fields, self.body = fields, unquoted(body)
        self.whole = wording if body in wording else f"{wording}\n{body}"
        self.quotes = quoted_in(self.whole)
        paths = dict(paths_in(wording))
        if given := fields.get("path"):
            first = next((path for path, _ in paths_in(given) if given.startswith(path)), given)
            paths = {first: False} | paths
        self.paths = [path for path, is_new in paths.items() if not is_new]
        self.new_file = next((path for path, is_new in paths.items() if is_new), None)
        self.phrase = next((quote for quote in self.quotes if quote not in paths), None)
        self.handed_over = self.body or self.phrase
        before = (path for text in reversed(earlier) for path, is_new in paths_in(text) if not is_new)
        self.path = next(iter(self.paths), None) or (None if self.handed_over else next(before, None))
        self.instruction = QUOTED.sub(" ", without_paths(wording))
        self.expression = expression_in(without_paths(wording))

    @property
    def code(self) -> str | None:
        if fenced := FENCED.search(self.whole):
            return fenced[1]
        if self.handed_over and CODE.search(self.handed_over):
            return self.handed_over
        start = CODE.search(self.whole)
        return start and self.whole[start.start() : self.whole.rfind(")") + 1]

    @property
    def sql(self) -> str | None:
        found = re.search(r"(?s)\b(?:SELECT|WITH)\s.*\bFROM\s.*", self.handed_over or self.whole)
        return found and found[0]

    @property
    def target_format(self) -> str | None:
        formats = _INTO_FORMAT.findall(self.instruction) or re.findall(_FORMAT, self.instruction, re.I)
        formats += re.findall(_FORMAT, self.fields.get("target_format", ""), re.I)
        target = formats[-1].lower() if formats else (self.new_file or "").rpartition(".")[2]
        return {"md": "markdown", "bullet": "markdown"}.get(target, target) or None


def readings(request: str) -> Iterator[tuple[str, str]]:
    """The ways to split a request into a `Intent`'s wording and body, the likeliest first.

    The wording grows by a line or a label at a time.
    """
    if around := _around_text(request):
        yield around
    for split in list(BREAK.finditer(masked(request)))[:_MOST_BREAKS]:
        head, body = request[: split.start()], request[split.end() :].strip()
        path = next((path for path, _ in paths_in(body)), None)
        if path and body.lstrip("\"“'`").startswith(path):
            continue
        is_data = CONVERT.search(head) or re.search(r"[\n:：{\[]", body)
        yield (head if is_data else request), body
    yield request, ""


def _around_text(request: str) -> tuple[str, str] | None:
    """A conversion whose text stands inside its sentence, or before or after it with no colon."""
    found = _AROUND_TEXT.search(masked(request))
    if not found:
        return None
    before, inner, after = request[: found.start()], request[slice(*found.span(1))], request[found.end() :]
    pointer = _POINTER.match(inner.strip())
    text = inner.strip()[pointer.end() if pointer else 0 :]
    is_labelled = re.search(r"[:：]", masked(after).partition("\n")[0])
    if is_labelled or "\0" in found[1] or any(not is_new for _, is_new in paths_in(before + inner)):
        return None
    wording = request[found.start() : found.start(1)] + " " + request[found.end(1) : found.end()]
    if text:
        return f"{before}{wording}{after}", text
    ending, *following = re.split(r"[。！]|[.!]\s|\n", after, maxsplit=1)
    text = "".join(following).strip() or before.rpartition("\n")[0].strip()
    return (wording + ending, text) if text else None
