"""Spans as the real SDK collects them."""

import subprocess
import sys

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from oxcart import Agent, prompt_tool
from oxcart.events import TextDelta
from oxcart.testing import ScriptedEngine, call
from support.chat import as_json, chat_server


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # the public way works once a process
    return exporter.get_finished_spans


def depth(place: str) -> str:
    """The depth at a place."""
    with trace.get_tracer("boat").start_as_current_span(
        "sounding", record_exception=False, set_status_on_exception=False
    ):
        return {"sandbar": "shallow"}[place]


def sounded(place="sandbar", **options):
    engine = ScriptedEngine([call("depth", place=place), "Wading depth."])
    return Agent(engine, tools=[depth], name="pilot", **options).run("How is the approach?")


def test_a_run_is_a_tree_of_spans_with_token_counts(spans):
    with trace.get_tracer("boat").start_as_current_span("request"):
        result = sounded()
    names = {each.context.span_id: each.name.split()[0] for each in spans()}
    assert [(each.name.split()[0], each.parent and names[each.parent.span_id]) for each in spans()] == [
        ("chat", "invoke_agent"),
        ("sounding", "execute_tool"),
        ("execute_tool", "invoke_agent"),
        ("chat", "invoke_agent"),
        ("invoke_agent", "request"),
        ("request", None),
    ]
    first, _, used, second, run, _ = spans()
    assert (run.name, used.name) == ("invoke_agent pilot", "execute_tool depth")
    assert first.end_time <= used.start_time <= used.end_time <= second.start_time
    for key, total in [("input", result.usage.prompt_tokens), ("output", result.usage.completion_tokens)]:
        counts = [each.attributes[f"gen_ai.usage.{key}_tokens"] for each in (first, second, run)]
        assert counts[0] + counts[1] == counts[2] == total > 0


@pytest.mark.parametrize("with_content", [False, True])
def test_spans_hold_text_only_when_asked_to(spans, with_content):
    sounded(trace_content=with_content)
    exported = "".join(each.to_json() for each in spans())
    assert {text in exported for text in ("approach", "sandbar", "shallow", "Wading")} == {with_content}


def test_a_failed_call_is_an_error_without_its_message(spans):
    sounded("reef")
    (failed,) = (each for each in spans() if not each.status.is_ok)
    assert (failed.name, failed.attributes["error.type"]) == ("execute_tool depth", "tool_failed")
    assert "reef" not in "".join(each.to_json() for each in spans())


def test_a_model_call_that_fails_has_its_span(spans):
    with chat_server(as_json(400, {"error": "no"})) as (url, _):
        Agent("m", base_url=url, tools=[]).run("Hi.")
    assert [(each.name, each.attributes["error.type"]) for each in spans()] == [
        ("chat m", "engine_error"),
        ("invoke_agent assistant", "engine_error"),
    ]


def test_the_tokens_that_a_tool_spends_are_on_its_span(spans):
    engine = ScriptedEngine([call("greet", name="Wren"), "Ahoy, Wren.", "Done."])
    Agent(engine, tools=[prompt_tool("Greet {name}.", name="greet", description="Greet.")]).run("Greet Wren.")
    *parts, whole = (each.attributes["gen_ai.usage.input_tokens"] for each in spans())
    assert (len(parts), sum(parts)) == (3, whole)


def test_a_stream_that_is_closed_ends_its_spans(spans):
    stream = Agent(ScriptedEngine(["One two three."]), tools=[]).stream("Count.")
    next(event for event in stream if isinstance(event, TextDelta))
    stream.close()
    assert [each.attributes["error.type"] for each in spans()] == ["cancelled"]


def test_without_a_provider_nothing_is_imported_or_printed():
    code = "import sys, oxcart; oxcart.Agent('mock').run('1+1'); print('opentelemetry' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False\n", "")
