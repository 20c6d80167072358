"""Small facts about text that several layers need."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq

_SENTENCE = re.compile(
    r"""
    \S[^\n]{0,240}?(?:
        [.!?](?<!\b[DMS][rst].)(?<!\bMrs.)["']?,?(?=\s+[^\sa-z0-9]|\\n)  # not at "Dr. Ott" or "approx. 40"
        | [。！？；]
        | [}\]],  # the end of a record
        | $
    )
    | \S[^\n]{0,240}(?:[\s，、]|,(?!\d{3}))  # a longer one is cut between words, and not within 12,345
    | \S[^\n]{0,240}
    """,
    re.MULTILINE | re.VERBOSE,
)
_BREAKS = (("\n", "。"), (". ",), (" ", "，"))
"""Where to cut a text, the best first."""
LOOPBACK = ("127.0.0.1", "localhost", "::1")

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
"""Chinese characters, for use inside a regular expression's brackets."""

_TOKEN = re.compile(r"[A-Za-z]{1,8}|\S|\n|[^\S\n]{16}")
_SURROGATE = re.compile("[\ud800-\udfff]")


def estimate_tokens(text: str) -> int:
    """A size that is fair to both languages: a short word, a digit or a Chinese character counts as one."""
    return len(_TOKEN.findall(text))


def clip_to_tokens(text: str, limit: int) -> str:
    for count, token in enumerate(_TOKEN.finditer(text)):
        if count == limit:
            return text[: token.start()]
    return text


def common_prefix_length(one: Iterable[object], other: Iterable[object]) -> int:
    """How many characters or tokens are the same at the start of both."""
    return len(list(takewhile(bool, map(eq, one, other))))


def shorten(text: str, width: int = 60) -> str:
    """The text on one line of at most `width` characters."""
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def well_formed(text: str) -> str:
    """Without the lone surrogates that undecodable file names leave, which UTF-8 cannot carry."""
    return _SURROGATE.sub("\ufffd", text)


def listed_names(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)


def listed_numbers(numbers: Sequence[int]) -> str:
    return ", ".join(map(str, numbers[:20])) + " and more" * (len(numbers) > 20)


def count_of(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def size_of(byte_count: int) -> str:
    return f"{byte_count / 1e9:.1f} GB" if byte_count >= 1e9 else f"{byte_count / 1e6:.0f} MB"


def duration_of(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, round(seconds / 5) * 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def fenced(text: str) -> str:
    """As a Markdown code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def without_credentials(url: str) -> str:
    """Without its user, password and query, any of which may be a secret."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


def mentions(text: str, phrase: str) -> bool:
    """Whether the phrase stands in the text as whole words, whatever the case. Chinese needs no spaces."""
    pattern = rf"(?<![^\W{HAN}]){re.escape(phrase)}(?![^\W{HAN}])"
    if re.match(f"[{HAN}]", phrase):
        pattern = re.escape(phrase)
    return re.search(pattern, text, re.IGNORECASE) is not None


def is_chinese(text: str) -> bool:
    """Whether it is mostly Chinese. A few characters are not enough: they may be a file's name."""
    return len(re.findall(f"[{HAN}]", text)) > 1.5 * len(re.findall(r"[A-Za-z]+", text))


QUOTED = re.compile(
    r"""(?!\A["“][^"“”]*[.?。？]["”]\s*\Z)"""  # not a question that was pasted with its quotes
    r"""["“「]([^"“”「」\n]{1,200})["”」]|(?<![A-Za-z])['‘`]([^'‘’`\n]{1,200})['’`](?![A-Za-z])"""
)


def quoted_in(question: str) -> list[str]:
    return [double or single for double, single in QUOTED.findall(question)]


def sentences_in(text: str) -> list[str]:
    """The text's sentences. Where it has none, its lines, its records or stretches of limited length."""
    return [sentence.strip() for sentence in _SENTENCE.findall(text)]


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))


def whole_words(text: str, limit: int) -> str:
    """The text's start, up to `limit` tokens, cut between words where that is possible."""
    start = clip_to_tokens(text, limit)
    if len(start) == len(text):
        return text
    for breaks in _BREAKS:
        end = max(map(start.rfind, breaks))
        if end >= len(start) // 2:
            return start[: end + 1]
    return start
