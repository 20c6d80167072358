"""The worked examples for the built-in tools, in the order in which a guided model reads them.

They are grouped by the evidence that they go with, and each is shown only if the agent has its tool. Every
token here is attended to at every step, so an example must earn its place on `benchmarks/public.py`.
"""

from dataclasses import replace
from typing import Any

from oxcart.answering.messages import NOT_FOUND
from oxcart.builtin.recalling import HEADING
from oxcart.core.guidance import Example
from oxcart.core.messages import ToolCall

_LIBRARY = (
    "Table loans (340 rows): loan_id number; member_id number; title text e.g. 'Dune', 'Emma';"
    " state one of 'out', 'back', 'lost'; fine number e.g. 1.5\n"
    "Table members (80 rows): member_id number; name text e.g. 'Ida Roos', 'Li Wei';"
    " town one of 'Ayr', 'Bath'"
)
_KEYS = "Keys: loans.member_id = members.member_id"
_REGATTA = (
    """Table regatta (12 rows): Boat_name text e.g. 'Wren', 'Tern';"""
    """ Result text e.g. 'Won 3-1', 'Lost 0-2'; "Crew #" number e.g. 4"""
)
_PLOTS = (
    "Table plots (900 rows): crop one of 'oats', 'rye', 'flax'; rain_mm number e.g. 3.5;"
    " tonnes number e.g. 7.1"
)
_RAIN = "SELECT crop, avg(rain_mm) AS rain FROM plots GROUP BY crop"
_RULES = "[rules/old.pdf]\nGuests pay 4.\n[rules/new.pdf]\nGuests pay 5."
_REPAIRS = "Table repairs (60 rows): stage one of 'new', 'check', 'closed'; cost number e.g. 48"
_CLUB = (
    "[club.md]\nThe club was founded by Ida Roos in 1962. It moved to Ayr after a storm took the roof off."
)
_ACCOUNTS = "[accounts.md]\n| | 2021 | 2020 |\n| Fees | $4,200 | $3,500 |\n| Grants | 900 | 1,100 |"
_LOCK = f"{HEADING}\n(saved 2024-05-02) My bike lock opens with 3306."
_TUNER = "Remember that our piano tuner comes in June."
_NEW_CODE = "No, I have changed the bike lock to 5150."
_SHED = "请记住，工具棚的锁是 8842。"
_SHED_SAVED = f"{HEADING}\n(saved 2024-06-11) {_SHED}"
_NEW_SHED = "工具棚的锁换成 2075 了。"
_BRIDGE = "[青石桥.md]\n青石桥建于清代，位于柳河上，因桥面铺青石而得名。"


def _call(evidence: str, question: str, tool: str, **args: Any) -> Example:
    return Example(question, "", evidence, ToolCall(tool, args))


def _query(evidence: str, question: str, sql: str) -> Example:
    return _call(evidence, question, "table_query", sql=sql)


def _sum(evidence: str, question: str, *steps: str) -> Example:
    return _call(evidence, question, "calculator", expression="\n".join(steps))


def _export(evidence: str, path: str) -> Example:
    question = f"Export {path} to list.yaml, with just crop and tonnes."
    args = {"target_format": "yaml", "output_filename": "list.yaml", "columns": ["crop", "tonnes"]}
    return _call(
        f"{evidence}\nlist.yaml does not exist.".strip(), question, "read_and_convert", path=path, **args
    )


_PROGRAMS = (
    _call(
        "",
        "What is the smallest number whose factorial has over 40 digits?",
        "code_executor",
        code="import math\nn = 1\nwhile len(str(math.factorial(n))) <= 40:\n    n += 1\nprint(n)",
    ),
    _call(
        "",
        'Square the number of vowels in "lantern".',
        "code_executor",
        code='print(sum(c in "aeiou" for c in "lantern") ** 2)',
    ),
)

ALWAYS = (
    Example(_TUNER, "Noted.", "", ToolCall("remember", {"text": _TUNER}), "Done."),
    _call("", "What did you say about the chimney last time?", "recall", query="chimney"),
    Example("Who wrote Middlemarch?", "George Eliot."),
    _sum("", "从 2020年3月1日 到 2021年5月9日 有几天？", "天数 = days(2020-03-01, 2021-05-09)"),
)

ON_TABLES = (
    "For a question about a table, write one DuckDB query whose result is the answer."
    " Select only what is asked for. For statistics it has median, mode, stddev, variance, skewness,"
    " kurtosis, quantile_cont(x, p), corr, regr_slope(y, x) and regr_r2(y, x)."
)
WITH_TABLES: tuple[Example, ...] = (
    _export(_PLOTS, "plots.csv"),
    _call(
        "",
        "What is different in plots_v2.csv from plots.csv?",
        "compare",
        old="plots.csv",
        new="plots_v2.csv",
    ),
    _call(
        "",
        "Put the mean rain per crop in an Excel file.",
        "save_table",
        output_filename="rain.xlsx",
        sql=_RAIN,
    ),
    _call("", "I need a Word report about rain by crop.", "write_report", title="Rain by crop", sql=_RAIN),
    _call(
        "Table sowings (70 rows): Sown date e.g. 2019-03-04; bags number e.g. 6",
        "画个图看看每月的 bags",
        "draw_chart",
        title="每月的 bags",
        sql="SELECT strftime(Sown, '%Y-%m') AS month, sum(bags) AS bags FROM sowings GROUP BY month",
    ),
    _query(
        "Mentioned: crop 'rye'",
        "rye 的产量占百分之几？",
        "SELECT 100 * sum(CASE WHEN crop = 'rye' THEN tonnes END) / sum(tonnes) FROM plots",
    ),
    _query(
        f"{_LIBRARY}\nLikely needed: loans",
        "Which title had the highest fine?",
        "SELECT title FROM loans ORDER BY fine DESC LIMIT 1",
    ),
    _query(
        f"{_KEYS}\nMentioned: members.town 'Bath'",
        "How many members from bath have never borrowed anything?",
        "SELECT count(*) FROM members WHERE town = 'Bath' AND member_id NOT IN (SELECT member_id FROM loans)",
    ),
    _query(
        _KEYS,
        "Who has paid the most in fines?",
        "SELECT m.name FROM loans l JOIN members m ON l.member_id = m.member_id GROUP BY m.name"
        " ORDER BY sum(l.fine) DESC LIMIT 1",
    ),
    _query(
        "Likely needed: members",
        "Which towns have both a member numbered under 10 and one over 70?",
        "SELECT town FROM members WHERE member_id < 10"
        " INTERSECT SELECT town FROM members WHERE member_id > 70",
    ),
    _query(
        f"{_REGATTA}\nMentioned: Boat_name 'Tern'\n"
        """rowid 5: Boat_name 'Tern'; Result 'Won 2-1'; "Crew #" 3""",
        "which boat is listed after tern in regatta.csv?",
        "SELECT Boat_name FROM regatta WHERE rowid = 5 + 1",
    ),
    _query(
        "",
        "who had the same number aboard as tern?",
        """SELECT Boat_name FROM regatta WHERE "Crew #" = 3 AND rowid != 5""",
    ),
    _query(
        "",
        "which one had the most people aboard?",
        'SELECT Boat_name FROM regatta ORDER BY "Crew #" DESC LIMIT 1',
    ),
    _query("", "what is the total number of wins?", "SELECT count(*) FROM regatta WHERE Result ILIKE 'Won%'"),
    _query("", "how many total boats are there?", "SELECT count(*) FROM regatta"),
    _query(
        _PLOTS,
        "Work out from plots.csv whether tonnes goes with rain, and its spread.",
        "SELECT corr(rain_mm, tonnes), stddev(tonnes) FROM plots",
    ),
    _query(
        "",
        'In plots.csv, make a column "wetness" by dividing rain by tonnes. Give its skew by crop.',
        "SELECT crop, skewness(rain_mm / tonnes) FROM plots GROUP BY crop",
    ),
    _query(
        "",
        "How many plots are outliers in rain, by the IQR rule?",
        "WITH q AS (SELECT quantile_cont(rain_mm, 0.25) AS q1, quantile_cont(rain_mm, 0.75) AS q3 FROM plots)"
        " SELECT count(*) FROM plots, q"
        " WHERE rain_mm NOT BETWEEN q1 - 1.5 * (q3 - q1) AND q3 + 1.5 * (q3 - q1)",
    ),
    _query(
        "",
        "Which 2 crops did best by tonnes in plots.xlsx?",
        "SELECT crop, sum(tonnes) FROM plots GROUP BY crop ORDER BY sum(tonnes) DESC LIMIT 2",
    ),
    _query(
        f"{_REPAIRS}\nMentioned: stage 'check'",
        "Check repairs.csv and tell me what the cost comes to.",
        "SELECT sum(cost) FROM repairs",
    ),
)

ON_TEXT = "Answer from the excerpts, in their words. If they do not say, say that you could not find it."
WITH_TEXT: tuple[Example, ...] = (
    _call(_LOCK, "Please forget my bike lock's code.", "forget", text="My bike lock opens with 3306."),
    Example(_NEW_CODE, "Noted.", _LOCK, ToolCall("remember", {"text": _NEW_CODE}), "Done."),
    Example("What opens my bike lock?", "5150.", f"{_LOCK}\n(saved 2024-06-09) {_NEW_CODE}"),
    _call(
        _RULES,
        "How do the new rules differ from the old?",
        "compare",
        old="rules/old.pdf",
        new="rules/new.pdf",
    ),
    _call("", "Give me the gist of the new rules in 4 points.", "summarise", path="rules/new.pdf", points=4),
    _call("", "快速总结一下 rules 文件夹，不用全读", "summarise", path="rules", quick=True),
    _call(
        "[forms/a17.pdf]\nEntry form. Li Wei, sailing Tern",
        "Make a spreadsheet with the name and boat from every entry form.",
        "extract_fields",
        files="forms",
        fields=["name", "boat"],
        output_filename="entries.xlsx",
    ),
    _export("[plots.json]\ncrop: rye\ntonnes: 7", "plots.json"),
    _call(
        "[rota.yaml]\nmonday: Ida\ntuesday: Li\nrota.json does not exist.",
        "Make rota.json from rota.yaml.",
        "read_and_convert",
        path="rota.yaml",
        target_format="json",
        output_filename="rota.json",
    ),
    _call(
        "[talk.txt]\nWe met at six.\ngist.md does not exist.",
        "Put the main points of talk.txt in gist.md.",
        "summarise",
        path="talk.txt",
        output_filename="gist.md",
    ),
    *(replace(each, evidence=_CLUB) for each in _PROGRAMS),
    Example("Why did the club move?", "A storm took the roof off."),
    Example("Who is the club's treasurer?", NOT_FOUND[0]),
    _sum(
        _ACCOUNTS,
        "What was the percentage change in fees, by accounts.md?",
        *("fees_2021 = 4200", "fees_2020 = 3500"),
        "percent_change = (fees_2021 - fees_2020) / fees_2020 * 100",
    ),
    Example("What were the grants in 2020?", "Grants were 1,100."),
    _sum(
        "",
        "What is the change in grants from 2020 to 2021?",
        *("grants_2021 = 900", "grants_2020 = 1100", "change = grants_2021 - grants_2020"),
    ),
    Example("In which year were grants above 1,000?", "They were 900 in 2021 and 1,100 in 2020, so in 2020."),
    Example(_SHED, "是 8842。", _LOCK, ToolCall("remember", {"text": _SHED}), "Done."),
    Example(_NEW_SHED, "现在是 2075。", _SHED_SAVED, ToolCall("remember", {"text": _NEW_SHED}), "Done."),
    Example("青石桥为什么叫这个名字？", "因桥面铺青石而得名。", _BRIDGE),
    Example(
        "我停了4个小时，要交多少钱",
        "4小时属于满2小时不满6小时，收12元。",
        "[停车.md]\n停车不满2小时收5元；满2小时不满6小时收12元；满6小时收20元。",
    ),
    Example("白塔有多高？", NOT_FOUND[1], _BRIDGE),
    _sum(
        _ACCOUNTS,
        "What is the average of fees over both years?",
        *("fees_2021 = 4200", "fees_2020 = 3500", "average = (fees_2021 + fees_2020) / 2"),
    ),
    Example("When did the choir move to Leeds?", NOT_FOUND[0], _CLUB),
    Example("Who started the club?", "Ida Roos.", _CLUB),
)

WITH_NOTHING: tuple[Example, ...] = (
    Example("哪种动物跑得最快？", "猎豹。", "No passage matches. The folder has 2 files: plots.csv, club.md"),
    *_PROGRAMS,
    _sum(
        "",
        "A pond has 350 lilies, and gains 8% each week. How many after 14 weeks?",
        "lilies = 350 * 1.08 ^ 14",
    ),
    _sum(
        "",
        "A van holds 14 crates of 20 jars. A quarter of the jars are sold, and 6 fewer than that break."
        " How many are left?",
        *("jars = 14 * 20", "sold = jars / 4", "broken = sold - 6", "jars_left = jars - sold - broken"),
    ),
    _sum(
        "",
        "Mia earns $18 an hour, and Leo twice as much. Each works 7 hours a day."
        " Leo's pay is then cut by 10%. How much more than Mia does he earn in 5 days?",
        *(
            "hours = 7 * 5",
            "mia_pay = 18 * hours",
            "leo_rate = 18 * 2",
            "leo_new_rate = leo_rate * (1 - 0.10)",
        ),
        *("leo_pay = leo_new_rate * hours", "difference = leo_pay - mia_pay"),
    ),
)
