"""Which of a column's values a question means.

A guided model must filter by each of them, so a value that only happens to be spelt like one of the
question's words, as grade A is like "a" and 是 like that of 是多少, would silently narrow the answer.
"""

import re
from collections.abc import Iterable, Sequence

from oxcart.core.text import HAN, mentions, quoted_in

BLANK = ""
"""What "unpaid" means in a column that has only ticks."""

_YES = frozenset("yes y true 1 是 有 √ ✓ ✔ ✅".split())
_NO = frozenset("no n false 0 否 无 不是 × ✗ ❌".split())
_CROSSES = frozenset({"x"})  # a tick, where a column holds nothing else
_EVERYDAY = frozenset(
    "a i am an as at be by do if in is it me my no of on or so to up us we all and any are can the".split()
)
_CONTRACTION = re.compile(r"(?i)(?<=\w)['’](?:[stmd]|re|ll|ve)\b")
_CHINESE_GRAMMAR = re.compile(
    "最.|[大小高低多少]于|多少|大[约概]|以[上下]|一[共下些]|[是有]|(?<![为是=和与、])中(?![等级号型档杯])"
)
_FLAG_WORDS = re.compile(r"(?i)^(?:is|has|was)[ _]|是否|有无|已经?|[?？]")
_REMARK = re.compile(r"[(（].*")
_DENIAL = re.compile(
    r"(?i)(?:(?:\b(?:not|no|never|without|yet to)|n['’]t) (?:(?:yet|been|be|an?|the|any|have) )*"
    r"|\b(?:un|in|non[- ]?)|(?:[没未不无非]|[没未]有|不是))$"
)
_SAID_TO_BE_NO = re.compile(r"(?i) ?(?:is |=|[为是]) ?(?:(?:no|false|blank|empty)\b|[否空])")
_A_STATE = re.compile(r"(?i)(?:[^e]ed|paid|sent|done|sold|active|present|absent|valid|able|due)$")
_USED_AS_A_NUMBER = (
    r"(?i)\b(?:average|mean|median|total|sum|most|fewest|least)(?: of| the)* {0}"
    r"|\b(?:share|percent(?:age)?|proportion|fraction|rate)\b|率|比例|占比"
)
_ASKS_WHETHER = (
    r"(?i)\b(?:whether|(?:by|per|each) {0})|^\W*(?:is|are|was|were|has|have|did|does)\b"
    r"|是否|有没有|[按各].?{0}|{0}.{{0,3}}(?:吗|了没)"
)


def is_yes_or_no(categories: Sequence[str]) -> bool:
    values = {value.casefold() for value in categories}
    return bool(values) and (values <= _YES | _NO or values == _CROSSES)


def flags_meant(
    question: str, column: str, categories: Sequence[str], headers: Sequence[str]
) -> tuple[str, ...]:
    """In a yes-or-no column called Paid, "paid" means yes, and "unpaid" or "has not paid" no."""
    name = _state_in(column)
    subject = _pattern_for(name)
    # Most of a wide table's columns end here, before each is compared with every other.
    if not (name and re.search(subject, question, re.IGNORECASE)):
        return ()
    question = _without_headers(question, name, [header for header in headers if header != column])
    # The last, since a follow-up is appended to the question before.
    *_, said = None, *re.finditer(subject, question, re.IGNORECASE)
    if said is None:
        return ()
    after = question[said.end() :]
    for value in categories:
        if re.match(rf"(?i)\W*(?:is |[为是])?\W*{re.escape(value)}(?![a-z多几什谁哪])", after):
            return (value,)
    if re.search(_ASKS_WHETHER.format(subject), question):
        return ()
    is_denied = _DENIAL.search(question[: said.start()]) or _SAID_TO_BE_NO.match(after)
    wanted = _NO if is_denied else _YES | _CROSSES
    meant = tuple(value for value in categories if value.casefold() in wanted)
    return meant or ((BLANK,) if is_denied or _names_a_flag(column) else ())


def bits_meant(question: str, column: str, headers: Sequence[str]) -> tuple[str, ...]:
    """Zeros and ones may also be a count, so the column's name or a "not" must say that they are a flag."""
    meant = flags_meant(question, column, ("0", "1"), headers)
    if not meant or re.search(_USED_AS_A_NUMBER.format(_pattern_for(_state_in(column))), question):
        return ()
    return meant if _names_a_flag(column) or meant == ("0",) else ()


def _state_in(column: str) -> str:
    return _FLAG_WORDS.sub("", _REMARK.sub("", column)).strip()


def _names_a_flag(column: str) -> bool:
    return bool(_FLAG_WORDS.search(column) or _A_STATE.search(_state_in(column)))


def _pattern_for(name: str) -> str:
    if re.fullmatch(f"[{HAN}]", name):  # alone, the 付 of 已付 is also that of 支付宝
        return f"(?:(?<=[已经没未有不]){name}|{name}(?=[了过]))"
    words = (re.escape(word.removesuffix("s") or word) + "s?" for word in re.split("[ _]+", name))
    return rf"(?:(?<![a-z])|(?<=\b[ui]n)|(?<=\bnon)){'[ _-]'.join(words)}(?![a-z])"


def values_meant(question: str, column: str, found: Iterable[str], headers: Sequence[str]) -> tuple[str, ...]:
    """Of those that were found somewhere in the question's text. One inside a longer one does not count."""
    meant = [value for value in found if _is_meant(value, _without_headers(question, value, headers), column)]
    return tuple(value for value in meant if not any(value in other and value != other for other in meant))


def _without_headers(question: str, value: str, headers: Sequence[str]) -> str:
    """The department 销售 is not meant by the column 销售额."""
    for header in headers:
        if len(header) > len(value) and mentions(header, value):
            question = re.sub(re.escape(header), " ", question, flags=re.IGNORECASE)
    return question


def _is_meant(value: str, question: str, column: str) -> bool:
    if value in quoted_in(question):
        return True
    if re.fullmatch(f"[{HAN}]", value):
        is_beside_column = column + value in question or value + column[:2] in question
        return is_beside_column or value in _CHINESE_GRAMMAR.sub(" ", question)
    if len(value) <= 2:
        question = _CONTRACTION.sub("", question)
    if value.casefold() in _EVERYDAY:
        return _stands_out(value, question, column)
    plurals = ("", "s", "es") if len(value) > 2 else ("",)
    return any(mentions(question, value + plural) for plural in plurals)


def _stands_out(value: str, question: str, column: str) -> bool:
    """Whether an everyday English word is used as a value."""
    name, word = re.escape(column), rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])"
    uses = [
        rf"(?i:{name}(?: is| of|:| =) {word})",
        rf"{word}(?:[?.,]|$)",
        rf"{word} ?[{HAN}]|[{HAN}] ?{word}",
    ]
    if value == "I":
        uses.append(rf"(?i:{name}) {word}")
    elif not value.islower():
        uses.append(rf"[^.?!] {word}")  # capitals that no sentence's start explains
    return re.search("|".join(uses), question) is not None
