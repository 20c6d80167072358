"""What every shipped strategy keeps, whatever the conversation."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxcart import (
    Hint,
    KeepAll,
    Lean,
    Question,
    Reply,
    SlidingWindow,
    Summary,
    TokenBudget,
    ToolCall,
    ToolResult,
    count_tokens,
)
from oxcart.context.services import Services, estimated_size

COMPACTING = [Lean(), Summary(), TokenBudget(), SlidingWindow(), SlidingWindow(rounds=1)]
LINES = ["The pier is 240 m long. ", "码头长 240 米。", "x" * 30, "Found: AB-1234\n", "\n", "{'a': [1, 2]}, "]
texts = st.builds(lambda line, times: line * times, st.sampled_from(LINES), st.sampled_from([0, 1, 8, 150]))
rounds = st.tuples(st.lists(texts, min_size=1, max_size=3), st.booleans())
turns = st.tuples(texts, st.lists(rounds, max_size=5))


@st.composite
def conversations(draw):
    messages = []
    for number, (evidence, its_rounds) in enumerate(
        drawn := draw(st.lists(turns, min_size=1, max_size=4)), 1
    ):
        messages.append(Question(f"Question {number}: how long is the pier?", evidence[:200]))
        for results, has_hint in its_rounds:
            calls = [ToolCall("look", {"at": at}, f"call-{len(messages)}-{at}") for at in range(len(results))]
            messages += [
                Reply(calls=tuple(calls)),
                *map(ToolResult, calls, results),
                *[Hint("Go on.")] * has_hint,
            ]
        messages += [Reply("It is 240 m.")] * (number < len(drawn))
    return messages


def optimized(strategy, messages, budget, summary):
    with Services(lambda these: sum(map(estimated_size, these)), lambda _: summary).in_use():
        return list(strategy.optimize(messages, budget))


def calls_and_results(messages):
    for message in messages:
        if isinstance(message, Reply):
            yield from ((call.id, "call") for call in message.calls)
        elif isinstance(message, ToolResult):
            yield message.call.id, "result"


@pytest.mark.parametrize("strategy", COMPACTING, ids=lambda each: type(each).__name__)
@settings(max_examples=60)
@given(conversations(), st.integers(450, 4000), st.sampled_from(["", "It was measured.", "word " * 5000]))
def test_the_budget_the_task_and_each_calls_result_are_kept(strategy, messages, budget, summary):
    given_as = list(messages)
    view = optimized(strategy, messages, budget, summary)
    assert messages == given_as
    assert count_tokens(view) <= budget
    task = [each for each in messages if isinstance(each, Question)][-1]
    assert [each for each in view if isinstance(each, Question)][-1] == task
    assert isinstance(view[0], Question | Hint)
    kept = list(calls_and_results(view))
    ids = {call_id for call_id, _ in kept}
    assert kept == [each for each in calls_and_results(messages) if each[0] in ids]
    since_task = list(calls_and_results(messages[messages.index(task) :]))
    assert since_task[-1:] == kept[-1:] or not since_task
    assert optimized(strategy, view, budget, summary) == view


@pytest.mark.parametrize(
    "strategy", [KeepAll(), *COMPACTING[:3], SlidingWindow(rounds=100)], ids=lambda each: type(each).__name__
)
@settings(max_examples=20)
@given(conversations())
def test_what_fits_is_left_alone(strategy, messages):
    assert optimized(strategy, messages, count_tokens(messages), "A summary.") == messages


@pytest.mark.parametrize("strategy", [KeepAll(), *COMPACTING], ids=lambda each: type(each).__name__)
@settings(max_examples=10)
@given(conversations())
def test_the_task_is_kept_even_where_nothing_fits(strategy, messages):
    task = [each for each in messages if isinstance(each, Question)][-1]
    assert task in optimized(strategy, messages, 1, "")


def test_the_sliding_window_keeps_so_many_rounds():
    messages = [each for at in range(9) for each in (Question(f"Q{at}"), Reply(f"A{at}"))] + [Question("Q9")]
    assert [each.text for each in SlidingWindow(3).optimize(messages, 1000)] == ["Q8", "A8", "Q9"]
