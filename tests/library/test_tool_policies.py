import asyncio
import threading
from pathlib import Path

import pytest

from oxcart import Agent, PassingError, events, tool
from oxcart.testing import ScriptedEngine, call


def results_of(agent, prompt="Go."):
    return [each.result for each in agent.stream(prompt) if isinstance(each, events.ToolFinished)]


def agent_for(replies, *tools, **options):
    return Agent(ScriptedEngine(replies), tools=tools, **options)


def test_a_tool_that_overruns_is_a_result_and_a_coroutine_is_cancelled():
    release, cancelled = threading.Event(), threading.Event()

    @tool(timeout=0.1)
    def block() -> None:
        release.wait(60)

    @tool(timeout=0.1)
    async def doze() -> None:
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.set()

    results = results_of(agent_for([call("block") + call("doze"), "Slow."], block, doze))
    release.set()
    assert [each.error.code for each in results] == ["time_limit"] * 2
    assert cancelled.wait(30)


@pytest.mark.parametrize(
    ("error", "options", "tries"),
    [
        (PassingError("busy"), {}, 3),
        (ConnectionResetError(), {"retry_on": ConnectionError, "retries": 1}, 2),
        (ConnectionResetError(), {}, 1),
        (ValueError(), {"retry_on": (ConnectionError, TimeoutError)}, 1),
    ],
)
def test_only_an_error_declared_passing_is_retried_and_only_so_often(error, options, tries):
    seen = []

    def flaky() -> None:
        seen.append(1)
        raise error

    (result,) = results_of(agent_for([call("flaky"), "No."], tool(flaky, **options)))
    assert (len(seen), result.status) == (tries, "error")


def test_a_retry_that_works_is_one_successful_call_in_the_statistics():
    outcomes = iter([PassingError("busy"), "fine", ValueError("no")])

    async def fetch(page: int) -> str:
        if isinstance(outcome := next(outcomes), Exception):
            raise outcome
        return outcome

    agent = agent_for([call("fetch", page=1), call("fetch", page=2), "Half."], fetch)
    assert results_of(agent)[0].text == "fine"
    stats = agent.tool_stats["fetch"]
    assert (stats.calls, stats.failures, stats.failure_rate) == (2, 1, 0.5)
    assert stats.seconds > stats.mean_seconds > 0


def test_a_pure_tool_is_cached_until_a_file_that_it_read_or_was_given_changes(folder):
    rates, runs = folder / "rates.txt", []
    rates.write_text("2")

    @tool(pure=True)
    def price(path: str) -> str:
        runs.append(path)
        return rates.read_text()

    agent = agent_for([call("price", path="catch.csv"), "Done."] * 5, price, workspace=folder)
    texts = []
    for change in (None, None, rates, None, folder / "catch.csv"):
        if change:
            change.write_text("3")
        texts += [(each.text, each.cached) for each in results_of(agent)]
    assert texts == [("2", False), ("2", True), ("3", False), ("3", True), ("3", False)]
    assert (len(runs), agent.tool_stats["price"].cache_hits) == (3, 2)


def test_a_pure_tool_notices_a_new_file_in_a_folder_that_it_listed(folder):
    @tool(pure=True)
    def count() -> int:
        return len(list(Path(folder).iterdir()))

    agent = agent_for([call("count"), "Done."] * 2, count)
    before = results_of(agent)[0].output
    (folder / "new.txt").touch()
    assert results_of(agent)[0].output == before + 1


def test_calls_run_side_by_side_only_where_tools_allow_and_results_keep_their_order():
    meeting, log = threading.Barrier(2, timeout=30), []

    @tool(concurrent=True)
    def meet(name: str) -> str:
        meeting.wait()
        log.append("met")
        return name

    def write(name: str) -> str:
        log.append(name)
        return name

    reply = "".join(
        call(each, name=name) for each, name in zip(["meet", "meet", "write"] * 2, "abcdef", strict=True)
    )
    assert [each.text for each in results_of(agent_for([reply, "Done."], meet, write))] == list("abcdef")
    assert log == ["met", "met", "c", "met", "met", "f"]


def test_async_tools_share_one_loop_which_under_arun_is_the_callers():
    loops = []

    async def note(number: int) -> None:
        loops.append(asyncio.get_running_loop())

    agent = agent_for([call("note", number=1), call("note", number=2), "Done."] * 2, note)

    async def main():
        agent.run("From inside a running loop, as in a notebook.")
        await agent.arun("Go.")
        return asyncio.get_running_loop()

    callers = asyncio.run(main())
    assert loops[0] is loops[1] is not callers
    assert loops[2:] == [callers, callers]


class TestRepeats:
    @pytest.fixture
    def look(self):
        def look(place: str) -> str:
            look.places.append(place)
            return "nothing"

        look.places = []
        return look

    def test_a_repeated_call_is_not_run_and_the_model_is_told(self, look):
        agent = agent_for([call("look", place="a")] * 2 + ["Nothing there."], look)
        assert results_of(agent)[1].error.code == "repeated_call"
        assert look.places == ["a"]

    @pytest.mark.parametrize(("cycle", "run"), [("a", "a"), ("ab", "aba"), ("abc", "abcab")])
    def test_a_cycle_is_turned_toward_an_answer(self, look, cycle, run):
        looking = [call("look", place=place) for place in cycle * 9]
        result = agent_for([*looking[: len(run) + 2], "Not found."], look).run("Go.")
        assert ("".join(look.places), result.status, result.answer) == (run, "success", "Not found.")
        stubborn = agent_for(looking, look).run("Go.")
        assert (stubborn.status, stubborn.usage.model_calls) == ("repeated_calls", len(run) + 3)

    def test_a_cycle_that_learns_something_goes_on_and_so_does_a_repeatable_tool(self, look):
        ticks = iter(range(99))

        def progress() -> int:
            return next(ticks)

        rounds = [call("progress"), call("look", place="a")] * 3
        assert not any(each.error for each in results_of(agent_for([*rounds, "Done."], progress, look)))
        rolls = agent_for([call("progress")] * 3 + ["Done."], tool(progress, repeatable=True))
        assert [each.output for each in results_of(rolls)] == [3, 4, 5]


class TestApproval:
    @pytest.fixture
    def paid(self):
        return []

    @pytest.fixture
    def pay(self, paid):
        @tool(needs_approval=lambda amount: amount > 10)
        def pay(amount: int) -> str:
            paid.append(amount)
            return "paid"

        return pay

    def test_the_run_pauses_and_another_agent_goes_on_after_each_yes_or_no(self, pay, paid):
        reply = "".join(call("pay", amount=amount) for amount in (5, 50, "lots", 70))
        result = agent_for([reply], pay).run("Pay.")
        assert (result.status, result.pending.args, paid) == ("needs_approval", {"amount": 50}, [5])
        engine = ScriptedEngine(["Two of them."])
        agent = Agent(engine, tools=[pay])
        assert agent.resume(result.run_id).pending == result.pending
        assert agent.resume(result.run_id, approve=True).pending.args == {"amount": 70}
        assert agent.resume(result.run_id, approve="Too much.").status == "success"
        assert agent.resume(result.run_id, approve=True).answer == "Two of them."
        assert paid == [5, 50]
        assert "refused this call, so it was not run. Too much." in engine.prompts[0]

    def test_a_callback_decides_without_a_pause(self, pay, paid):
        replies = [call("pay", amount=20) + call("pay", amount=30), "Done."]
        agent = agent_for(replies, pay, approve=lambda call: call.args["amount"] == 30)
        assert [each.error and each.error.code for each in results_of(agent)] == ["denied", None]
        assert paid == [30]
