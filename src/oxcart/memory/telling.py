"""Whether a user's message tells a fact, or asks for something."""

import re

from oxcart.core.sentences import is_question, sentences_in

REQUEST = re.compile(
    r"(?i)^\W*(?:(?:can|could|will) you )?(?:please,? )?(?:"
    r"(?:remember|keep in mind|do(?:n['’]?t| not) forget)(?: that\b| this:|[:,]| (?=(?:my|our|the|I|we)\b))"
    r"|(?:note|for the record|FYI)(?: that\b|[:,]))\s*"
    r"|^(?:请你?|麻烦你?)?(?:帮我)?(?:记住|记一下|记下来?|别忘了)[：:，,\s]*"
)
"""The words with which a user asks for the rest to be remembered."""
CORRECTION = re.compile(
    r"(?i)^\W*(?:(?:no|sorry|correction|update|I was wrong)[:,.]|actually,?)\s*"
    r"|^(?:不对|更正|纠正|说错了)(?:一下)?[：:，,]?"
)
_ORDER = re.compile(
    r"(?i)(?:^|[,;:] |\b(?:and|so|now|please|you) )(?:please )?(?:add|calculate|check|compare|compute|convert"
    r"|count|divide|draft|explain|find|fix|forget|give|help|imagine|list|look|make|multiply|read|rewrite|run"
    r"|say|search|show|sort|summari[sz]e|suppose|tell|translate|work out|write)\b(?! is\b| are\b|:)"
    r"|\b(?:what|which|how|if)\b"
    r"|什么|多少|哪|谁|几[个点号]|吗|怎[么样]|请|帮我|把|计算|算一下|翻译|总结|假[如设]|如果"
)
_A_VALUE = r"(?:(?:now|on|in|at|to|an?|the) )*(?:called |named |[A-Z$€£\d]|[a-z.]+[-@]?\d|\S+@)"
_HAS_A_VALUE = rf"(?:[\w'’-]+ ){{1,5}}(?:is|are|(?:has )?(?:changed|moved)|lives?|works?) {_A_VALUE}"
_OF_THE_USER = re.compile(
    rf"(?i:my|our) (?:{_HAS_A_VALUE}|favou?rite )"
    r"|I(?: now| have)? (?:live|work|moved|prefer)\b|I(?: a|['’])m allergic"
    r"|我们?的?[^，。]{1,10}?(?:(?<![总就还])是|叫|[改换][成为])|我(?:叫|住在|搬到)"
)
_OF_ANYTHING = re.compile(rf"(?!(?i:it|that|this) ){_HAS_A_VALUE}|[^，。]{{2,12}}(?:是|叫|[改换][成为])")
_LONGEST_FACT = 300


def is_an_order(message: str) -> bool:
    """Then what else it says may be only a text to work on."""
    return any(_ORDER.search(each) for each in sentences_in(message) if not is_question(each))


def fact_told_in(message: str) -> str | None:
    """What a message that asks nothing wants remembered, corrects, or states of the user's own affairs."""
    is_requested = REQUEST.match(message) is not None
    fact = REQUEST.sub("", message).strip()
    if is_requested and re.match(r"(?i)(?:can|could|will) you ", message):
        fact = re.sub(r"\?$", ".", fact)
    sentences = sentences_in(CORRECTION.sub("", fact))
    if not sentences or any(map(is_question, sentences)) or len(fact) > _LONGEST_FACT:
        return None
    if is_requested:
        return None if is_an_order(" ".join(sentences[1:])) else fact
    form = _OF_ANYTHING if CORRECTION.match(fact) else _OF_THE_USER
    is_stated = all(form.match(each) or _OF_THE_USER.match(each) for each in sentences)
    return fact if is_stated and not is_an_order(fact) else None
