import json
from dataclasses import replace
from itertools import pairwise

import pytest

from oxcart import Agent, Hint, OxcartError, SlidingWindow, ToolResult, count_tokens, events
from oxcart.core.errors import ContextOverflow, EngineError
from oxcart.testing import ScriptedEngine, call
from support.long_runs import KEY, TASK, is_for_a_summary, page_of, search, searching

RULE = "Never mention gulls."


def run(engine, *, context_budget=6000, tools=(search,), **options):
    agent = Agent(
        engine, tools=tools, context_budget=context_budget, max_steps=2000, instructions=RULE, **options
    )
    *seen, last = agent.stream(TASK, run_id="long")
    return last.result, [event for event in seen if isinstance(event, events.ContextCompacted)]


def share_extending(engine):
    pairs = list(pairwise(engine.prompts))
    return sum(later.startswith(earlier) for earlier, later in pairs) / len(pairs)


@pytest.mark.parametrize("strategy", ["lean", "summary", "token_budget", "sliding_window"])
def test_sixty_large_results_stay_within_the_budget_with_the_task_and_the_instructions(strategy, home):
    engine = searching(60)
    result, compactions = run(engine, context_strategy=strategy)
    assert result.status == "success"
    assert all(len(each.prompt) + each.max_tokens <= 6000 for each in engine.completions)
    assert all(TASK in prompt and RULE in prompt for prompt in engine.prompts)
    assert result.usage.model_calls == len(engine.prompts)
    assert all(each.tokens_after < each.tokens_before for each in compactions)
    journal = (home / "runs/long.jsonl").read_text()
    assert all(json.dumps(page_of(page)) in journal for page in range(1, 61))


def test_the_default_compacts_rarely_and_keeps_what_it_found_at_the_start():
    engine = searching(60)
    result, compactions = run(engine)
    assert share_extending(engine) >= 0.7
    assert 0 < len(compactions) <= 8
    assert any(map(is_for_a_summary, engine.prompts))
    assert "Many pages were searched." in engine.prompts[-1]
    assert (result.answer, result.unverified) == ("QX-4821", [])
    assert result.notes == ["A long result of search was shown to the model only in part."]


def test_the_task_is_restated_near_the_end_with_what_fits_it():
    engine = searching(8)
    run(engine, context_budget=None)
    assert share_extending(engine) == 1
    assert f"Found in search(1), r1: {KEY}\nThe question is still: {TASK}" in engine.prompts[-1][-12000:]


def test_without_a_strategy_the_run_ends_at_the_budget_and_can_go_on_with_one():
    result, _ = run(searching(5), context_strategy="none")
    assert result.status == "context_overflow"
    assert Agent(searching(0), tools=[search], context_budget=6000).resume("long").answer == "QX-4821"


def test_a_long_task_does_not_make_every_step_a_compaction():
    engine, task = searching(40), f"{TASK} {page_of(99, words=2300)} Be exact."
    assert Agent(engine, tools=[search], context_budget=6000, max_steps=50).run(task).answer == "QX-4821"
    assert share_extending(engine) >= 0.6
    assert all(prompt.count(task) == 1 for prompt in engine.prompts)


def test_many_results_at_once_keep_their_matches():
    engine = ScriptedEngine(["".join(call("search", page=page) for page in range(20, 0, -1)), "Done."])
    assert run(engine, context_budget=4000)[0].status == "success"
    assert KEY in engine.prompts[-1].partition("What was found")[0]


@pytest.mark.parametrize("strategy", ["lean", "sliding_window"])
def test_a_plan_outlasts_compaction(strategy):
    steps = [f"Read the pages from {at}, and take down any code that stands in them" for at in (1, 9, 17, 25)]
    plan = "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))
    replies = iter([plan, *(call("search", page=page) for page in range(1, 41)), "Done."])
    engine = ScriptedEngine(lambda prompt: "Read." if is_for_a_summary(prompt) else next(replies))
    result, compactions = run(
        engine, style="plan_and_execute", context_strategy=strategy, context_budget=4000
    )
    assert result.status == "success"
    assert compactions
    assert all(plan in prompt for prompt in engine.prompts[1:] if not is_for_a_summary(prompt))


def test_evidence_keeps_to_a_small_budget(folder):
    (folder / "long.md").write_text(page_of(1, words=3000).replace(". ", ".\n"))
    agent = Agent(ScriptedEngine(["QX-4821"]), tools=["file_reader"], workspace=folder, context_budget=1100)
    result = agent.run("In long.md, what of the tide, the rope and the code of the Heron store?")
    assert (result.status, result.unverified) == ("success", [])


def test_the_budget_follows_the_engines_window():
    engine = searching(30, context_size=3000)
    assert run(engine, context_budget=None)[0].answer == "QX-4821"


@pytest.mark.parametrize("strategy", ["lean", "summary"])
@pytest.mark.parametrize("summary", ["", EngineError("It died."), call("search", page=1), "It is ZZ-9999."])
def test_a_summary_that_fails_is_empty_or_makes_a_figure_up_gives_way_to_masking(summary, strategy):
    engine = searching(45, summary)
    result, _ = run(engine, context_strategy=strategy)
    assert (result.status, result.answer) == ("success", "QX-4821")
    assert any(map(is_for_a_summary, engine.prompts))
    assert any("(Left out." in prompt for prompt in engine.prompts)
    assert not any("Summary:" in prompt or "ZZ-9999" in prompt for prompt in engine.prompts)


def test_the_summary_role_names_the_model_that_writes_it():
    engine, writer = searching(6), ScriptedEngine(lambda _: "By the other model.")
    run(engine, context_strategy="summary", roles={"summary": writer})
    assert "By the other model." in engine.prompts[-1]
    assert not any(map(is_for_a_summary, engine.prompts))


@pytest.mark.parametrize("strategy", ["lean", "sliding_window"])
def test_a_step_costs_the_journal_no_more_late_in_a_run_than_early(strategy, home):
    run(searching(200), context_strategy=strategy, tools=[short_search()], context_budget=3000)
    lines = (home / "runs/long.jsonl").read_bytes().splitlines()
    _, second, _, fourth = (
        sum(map(len, lines[at * len(lines) // 4 :][: len(lines) // 4])) for at in range(4)
    )
    assert fourth < second * 1.2


def short_search():
    def search(page: int) -> str:
        return page_of(page, words=100)

    return search


class TestALargeResult:
    def shown(self, text, question, *later):
        def fetch() -> str:
            return text

        engine = ScriptedEngine([call("fetch"), *later, "Done."])
        Agent(engine, tools=[fetch], context_budget=4000, figure_check=False).run(question)
        return [
            prompt.rpartition("<tool_response>")[2].partition("</tool_response>")[0]
            for prompt in engine.prompts[1:]
        ]

    @pytest.mark.parametrize(
        ("filler", "needle", "question"),
        [
            ("Berth {} is free today.\n", "The ferry leaves at 06:45.\n", "When does the ferry leave?"),
            ("第 {} 号泊位今天空着。", "渡轮早上 6 点 45 分出发。", "渡轮几点出发？"),
            ("09:{} INFO request served\n", "FATAL volume unmounted abruptly\n", "What went wrong?"),
            ("Order {} was packed and sent. ", "Dial KT-7730 to get in. ", "What is the passphrase?"),
            ('{{"id": {}, "ship": "Wren"}}, ', '{"id": 0, "ship": "Petrel", "tons": 88},', "Is Petrel big?"),
            ("Berth {} is free today. ", "The ferry takes approx. 40 minutes. ", "How slow is the ferry?"),
            (
                '"ship": "Wren",\n"id": {},\n',
                '"ship": "Petrel",\n"crew": 4,\n"tons": 88,\n',
                "Is Petrel big?",
            ),
            ("Berth {} is free today.\n", "Ferry times\n06:45 and 18:10\n", "What are the ferry times?"),
        ],
    )
    def test_enters_as_its_start_and_what_matters(self, filler, needle, question):
        before, after = ("".join(map(filler.format, range(at, at + 400))) for at in (100, 500))
        (shown,) = self.shown(before + needle + after, question)
        assert filler.format(100).strip() in shown
        assert all(line in shown for line in needle.strip().splitlines())
        assert len(shown) < len(before) / 2

    def test_may_be_mostly_blank(self):
        (shown,) = self.shown("Start" + " " * 400_000 + "end.", "Go.")
        assert len(shown) < 12_000

    def test_can_be_searched_by_its_handle(self):
        text = "".join(f"Berth {number} has a depth of {number * 3} cm.\n" for number in range(900))
        first, found, unknown = self.shown(
            text, "Go.", call("read_result", handle="r1", query="berth 517"), call("read_result", handle="r9")
        )
        assert "read_result has it as r1" in first
        assert "1551" not in first
        assert "Berth 517 has a depth of 1551 cm." in found
        assert f"start={text.index('Berth 517')}." in found
        assert "There is no result 'r9'" in unknown

    def test_can_be_read_to_its_end_without_a_gap(self):
        text = " ".join(f"深度{number}.5 fathoms" for number in range(500))
        pages = []

        def reply(prompt):
            if is_for_a_summary(prompt):
                return "Some was read."
            latest = prompt.rpartition("<tool_response>\n")[2].partition("\n</tool_response>")[0]
            if "\n(Parts only" in latest:
                return call("read_result", handle="r1")
            if "深度" not in latest:
                return call("fetch")
            page, _, onward = latest.partition("\n(Go on with start=")
            pages.append(page)
            return call("read_result", handle="r1", start=int(onward.split(",")[0])) if onward else "Done."

        def fetch() -> str:
            return text

        Agent(ScriptedEngine(reply), tools=[fetch], context_budget=4000).run("Go.")
        assert "".join(pages) == text

    def test_backs_only_the_figures_that_were_shown(self):
        def fetch() -> str:
            return "".join(f"Berth {number} is free.\n" for number in range(1000, 3000))

        agent = Agent(ScriptedEngine([call("fetch"), "1000 and 2517."]), tools=[fetch], guards=False)
        assert agent.run("Go.").unverified == ["2517"]

    def test_is_searched_by_a_guided_model_that_made_a_figure_up(self):
        def depths() -> str:
            return "".join(f"Berth {number} is {number * 3} cm deep.\n" for number in range(900))

        reread = 'read_result(handle="all", query="berth 517")'
        engine = ScriptedEngine(["depths()", "Answer: 7777 cm.", reread, "Answer: 1551 cm."])
        result = Agent(engine, tools=[depths], profile="guided").run("What are the depths for my boat?")
        assert (result.answer, result.unverified) == ("1551 cm.", [])
        assert ["read_result(" in each.constraint.gbnf for each in engine.completions] == [0, 0, 1, 0]
        assert "read_result" not in engine.prompts[0]


class TestAProgrammersStrategy:
    class OnlyTheLatest:
        def __init__(self):
            self.seen = []

        def optimize(self, messages, budget_tokens):
            self.seen.append((messages, budget_tokens, count_tokens(messages)))
            older = [each for each in messages[:-1] if isinstance(each, ToolResult)]
            return [replace(each, text="(gone)") if each in older else each for each in messages]

    def test_runs_before_every_call_and_later_steps_and_a_resume_go_on_from_its_result(self):
        strategy = self.OnlyTheLatest()
        engine = ScriptedEngine([*(call("search", page=page) for page in (1, 2, 3)), EngineError("It died.")])
        _, compactions = run(engine, context_strategy=strategy)
        assert (len(strategy.seen), len(compactions)) == (4, 2)
        assert [each.text for each in strategy.seen[3][0][2::2]] == ["(gone)", page_of(2), page_of(3)]
        again = ScriptedEngine(["Done."])
        Agent(again, tools=[search], instructions=RULE, context_strategy="none").resume("long")
        assert again.prompts == engine.prompts[-1:]

    def test_is_given_what_the_prefix_and_the_reply_leave_and_counts_with_the_models_tokenizer(self):
        strategy, engine = self.OnlyTheLatest(), searching(1)
        run(engine, context_strategy=strategy)
        _, budget, counted = strategy.seen[-1]
        assert len(engine.completions[-1].prompt) - counted + budget == 6000 - 1500

    @pytest.mark.parametrize(
        ("optimize", "error"),
        [
            (lambda messages: None, "must return a list of messages"),
            (lambda messages: [*messages, "text"], "must return a list of messages"),
            (lambda messages: messages[:2], "parted a call of search"),
            (lambda messages: messages[::2], "parted a call of search"),
            (lambda messages: [*messages[:-1], Hint("Hurry."), messages[-1]], "parted a call of search"),
        ],
    )
    def test_that_returns_what_cannot_be_sent_is_named(self, optimize, error):
        class Faulty:
            def optimize(self, messages, budget_tokens):
                return optimize(messages)

        with pytest.raises(OxcartError, match=f"Faulty.optimize {error}"):
            run(searching(2), context_strategy=Faulty())

    @pytest.mark.parametrize("given", ["slide", SlidingWindow, len])
    def test_that_is_none_is_refused(self, given):
        with pytest.raises(OxcartError, match="not a context strategy"):
            Agent(context_strategy=given)


def test_an_overflow_compacts_and_tries_again_and_the_run_keeps_to_the_lower_budget():
    pages = iter(range(1, 31))

    def reply(prompt):
        if len(prompt) > 12_000:
            return ContextOverflow("Too long.")
        page = None if is_for_a_summary(prompt) else next(pages, None)
        return call("search", page=page) if page else "Done."

    engine = ScriptedEngine(reply)
    result, compactions = run(engine, context_budget=None)
    assert result.status == "success"
    assert sum(len(prompt) > 12_000 for prompt in engine.prompts) == 1
    assert compactions[0].lowered_budget < compactions[0].tokens_before
