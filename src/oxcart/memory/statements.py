"""Whether a new statement repeats an old one, adds to it or contradicts it.

It goes by wording, in English and Chinese. In doubt it says "addition", which loses nothing.
"""

import re
from dataclasses import dataclass
from typing import Literal

from oxcart.core.figures import figures_in
from oxcart.core.sentences import is_question, sentences_in
from oxcart.core.text import HAN
from oxcart.search.terms import content_terms, terms

Relation = Literal["duplicate", "addition", "contradiction"]

REQUEST = re.compile(
    r"(?i)^\W*(?:please,? )?(?:remember|note|keep in mind|don['’]?t forget|for the record|FYI)"
    r"(?: that\b| this:|[:,]| (?=(?:my|our|the|I|we)\b))\s*"
    r"|^(?:请你?|麻烦你?)?(?:帮我)?(?:记住|记一下|记下来?|别忘了)[：:，,\s]*"
)
"""The words with which a user asks for the rest to be remembered."""
CHANGE = re.compile(
    r"(?i)^\W*(?:no|sorry|correction|update|I was wrong)[:,.]"
    r"|\b(?:actually|now|instead|from now on|these days|new)\b,?"
    r"|^(?:不对|更正|纠正|说错了)(?:一下)?[：:，,]?|现在|其实|已经?(?=[改换搬变])|新(?=的)"
)
_AS_BEFORE = re.compile(r"(?i),? (?:and )?(?:not|rather than) [^,]+$(?<=\d)|, not [^,]+$|[，,](?:而?不是).+$")
_CHANGED_TO = re.compile(
    r"(?i)\b(?:(?:has|have|was|is) (?:been )?)?(?:changed|switched|rose|risen|fell|gone up|moved) to\b"
    r"|[改换变](?:成|为|到)了?|[涨降]到了?"
)
_MOVED = re.compile(r"(?i)\b(?:have |has )?moved to\b|搬[到去]了?")
_ONE_AT_A_TIME = {
    "home": r"\bliv(?:es?|ing) (?:in|at|on)\b|住在",
    "work": r"\bworks? (?:at|for)\b|就职于",
    "name": r"\b(?:is|am|are) (?:called|named)\b|(?:['’]s )?\bname is\b|的?名字[是叫]|叫做?",
    "place": r"\b(?:is|are) (?:kept|stored|parked|based) (?:in|at|on)\b|[放停]在",
}
_IS = re.compile(r"(?i)\b(?:is|are|am|costs?)\b|['’](?:m|re)\b|: | = |[是为：]")
_NEGATION = re.compile(
    r"(?i)\b(?:not|never|no longer|any ?more)\b|\b(?:do|does|is|are|ca|wo)n['’]t\b|不再?|没有?"
)
_WHOSE = re.compile(r"(?i)\b(?:your|his|her|their)\b|[你他她]")
_KINDS = [
    set(terms(words))
    for words in (
        "monday tuesday wednesday thursday friday saturday sunday 周一 周二 周三 周四 周五 周六 周日",
        "january february march april may june july august september october november december",
        "red orange yellow green blue purple pink brown black white grey 红色 黄色 绿色 蓝色 黑色 白色",
    )
]
"""A thing has one of each at a time."""
_PARTICLES = frozenset("了 的".split())


@dataclass(frozen=True)
class _Claim:
    subject: frozenset[str]
    verb: str
    value: frozenset[str]
    kinds: frozenset[object]
    """Of its value: a figure, a name, a weekday."""
    is_negated: bool
    is_a_change: bool


def relation(new: str, old: str) -> Relation:
    """Of two sentences."""
    if is_question(new) or is_question(old):
        return "duplicate" if new == old else "addition"
    later, earlier = _claim_in(new), _claim_in(old)
    same_subject = later.subject == earlier.subject and later.verb == earlier.verb
    if same_subject and (later.subject or later.value) and later.value <= earlier.value:
        if later.is_negated != earlier.is_negated:
            return "contradiction"
        return "duplicate" if _keeps_order(new, old) else "addition"
    if not same_subject or later.is_negated or earlier.is_negated or earlier.value <= later.value:
        return "addition"
    return "contradiction" if _excludes(later, earlier) else "addition"


def merged(old: str, new: str) -> tuple[Relation, str]:
    """The old text with each sentence of the new one in place of those it contradicts, or at its end."""
    found: set[Relation] = set()
    text, added = old, []
    for sentence in sentences_in(new):
        relations = {each: relation(sentence, each) for each in sentences_in(old)}
        for each in (each for each in relations if relations[each] == "contradiction"):
            bullet = re.match(r"(?:[-*+] )?", each)
            text = text.replace(each[bullet.end() if bullet else 0 :], sentence)
        if set(relations.values()) <= {"addition"}:
            added.append(sentence)
        found |= set(relations.values())
    text = "\n".join([text.rstrip(), *added]) if added else text
    return "contradiction" if "contradiction" in found else "addition" if added else "duplicate", text


def query_for(statement: str) -> str:
    """Finds what it may contradict, which after a move shares no word with it."""
    return f"{statement} lives 住在" if _MOVED.search(statement) else statement


def _excludes(later: _Claim, earlier: _Claim) -> bool:
    if later.verb in _ONE_AT_A_TIME:
        return True
    if not later.verb or not later.subject:  # as in "I like tea" and "I am tall"
        return False
    if later.kinds or earlier.kinds:
        return bool(later.kinds & earlier.kinds) and _are_alike(later, earlier)
    # "My favourite drink" has one value, where "my dog" is many things.
    return later.is_a_change or (len(later.subject) > 1 and len(later.value) == len(earlier.value) == 1)


def _are_alike(later: _Claim, earlier: _Claim) -> bool:
    """ "3 years old" and "12 kilos" are not."""
    mine, theirs = (
        {word for word in each.value if word.isalpha() and word.islower()} for each in (later, earlier)
    )
    return later.kinds != {"figure"} or later.is_a_change or mine <= theirs or theirs <= mine


def _keeps_order(new: str, old: str) -> bool:
    """ "Ida owes Tom" is not "Tom owes Ida"."""
    shared = content_terms(new) & content_terms(old)
    mine, theirs = ([word for word in dict.fromkeys(terms(each)) if word in shared] for each in (new, old))
    return mine == theirs


def _claim_in(sentence: str) -> _Claim:
    sentence = _AS_BEFORE.sub("", REQUEST.sub("", sentence.lstrip("-*+ ")).rstrip(".。!！"))
    is_a_change = bool(CHANGE.search(sentence) or _CHANGED_TO.search(sentence))
    sentence = CHANGE.sub(" ", sentence)
    is_negated = _NEGATION.search(sentence) is not None
    sentence = _NEGATION.sub(
        lambda found: " is " if found[0].lower().startswith(("is", "are")) else " ", sentence
    )
    subject, verb, value = _parts_of(" ".join(sentence.split()))
    owners = [owner.lower() for owner in _WHOSE.findall(subject)]
    return _Claim(
        _words_in(subject).union(owners), verb, _words_in(value), _kinds_in(value), is_negated, is_a_change
    )


def _parts_of(sentence: str) -> tuple[str, str, str]:
    moved = _MOVED.search(sentence)
    if moved and not _kinds_in(sentence[moved.end() :]) - {"name"}:  # and not a meeting, to Friday
        return sentence[: moved.start()], "home", sentence[moved.end() :]
    patterns = [*_ONE_AT_A_TIME.items(), ("is", _CHANGED_TO.pattern), ("is", _IS.pattern)]
    for verb, pattern in patterns:
        if found := re.search(pattern, sentence, re.IGNORECASE):
            return sentence[: found.start()], verb, sentence[found.end() :]
    figures = figures_in(sentence)
    at = re.search(r"[\d:.,-]*$", sentence[: sentence.rfind(figures[-1])]) if figures else None
    if at and len(content_terms(sentence[: at.start()])) > 1:  # as in "The shop opens at 9"
        return sentence[: at.start()], "is", sentence[at.start() :]
    return "", "", sentence


def _words_in(text: str) -> frozenset[str]:
    """Figures count whole, and a capital letter is a name and no stop word."""
    return (
        frozenset([*content_terms(text), *figures_in(text), *re.findall(r"(?<= )[A-HJ-Z]\b", text)])
        - _PARTICLES
    )


def _kinds_in(value: str) -> frozenset[object]:
    words = set(terms(value))
    if listed := frozenset(at for at, kind in enumerate(_KINDS) if words & kind):
        return listed
    if figures_in(value):
        return frozenset(["figure"])
    return frozenset(
        ["name"] if re.match(r"\s*(?:in |at |on )?[A-Z]", value) or _is_chinese_name(value) else []
    )


def _is_chinese_name(value: str) -> bool:
    if not re.search(f"[{HAN}]", value):
        return False
    import rjieba

    return any(tag in ("nr", "nrfg", "ns", "nt") for _, tag in rjieba.tag(value.strip())[:1])
