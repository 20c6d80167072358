"""The user's words, and which of them still bind later turns."""

import re

from oxcart.core.sentences import is_question, sentences_in

_STANDING = re.compile(
    r"(?i)\b(?:always|never|from now|in future|remember|prefer|call me|rules?:)"
    r"|\b(?:every|each|all|your) (?:answer|repl)|始终|一律|总是|以后|今后|记住|每次|永远|规则[:：]"
)
_CONSTRAINT = re.compile(
    r"(?i)\b(?:must|don'?t|do not|avoid)\b|必须|不要|不得|只[用能]|请用.{1,6}回[答复]"
    r"|^(?:please )?(?:(?:answer|reply|respond) (?:in|with|only|briefly)|keep|use only)\b"
)


def is_constraint(sentence: str) -> bool:
    """Whether it says how to work or answer. Unlike a rule, it may be meant for its own turn alone."""
    return bool(_CONSTRAINT.search(sentence)) and not is_question(sentence)


def rules_in(message: str) -> list[str]:
    """The sentences that say they last ("always"), with any list after them; or all, if all constrain."""
    sentences = sentences_in(message)
    if all(map(is_constraint, sentences)):
        return sentences
    rules: list[str] = []
    is_in_list = False
    for sentence in sentences:
        if is_question(sentence):
            is_in_list = False
        elif is_in_list or _STANDING.search(sentence):
            rules.append(sentence)
            is_in_list = is_in_list or sentence.endswith((":", "："))
    return rules
