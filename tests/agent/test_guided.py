from typing import Literal

import pytest

from oxcart import Agent, Example, Offer, ToolCall, events, tool
from oxcart.testing import ScriptedEngine, call
from support.grammars import admits

pytestmark = pytest.mark.usefixtures("one_worker")


def run(replies, prompt, **options):
    engine = ScriptedEngine(replies)
    with Agent(engine, profile="guided", **options) as agent:
        return agent.run(prompt), engine


def grammar(engine, index=0):
    return engine.completions[index].constraint.gbnf


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        (
            "Sum up wages_2020.xlsx.",
            "wages_2020.xlsx does not exist. Looked in the folder {} and its subfolders.",
        ),
        ("看看 catch.xlsx", "catch.xlsx 不存在。名字相近的有：catch.csv。已查找文件夹 {} 及其子文件夹。"),
    ],
)
def test_a_missing_file_is_reported_whatever_the_model_makes_up(folder, prompt, answer):
    result, _ = run(["Answer: A tidy sum."], prompt, workspace=folder)
    assert (result.status, result.answer, result.notes) == ("success", answer.format(folder.name), [])


@pytest.mark.parametrize(
    "reply",
    [
        "table_query(SELECT * FROM catch EXCEPT SELECT * FROM sold)",
        'compare(old="catch.csv", new="sold.csv")',
    ],
)
def test_a_call_that_reads_a_missing_file_is_not_tried_again_on_another(folder, reply):
    result, engine = run([reply], "How does catch.csv differ from sold.csv?", workspace=folder)
    assert admits(grammar(engine), reply)
    assert (result.basis, result.answer.partition(". ")[0]) == ("not found", "sold.csv does not exist")


@pytest.mark.parametrize(
    ("name", "slip"), [("catch.json", "catch.may"), ("big.csv", "big"), ("table.md", "xy")]
)
def test_a_slip_in_a_query_is_tried_again_although_its_file_is_still_to_write(folder, name, slip):
    replies = [
        f'save_table(output_filename="{name}", sql="SELECT * FROM {each}")' for each in (slip, "catch")
    ]
    result, _ = run(replies, f"Save catch.csv as {name}.", workspace=folder)
    assert result.answer.endswith(f"Saved as {name}.")


def test_a_tables_copy_is_not_typed_and_a_chart_gets_the_name_that_was_given(folder):
    _, engine = run(
        ["Answer: No."], "Copy catch.csv to sold.csv, and chart it as fish.png.", workspace=folder
    )
    chart = 'draw_chart({}title="Fish", sql="SELECT fish, kilos FROM catch")'
    assert admits(grammar(engine), chart.format('output_filename="fish.png", '))
    assert not admits(grammar(engine), chart.format(""))
    typed = 'file_writer(path="sold.csv", content="catch.csv")'
    assert not admits(grammar(engine), typed)
    assert admits(grammar(run(["Answer: No."], "Write sold.csv.", workspace=folder)[1]), typed)


@pytest.mark.parametrize("name", ["table_query", "code_executor", "calculator", "save_table"])
@pytest.mark.parametrize("profile", ["native", "guided"])
def test_a_programmers_tool_may_have_a_built_in_ones_name(name, profile):
    def own(text: str) -> str:
        return "hello"

    replies = [f"{name}(x)", "Answer: hello"] if profile == "guided" else [call(name, text="x"), "hello"]
    with Agent(ScriptedEngine(replies), profile=profile, tools=[tool(own, name=name)]) as agent:
        assert agent.run("Go.").answer == "hello"


def test_an_exception_in_a_tool_is_shown_and_the_call_is_not_repeated():
    calls = []

    def pay(payee: str) -> str:
        calls.append(payee)
        raise ConnectionError("bank closed")

    _, engine = run(["pay(Ann)", "pay(Ann)", "Answer: The bank is closed."], "Pay Ann.", tools=[pay])
    assert calls == ["Ann"]
    assert "ConnectionError: bank closed" in engine.prompts[1]
    assert "pay(" not in grammar(engine, 2)


def test_a_guessed_figure_sends_the_model_to_a_tool():
    result, engine = run(["Answer: 400", "calculator(19*23)"], "What is 19 times 23?")
    assert (result.answer, result.unverified) == ("Result: 437", [])
    assert "Answer:" not in grammar(engine, 1)


def test_general_knowledge_is_marked_and_not_sent_back():
    result, _ = run(["Answer: In 1066."], "When was the battle of Hastings?")
    assert (result.status, result.unverified) == ("success", ["1066"])


@pytest.mark.parametrize(
    ("reply", "args"),
    [
        ('tag(labels=["a, b", "c)"], urgent=true)', {"labels": ["a, b", "c)"], "urgent": True}),
        ('say(x = f(1) + "2")', {"text": 'x = f(1) + "2"'}),
        ('say("line\\nbreak")', {"text": "line\nbreak"}),
        ('say(text="hi", times=2)', {"text": "hi", "times": 2}),
    ],
)
def test_both_call_forms_are_read(reply, args):
    def tag(labels: list[str], urgent: bool) -> None: ...

    def say(text: str, times: int = 1) -> None: ...

    agent = Agent(ScriptedEngine([reply, "Answer: Done."]), profile="guided", tools=[tag, say])
    stream = agent.stream("Tag it, or say it 2 times.")
    assert [event.call.args for event in stream if isinstance(event, events.ToolStarted)] == [args]


def test_any_tool_can_bring_its_own_guidance():
    class Ferries:
        examples = (
            Example("When to Mull?", "At noon.", call=ToolCall("sailing", {"island": "Mull"}), result="noon"),
        )

        def offer(self, situation):
            if situation.has_run("sailing"):
                return None
            return Offer(arguments={"island": {"enum": ["Iona", "Coll"]}}, needed=True)

    @tool(guide=Ferries(), read_only=True)
    def sailing(island: str) -> str:
        return "dawn"

    _, engine = run(['sailing(island="Iona")', "Answer: At dawn."], "When to Iona?", tools=[sailing])
    assert "sailing(Mull)" in engine.prompts[0]
    assert "Coll" in grammar(engine)
    assert "Answer:" not in grammar(engine)
    assert "sailing" not in grammar(engine, 1)


class TestToolsWithOnlyASchema:
    @tool(read_only=True)
    @staticmethod
    def square(number: int) -> int:
        """Multiply a number by itself."""
        return number**2

    def test_a_tool_that_may_have_an_effect_is_never_forced(self):
        def send_invoice(customer: str) -> None:
            """Send an invoice."""

        result, engine = run(["Answer: Within 30 days."], "When do I send invoice 7?", tools=[send_invoice])
        assert "Answer:" in grammar(engine)
        assert result.unverified == ["30"]

    def test_an_order_that_was_refused_is_not_pressed_again(self):
        @tool(needs_approval=True)
        def book_berth(nights: int) -> None: ...

        replies, prompt = ["book_berth(nights=3)", "Answer: Not booked."], "Book a berth for 3 nights."
        result, engine = run(replies, prompt, tools=[book_berth], approve=lambda _: False)
        assert ("Answer:" in grammar(engine, 1), result.notes) == (True, [])

    def test_several_things_are_asked_about_in_one_reply(self):
        replies = ["square(number=4)\nsquare(number=9)", "Answer: 16 and 81."]
        result, engine = run(replies, "Square 4 and 9.", tools=[self.square])
        assert [each.args for each in result.working] == [{"number": 4}, {"number": 9}]
        assert admits(grammar(engine), replies[0])

    def test_a_made_up_parameter_cannot_pass_for_a_tools_only_text(self):
        def weather(city: str) -> None: ...

        gbnf = grammar(run(["Answer: Mild."], "How warm is Oslo?", tools=[weather])[1])
        assert all(admits(gbnf, f"weather({each})") for each in ("Oslo", 'city="Oslo"', 'a=b "c" d=='))
        assert not admits(gbnf, 'weather(city="Oslo", unit="F")')

    def test_a_reply_that_starts_over_is_cut_there(self):
        seen = []

        def ring(bell: int) -> None:
            seen.append(bell)

        lines = "\n".join(f"ring(bell={bell})" for bell in (1, 2, 1, 3))
        _, engine = run([lines, "Answer: Rung."], "Ring bells 1 and 2.", tools=[ring])
        assert seen == [1, 2]
        assert "bell=3" not in engine.prompts[1]

    @pytest.mark.parametrize(("pitch", "times"), [("low", 1), ("high", 2)])
    def test_spelling_out_a_default_makes_no_new_call(self, pitch, times):
        properties = {"bell": {"type": "integer"}, "pitch": {"type": "string", "default": "low"}}
        schema = {"name": "ring", "parameters": {"properties": properties, "required": ["bell"]}}
        replies = [f'ring(bell=1)\nring(bell=1, pitch="{pitch}")', "Answer: Rung."]
        rung = []
        run(
            replies,
            "Ring bell 1 at some pitch.",
            tools=[tool(lambda **args: rung.append(args), schema=schema)],
        )
        assert len(rung) == times

    def test_a_call_as_the_answer_is_not_passed_off_as_made(self):
        def send_invoice(customer: str) -> None: ...

        result, _ = run(['Answer: Send_invoice("Ann")'], "Bill Ann.", tools=[send_invoice])
        assert result.doubts == ["The answer has a call of send_invoice, which was not made."]

    def test_parameters_are_listed_with_their_types_defaults_and_descriptions(self):
        def ferry(island: Literal["Mull", "Iona"], ages: list[int], pets: bool = False) -> None:
            """Price a crossing.

            Args:
                ages: One for each passenger
            """

        _, engine = run(["Answer: Hello."], "Hello.", tools=[ferry])
        assert (
            'ferry(island: "Mull" | "Iona", ages: list[int], pets: bool = false): Price a crossing.\n'
            "  ages: One for each passenger" in engine.prompts[0]
        )


class TestManyTools:
    GOODS = "rope sail anchor paint diesel chart flare compass fender lantern".split()

    def ask(self, replies, prompt, **options):
        def stock(goods):
            return tool(lambda: 7, name=f"{goods}_stock", description=f"How much {goods} is in the shed.")

        return run(replies, prompt, tools=list(map(stock, self.GOODS)), **options)

    def test_only_those_that_the_question_touches_are_described(self):
        result, engine = self.ask(["paint_stock()", "Answer: 7 tins."], "Is any paint left?")
        assert (result.answer, result.unverified) == ("7 tins.", [])
        assert "How much paint" in engine.prompts[0]
        assert "How much rope" not in engine.prompts[0]

    def test_the_cached_prefix_is_the_same_for_every_question(self):
        first, second = (
            self.ask(["Answer: No."], f"Any {goods}?")[1].completions[0] for goods in self.GOODS[:2]
        )
        assert first.prompt[: first.prefix_length] == second.prompt[: second.prefix_length]

    def test_a_question_that_touches_none_may_go_by_their_names(self):
        _, engine = self.ask(["Answer: No."], "Any fuel left?")
        assert all(
            f"{goods}_stock" in text for goods in self.GOODS for text in (engine.prompts[0], grammar(engine))
        )

    def test_the_shortlist_can_be_switched_off(self):
        _, engine = self.ask(["Answer: No."], "Is any paint left?", without="shortlist")
        assert "How much rope" in engine.prompts[0]
