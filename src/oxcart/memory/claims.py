"""What a sentence claims, taken apart by its wording, in English and Chinese."""

import re
from dataclasses import dataclass

from oxcart.core.text import HAN
from oxcart.memory.telling import CORRECTION, REQUEST
from oxcart.search.terms import terms

ONE_AT_A_TIME = {
    "home": r"\bliv(?:es?|ing) (?:in|at|on)\b|\b(?:am|is|are) based in\b|[住家]在",
    "work": r"\bworks? (?:at|for)\b|就职于|在(?=.{1,10}(?:工作|上班)$)",
    "name": r"\b(?:is|am|are) (?:called|named)\b|(?:'s )?\bname is\b|^call me\b|的?名字[是叫]|叫做?",
    "place": r"\b(?:is|are) (?:kept|stored|parked) (?:in|at|on)\b|[放停]在",
}
MOVED = re.compile(r"(?i)\b(?:have |has )?moved to\b|搬[到去]了?")
_CHANGED_TO = re.compile(
    r"(?i)\b(?:(?:has|have|was|is) (?:been )?)?"
    r"(?:changed|rose|risen|fell|moved|(?:went|gone) (?:up|down)) to\b"
    r"|[改换变][成为到]了?|[涨降]到了?"
)
_VERBS = [
    *ONE_AT_A_TIME.items(),
    ("is", _CHANGED_TO.pattern),
    ("prefers", r"\bprefers?\b|更喜欢"),
    ("is", r"\b(?:is|are|am|costs?)\b|[是为]"),
    ("label", ": | = |："),
]
_NOW = re.compile(r"(?i)\b(?:actually|now|instead|from now on|these days|new)\b,?|现在|其实|已经|新(?=的)")
_WHEN = re.compile(r"(?i),? \b(?:last (?:week|month|year)|yesterday|recently)\b")
_AS_BEFORE = re.compile(r"(?i)(?:, (?:and )?not|,? rather than) [^,]+$|[，,]而?不是.+$")
_NEGATION = re.compile(
    r"(?i)\b(?:(?:do|does) )?(?:not|never|no longer|any ?more|stopped|quit|gave up)\b|不再?|没有?"
)
_OWNER = re.compile(r"(?i)\b(?:your|his|her|their|\w+(?='s ))\b|[你他她]|(?<=我)[^的]{1,3}(?=的)")
_VALUE = re.compile(r"(?a)(?<!\w)-?[$€£¥]?\d(?:[\w.:/-]*\w)?%?|\b[A-Za-z]+[-_]?\d[\w-]*|\b[A-Z][+#]+")
"""Figures and codes, whose signs and case count."""
_KINDS = {
    "weekday": r"(?i:\b(?:mon|tues|wednes|thurs|fri|satur|sun)days?\b)|(?:周|星期)[一二三四五六日天]",
    "date": r"\b(?:January|February|March|April|May|June|July|August|September|October|November|December)\b"
    r"|\d ?月|\d{4}-\d\d-\d\d",
    "share": r"\d ?%",
    "figure": r"\d",
    "colour": r"\b(?:red|orange|yellow|green|blue|purple|pink|brown|black|white|grey)\b|[红黄绿蓝黑白紫]色",
    "name": r"(?<=\s)(?!I\b)[A-Z]|\w(?:教授|老师|经理|医生|先生|女士)",
}
_NUMBERS = "two three four five six seven eight nine ten eleven twelve".split()
_CHINESE_NUMBER = re.compile(
    r"(?<![周期一二两三四五六七八九十])([两二三四五六七八九十])(?=[只个辆台岁点月日号])"
)
_FILLER = frozenset(
    terms("a an the is am are i my our of on in at to for per has have got s as and very really currently")
    + "我 我们 的 了 是 很 对 在 有".split()
)


@dataclass(frozen=True)
class Claim:
    subject: frozenset[str]
    verb: str
    """One of `_VERBS`; or empty, and all is in `value`."""
    value: tuple[str, ...]
    kind: str
    """Of its value; see `kind_of`."""
    owners: frozenset[str]
    """Other than the user: the wife of "my wife's birthday"."""
    is_negated: bool
    is_a_change: bool

    @property
    def words(self) -> frozenset[str]:
        return self.subject.union(self.value)


def claim_in(sentence: str) -> Claim:
    text = _plain(_AS_BEFORE.sub("", REQUEST.sub("", sentence.lstrip("-*+ ")).rstrip(".。!！")))
    is_a_change = any(cue.search(text) for cue in (CORRECTION, _NOW, _CHANGED_TO, MOVED))
    is_negated = _NEGATION.search(text) is not None
    for cue in (CORRECTION, _NOW, _WHEN, _NEGATION):
        text = cue.sub("", text)
    subject, verb, value = _parts_of(" ".join(text.split()))
    owners = frozenset(owner.lower() for owner in _OWNER.findall(subject))
    return Claim(
        frozenset(_words_in(subject)), verb, _words_in(value), kind_of(value), owners, is_negated, is_a_change
    )


def kind_of(value: str) -> str:
    """Such as "date" or "name", of which a thing has one at a time. Empty for other words."""
    kind = next((kind for kind, pattern in _KINDS.items() if re.search(pattern, value)), "")
    if kind or not re.search(f"[{HAN}]", value):
        return kind
    import rjieba

    return "name" if rjieba.tag(value.strip())[0][1] in ("nr", "nrfg", "ns", "nt", "nz") else ""


def _plain(text: str) -> str:
    """With one spelling for contractions and numbers."""
    text = re.sub(r"'m\b", " am", text.replace("’", "'"))
    text = re.sub(r"'ve\b", " have", re.sub(r"n't\b", " not", text))
    text = re.sub(r"(?<=\d),(?=\d{3})|(?<=\d)(?:st|nd|rd|th)\b", "", text)
    text = re.sub(rf"\b(?:{'|'.join(_NUMBERS)})\b", lambda found: str(_NUMBERS.index(found[0]) + 2), text)
    return _CHINESE_NUMBER.sub(lambda found: str(max(2, "两二三四五六七八九十".index(found[0]) + 1)), text)


def _parts_of(text: str) -> tuple[str, str, str]:
    moved = MOVED.search(text)
    if moved and kind_of(text[moved.end() :]) in ("name", ""):  # and not a meeting, to Friday
        return text[: moved.start()], "home", text[moved.end() :]
    for verb, pattern in _VERBS:
        if found := re.search(pattern, text, re.IGNORECASE):
            return text[: found.start()], verb, text[found.end() :]
    # As in "The shop opens at 9" and "I have 2 cats". What someone once did is never overruled.
    starts = [found.start() for kind in ("weekday", "date") for found in re.finditer(_KINDS[kind], text)][:1]
    starts = starts or [found.start() for found in _VALUE.finditer(text)][-1:]
    if starts and not re.search(
        r"\w+ed\b|\b(?:ran|bought|sold|paid|spent|was|were|went|had)\b|过|[买花]了", text
    ):
        return text[: starts[0]], "is", text[starts[0] :]
    return "", "", text


def _words_in(text: str) -> tuple[str, ...]:
    letters = re.findall(r"(?<= )[A-HJ-Z]\b(?![+#-])", text)  # "plan A"
    words = [*_VALUE.findall(text), *letters, *terms(_VALUE.sub(" ", text))]
    return tuple(dict.fromkeys(word for word in words if word not in _FILLER))
