"""The figure check: a number in an answer must come from the question, the evidence or a tool."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import partial

from oxcart.core.messages import Message, Question, ToolResult

_FIGURE = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"[0-9]{1,3}(?:\.[0-9]{3})+,[0-9]+|[0-9]+,[0-9]+")
_LIST_NUMBER = re.compile(r"^\s*[0-9]{1,2}[.)、]\s", re.MULTILINE)
_LONGEST = 400


def figures_in(text: str) -> list[str]:
    return _FIGURE.findall(_LIST_NUMBER.sub("", unicodedata.normalize("NFKC", text)))


def backed_by(figures: Iterable[str], text: str) -> list[str]:
    """The figures that the text holds, allowing for thousands marks, decimal commas and rounding."""
    text = unicodedata.normalize("NFKC", text)
    written = [
        *(figure.replace(",", "") for figure in _FIGURE.findall(text)),
        *(figure.replace(".", "").replace(",", ".") for figure in _DECIMAL_COMMA.findall(text)),
        *_FIGURE.findall(text.replace(",", " ")),  # the cells of a CSV row
    ]
    known = {Decimal(figure[:_LONGEST]) for figure in written}
    return [figure for figure in figures if _is_rounding_of_any(figure, known)]


def unverified(answer: str, messages: Iterable[Message]) -> list[str]:
    """The figures that nothing backs. The model's own words, its calls included, back nothing."""
    texts = []
    for message in messages:
        if isinstance(message, Question):
            texts.append(message.in_full)
        elif isinstance(message, ToolResult):
            texts.append(_FIGURE.sub(partial(_unless_among, message.unverified), message.text))
    figures = list(dict.fromkeys(figures_in(answer)))
    backed = backed_by(figures, "\n".join(texts))
    return [figure for figure in figures if figure not in backed]


def _unless_among(doubted: Sequence[str], figure: re.Match[str]) -> str:
    return " " if figure[0] in doubted else figure[0]


def _is_rounding_of_any(figure: str, known: set[Decimal]) -> bool:
    plain = figure.replace(",", "")[:_LONGEST]
    value = Decimal(plain)
    half_a_step = Decimal(5).scaleb(-len(plain.partition(".")[2]) - 1)
    return value in known or any(abs(value - other) <= half_a_step for other in known)
