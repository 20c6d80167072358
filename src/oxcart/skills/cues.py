"""What everyday wording says that a question wants, in English and Chinese."""

import re
from datetime import date

from oxcart.core.figures import NUMBER_WORD, numbers_in
from oxcart.core.text import texts_to_work_on
from oxcart.files.tables.dates import parse_date


def _cue(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)\b(?:{english})\b|{chinese}")


OWN_FILES = _cue(
    r"(?:my|our|the|which|these) (?:files?|notes|documents?|folder|records)"
    r"|(?:written|wrote|noted|jotted)(?: \w+)? down|on file|filed|saved somewhere",
    "文件|笔记|文档|资料里",
)
OWN_AFFAIRS = _cue("my|our|we|I", "我|咱|本公司")
LISTING = _cue(
    r"(?:what|which|how many) (?:files|documents) (?:are|do)|list (?:\w+ ){0,2}files"
    r"|what(?:'s| is) in (?:\w+ )folder",
    "有(?:哪些|什么|多少个?|几个)文件|列出.{0,4}文件|文件夹[里中]都?有(?:什么|哪些)",
)
MAKING = _cue("save|write|convert|create|generate|export", "保存|存[为成]|转[换成为]|写[入一个]|生成|导出")
EVERYTHING = _cue(
    r"summar\w+|overview|sum up|list (?:all|every)|what are|compare|translate",
    "总结|概括|概述|哪些|所有|比较|翻译",
)
AVERAGE = _cue("average|mean|avg", "平均|均值|均价")
MEDIAN = _cue("median", "中位数")
TOTAL = _cue("total|sum|altogether|combined|overall|add up|in all|everything", "合计|总|共|之和")
HOW_MANY = _cue("how many|number of|count", "多少[个条笔位名家人行种]|几[个条笔位名家种]|[条笔个人]数")
MOST = _cue(
    r"(?<!at )most|max(?:imum)?|top|best|(?:high|larg|bigg|great|heavi|long|lat|old)est",
    "最[多高大好贵长重晚]",
)
LEAST = _cue(
    r"(?<!at )least|min(?:imum)?|worst|(?:few|low|small|cheap|light|short|earli)est",
    "最[少低小差短轻早]|最便宜",
)
_STATISTICS = (AVERAGE, MEDIAN, TOTAL, HOW_MANY, MOST, LEAST)
WHICH = _cue(r"which|who|what(?! is| was| are| were|'s| did| do)|each|per|by|top", "哪|谁|[各每按]")
ARITHMETIC = _cue(r"times|multipl\w+|divid\w+|minus|plus|per|ratio|difference", "[×*乘除减加差]")
MONEY_IN_CHINESE = re.compile("多少[钱元块]|几[元块]")
_PRICE = _cue("prices?|rates?", "价|费率")
_QUANTITY = _cue("quantit(?:y|ies)|volume", "[^质]量|[件个台人]数")
_COMPUTING = _cue(
    r"code|python|program|script|run|print|sort|reverse|list|count|calculat\w+|comput\w+|simulat\w+|random"
    r"|numbers?|digits?|sum|letters?|string|word|date|day",
    r"\d|[二两三四五六七八九十百千万算数]|代码|程序|运行|排序|字符|日期",
)
HUNDREDTHS = _cue(
    r"per ?cent\w*|pct|share|rate|ratio|margin|growth|cents?|pence|cm|centi\w+|centur\w+|hundred",
    "[%％百折率比分]|厘米",
)
IDENTIFIER = _cue(
    r"id|code|ref(?:erence)?|(?<!the )(?<!what )(?<!total )number(?! of)", "[编代单]号|编码|代码"
)

FOLLOW_UP = re.compile(
    r"(?i)^\W*(?:ok(?:ay)?\W+)?(?:and|but|also|now|only|just|then|(?:what|how) about|what if)\b"
    r"|\b(?:its|those|them|their|same|instead|again|still)\b|\b(?:it|that|now)\W*$"
    r"|\b(?:is|was|of) (?:it|that)\b|^\W*(?:那|还有|只|再|换成|如果|其中)|呢\W*$|它|[这那]些|同样|现在|刚才"
)

_ROUNDING = re.compile(
    r"(?i)\b\d\d? ?(?:decimals?|d\.?p\b|digits? after|sig\w* fig)|\d ?位小数|小数点后\D{0,3}\d ?位"
)
_SIGNS = {
    ">=": "at least|no less than|至少|不[少低小]于",
    "<=": "at most|no more than|至多|不超过|不[多高大]于",
    ">": "(?:more|greater|higher|longer) than|over|above|exceed(?:s|ing)?|[大高多]于|超过",
    "<": "(?:less|fewer|lower|shorter) than|under|below|[小低少]于|不[到足]",
}
BOUND = re.compile(
    rf"(?i)(?<![a-z])(?:{'|'.join(f'({words})' for words in _SIGNS.values())}) ?[$€£¥]?(\d[\d,]*(?:\.\d+)?)"
    r"(?![\d.,]* ?(?:days|weeks|months|years|%|[万亿]))"
)

_ENGLISH_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
_MONTH_NAME = (
    rf"(?!march|may|august)(?i:{_ENGLISH_MONTH})|(?<!the )(?:march|may|august)(?=[?？.,]|$)"  # also words
)
MONTH = re.compile(rf"(?<!^)\b({_MONTH_NAME})\b|(?<![\d.])(\d\d?) ?月|(十[一二]|[一二三四五六七八九十])月")
QUARTER = re.compile(r"(?i)\bQ([1-4])\b|\b(first|second|third|fourth) quarter|第?([1-4一二三四]) ?季度")
_QUARTERS = [("1", "first", "一"), ("2", "second", "二"), ("3", "third", "三"), ("4", "fourth", "四")]
EXCLUDING = _cue(
    "excluding|except(?: for| in)?|other than|apart from|not in|not counting|without|outside(?: of)?",
    "除了?|不算|不含|不包括|排除",
)
_CHINESE_MONTHS = "一 二 三 四 五 六 七 八 九 十 十一 十二".split()
_DATE = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?|\d{4} ?年 ?\d\d? ?月 ?\d\d? ?[日号]"
    r"|\d\d?(?:st|nd|rd|th)? [A-Za-z]{3,9},? \d{4}|[A-Za-z]{3,9} \d\d?(?:st|nd|rd|th)?,? \d{4}"
)


def without_rounding(question: str) -> str:
    """The 2 of "to 2 decimals" says nothing about the data."""
    return _ROUNDING.sub(" ", question)


def months_in(question: str) -> list[int]:
    return [_month_number(*groups) for groups in MONTH.findall(question)]


def _month_number(english: str, digits: str, chinese: str) -> int:
    if english:
        return _ENGLISH_MONTH.split("|").index(english.title()) + 1
    return int(digits) if digits else _CHINESE_MONTHS.index(chinese) + 1


def quarters_in(question: str) -> list[int]:
    said = ["".join(groups).lower() for groups in QUARTER.findall(question)]
    return [number for number, names in enumerate(_QUARTERS, 1) if set(names) & set(said)]


def is_left_out(period: re.Pattern[str], question: str) -> bool:
    found = period.search(question)
    if found is None:
        return False
    before, after = question[: found.start()].removesuffix("the ").rstrip(), question[found.end() :]
    follows_cue = any(cue.end() == len(before) for cue in EXCLUDING.finditer(before))
    return follows_cue or re.match("份?[以之除]外", after) is not None


def bounds_in(question: str) -> list[tuple[str, str]]:
    """As in "more than 20": a sign of SQL, and the figure."""
    return [
        (next(sign for sign, said in zip(_SIGNS, words, strict=True) if said), figure.replace(",", ""))
        for *words, figure in BOUND.findall(question)
    ]


def dates_in(question: str) -> list[date]:
    parsed = filter(None, map(parse_date, _DATE.findall(question)))
    return [each.day_first.date() for each in parsed if each.day_first]


def asks_for_price_times_quantity(question: str) -> bool:
    asks_for_money = MONEY_IN_CHINESE.search(question) or re.search(r"(?i)\bhow much\b|\btotal\b", question)
    return bool(asks_for_money and _PRICE.search(question) and _QUANTITY.search(question))


def may_need_a_program(question: str) -> bool:
    """False for general knowledge, and for a bare "how much": the program would make up its own input."""
    is_cued = any(cue.search(question) for cue in (_COMPUTING, NUMBER_WORD, MAKING))
    return is_cued or bool(texts_to_work_on(question))


def asks_for_a_calculation(question: str) -> bool:
    has_own_number = numbers_in(without_rounding(question))
    return bool(has_own_number or ARITHMETIC.search(question) or asks_for_price_times_quantity(question))


def is_subject_of_a_statistic(pattern: str, question: str) -> bool:
    """As the weight is in "the average weight" and in 重量的平均."""
    before = r"\b(?:average|mean|median|total|sum|add|how many)(?: of| up)?(?: all)?(?: the)? |平均|总"
    after = "的?(?:平均|总和|合计|之和)"
    return re.search(rf"(?i)(?:{before}){pattern}(?![a-z])|{pattern}{after}", question) is not None


def without_statistics(question: str) -> str:
    for cue in _STATISTICS:
        question = cue.sub(" ", question)
    return question


def asks_for_a_statistic(question: str) -> bool:
    return any(cue.search(question) for cue in _STATISTICS)
