from typing import Literal

import pytest

from oxcart import Agent, Example, Offer, ToolCall, events, tool
from oxcart.testing import ScriptedEngine

pytestmark = pytest.mark.usefixtures("one_worker")


def run(replies, prompt, **options):
    engine = ScriptedEngine(replies)
    with Agent(engine, profile="guided", **options) as agent:
        return agent.run(prompt), engine


def grammar(engine, index=0):
    return engine.completions[index].constraint.gbnf


def test_a_table_question_must_be_queried_with_its_own_columns_and_values(folder):
    replies = ["table_query(SELECT sum(kilos) FROM catch WHERE fish = 'cod')", "Answer: 15.5 kilos."]
    result, engine = run(replies, "How much cod is in catch.csv?", workspace=folder)
    assert (result.answer, result.unverified) == ("15.5 kilos.", [])
    assert [str(source) for source in result.sources] == ["catch.csv"]
    assert all(part in grammar(engine) for part in ("table_query(", '"kilos"', "'cod'"))
    assert not any(part in grammar(engine) for part in ("Answer:", "calculator(", "'hake'"))
    assert "table_query(" not in grammar(engine, 1)


def test_sql_is_not_on_offer_for_a_document(folder):
    _, engine = run(["Answer: 415 pounds."], "What is the fee in boat.md?", workspace=folder)
    assert "Answer:" in grammar(engine)
    assert "table_query" not in grammar(engine)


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
def test_a_missing_file_is_reported_without_the_model(folder, prompt, answer):
    result, _ = run([], prompt, workspace=folder)
    assert (result.status, result.answer, result.notes) == ("success", answer.format(folder.name), [])


def test_a_badly_written_call_leaves_the_view_but_not_the_journal(home):
    result, engine = run(["calculator(1/0)", "calculator(6*7)", "Answer: 42"], "What is 6 times 7?")
    assert (result.answer, result.usage.model_calls) == ("42", 3)
    assert engine.prompts[1] == engine.prompts[0]
    assert engine.completions[1].sampling.temperature > engine.completions[0].sampling.temperature == 0
    assert "1/0" not in engine.prompts[2]
    assert "divides by zero" in (home / f"runs/{result.run_id}.jsonl").read_text("utf-8")


def test_a_failure_that_will_not_go_away_is_shown_in_the_end():
    result, engine = run(["calculator(1/0)"] * 3 + ["Answer: It cannot be done."], "What is 1 over 0?")
    assert result.status == "success"
    assert engine.prompts[-1].count("divides by zero") == 1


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
    result, engine = run(["Answer: 400", "calculator(19*23)", "Answer: 437"], "What is 19 times 23?")
    assert (result.answer, result.unverified) == ("437", [])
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

    @tool(read_only=True)
    @staticmethod
    def count_syllables(text: str) -> int:
        """Count the syllables in a text."""
        return 3

    def offered(self, engine):
        names = ("count_syllables(", "square(", "Answer:")
        return [[name for name in names if name in each.constraint.gbnf] for each in engine.completions]

    def test_what_the_question_asks_for_is_called_and_a_number_is_waited_for(self):
        replies = ["count_syllables(banana)", "square(number=3)", "Answer: 9"]
        question = 'Square the syllable count of "banana".'
        _, engine = run(replies, question, tools=[self.square, self.count_syllables])
        assert self.offered(engine) == [["count_syllables("], ["square("], ["Answer:"]]
        assert '"banana"' in grammar(engine)
        assert "json-integer" not in grammar(engine, 1)

    def test_a_chinese_question_is_matched_through_its_translation_which_stays_out_of_view(self):
        replies = [
            'In English, the question is: "What is the square of 12?"',
            "square(number=12)",
            "Answer: 144",
        ]
        result, engine = run(replies, "12 的平方是多少？", tools=[self.square, self.count_syllables])
        assert (result.answer, result.usage.model_calls) == ("144", 3)
        assert self.offered(engine)[1] == ["square("]
        assert engine.prompts[1] == engine.prompts[0]

    def test_a_tool_that_may_have_an_effect_is_never_forced(self):
        def send_invoice(customer: str) -> None:
            """Send an invoice."""

        result, engine = run(["Answer: Within 30 days."], "When do I send invoice 7?", tools=[send_invoice])
        assert "Answer:" in grammar(engine)
        assert result.unverified == ["30"]

    @pytest.mark.parametrize(
        ("prompt", "needs_approval", "is_forced", "is_noted"),
        [
            ("Please book a berth for 3 nights.", True, False, True),
            ("Book a berth for 3 nights.", False, False, True),
            ("Book a berth for 3 nights if it is calm.", True, False, True),
            ("Book a berth.", True, False, True),
            ("Don't book a berth for 3 nights.", True, False, False),
            ("How do I book a berth for 3 nights?", True, False, False),
        ],
    )
    def test_an_order_is_not_passed_over_in_silence(self, prompt, needs_approval, is_forced, is_noted):
        @tool(needs_approval=needs_approval)
        def book_berth(nights: int) -> None: ...

        result, engine = run(["Answer: It is yours."], prompt, tools=[book_berth])
        assert ("Answer:" not in grammar(engine)) == is_forced
        assert result.notes == ["book_berth was not called."] * is_noted

    def test_an_order_that_was_refused_is_not_pressed_again(self):
        @tool(needs_approval=True)
        def book_berth(nights: int) -> None: ...

        replies, prompt = ["book_berth(nights=3)", "Answer: Not booked."], "Book a berth for 3 nights."
        result, engine = run(replies, prompt, tools=[book_berth], approve=lambda _: False)
        assert ("Answer:" in grammar(engine, 1), result.notes) == (True, [])

    def test_a_tool_is_not_forced_where_one_with_an_effect_fits_as_well(self):
        @tool(read_only=True)
        def ferry_times(island: str) -> None: ...

        def book_ferry(island: str) -> None: ...

        prompt = "Book a ferry to the island."
        assert "Answer:" not in grammar(run(["Answer: No."], prompt, tools=[ferry_times])[1])
        assert "Answer:" in grammar(run(["Answer: No."], prompt, tools=[ferry_times, book_ferry])[1])

    def test_several_things_are_asked_about_in_one_reply(self):
        replies = ["square(number=4)\nsquare(number=9)", "Answer: 16 and 81."]
        result, engine = run(replies, "Square 4 and 9.", tools=[self.square])
        assert [each.args for each in result.working] == [{"number": 4}, {"number": 9}]
        assert self.offered(engine) == [["square("], ["Answer:"]]

    @pytest.mark.parametrize(
        "question",
        [
            "Square 4, 7 and 9.",
            "Square 4 cm, then 7 cm, then 9 cm.",
            "The square of 4; the square of 7; the square of 9.",
        ],
    )
    def test_a_reply_that_leaves_things_out_is_held_to_a_call_more(self, question):
        in_full = "\n".join(f"square(number={each})" for each in (4, 7, 9))
        result, engine = run(
            ["square(number=4)", in_full, "Answer: 16, 49, 81"], question, tools=[self.square]
        )
        assert len(result.working) == 3
        assert engine.prompts[1] == engine.prompts[0]
        assert "{0,7}" in grammar(engine, 0)
        assert "{1,7}" in grammar(engine, 1)

    def test_a_further_call_that_takes_up_nothing_that_was_left_is_not_run(self):
        replies = ["square(number=4)", "square(number=4)\nsquare(number=5)", "Answer: 16"]
        result, engine = run(replies, "Square 4, and do so within 30 seconds.", tools=[self.square])
        assert (result.answer, result.usage.model_calls) == ("16", 3)
        assert "number=5" not in engine.prompts[2]

    def test_a_tool_fits_a_question_that_has_other_forms_of_its_words(self):
        @tool(read_only=True)
        def knots(value: float) -> None:
            """Conversion of nautical speeds."""

        assert "Answer:" not in grammar(run(["Answer: No."], "Convert a speed of 12.", tools=[knots])[1])

    @pytest.mark.parametrize(
        ("question", "is_argument"),
        [("Ask the crew 'ahoy'.", True), ('"Can the crew say ahoy?"', False), ("Use 'ferry_crew'.", False)],
    )
    def test_quotes_round_the_whole_question_or_a_tools_name_make_no_argument(self, question, is_argument):
        def ferry_crew(task: str) -> None:
            """Who moors the ferry."""

        _, engine = run(["Answer: No."], question, tools=[ferry_crew])
        assert ('"task=" json-string' not in grammar(engine)) == is_argument

    def test_a_reply_that_starts_over_is_cut_there(self):
        seen = []

        def ring(bell: int) -> None:
            seen.append(bell)

        lines = "\n".join(f"ring(bell={bell})" for bell in (1, 2, 1, 3))
        _, engine = run([lines, "Answer: Rung."], "Ring bells 1 and 2.", tools=[ring])
        assert seen == [1, 2]
        assert "bell=3" not in engine.prompts[1]

    @pytest.mark.parametrize("stated", [{"default": "low"}, {"description": "Defaults to 'low'."}])
    @pytest.mark.parametrize(("pitch", "times"), [("low", 1), ("high", 2)])
    def test_spelling_out_a_default_makes_no_new_call(self, stated, pitch, times):
        properties = {"bell": {"type": "integer"}, "pitch": {"type": "string", **stated}}
        schema = {"name": "ring", "parameters": {"properties": properties, "required": ["bell"]}}
        replies = [f'ring(bell=1)\nring(bell=1, pitch="{pitch}")', "Answer: Rung."]
        rung = []
        run(
            replies,
            "Ring bell 1 at some pitch.",
            tools=[tool(lambda **args: rung.append(args), schema=schema)],
        )
        assert len(rung) == times

    def test_a_look_alike_that_fits_less_well_is_not_offered(self):
        @tool(read_only=True)
        def chandler_near(port: str) -> None:
            """Shops in a port that open late."""

        @tool(read_only=True)
        def baker_near(port: str) -> None:
            """Shops in a port that open late."""

        tools = [chandler_near, baker_near]
        one = grammar(run(["Answer: No."], "Which baker is open late in Oban?", tools=tools)[1])
        both = grammar(run(["Answer: No."], "Which baker or chandler is open late?", tools=tools)[1])
        assert [("baker_near" in each, "chandler_near" in each) for each in (one, both)] == [
            (True, False),
            (True, True),
        ]

    @pytest.mark.parametrize(
        "answer", ["Answer: Square_root(16)", "Answer: 16, the root", "Answer: Use square_root."]
    )
    def test_a_call_or_its_arguments_as_the_answer_sends_the_model_to_the_tool(self, answer):
        @tool(read_only=True)
        def square_root(number: int) -> float:
            return number**0.5

        result, engine = run(
            [answer, "square_root(number=16)", "Answer: 4"], "The root of 16?", tools=[square_root]
        )
        assert result.answer == "4"
        assert ["Answer:" in grammar(engine, at) for at in (0, 1)] == [True, False]

    def test_a_call_as_the_answer_is_not_passed_off_as_made(self):
        def send_invoice(customer: str) -> None: ...

        result, _ = run(['Answer: Send_invoice("Ann")'], "Bill Ann.", tools=[send_invoice])
        assert result.answer.startswith("No tool was called")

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


class TestAMadeUpCall:
    def calls_made(self, reply, prompt):
        made = []

        def tide_height(harbour: str, hour: int) -> str:
            """The height of the tide."""
            made.append((harbour, hour))
            return "low"

        _, engine = run([reply, "Answer: So be it."], prompt, tools=[tide_height])
        return made, engine

    @pytest.mark.parametrize(
        "prompt", ["Who wrote Kidnapped?", "Who lived in Oban in 1900?", "Are tides caused by the moon?"]
    )
    def test_is_not_run_and_the_model_answers_instead(self, prompt):
        made, engine = self.calls_made('tide_height(harbour="Oban", hour=6)', prompt)
        assert made == []
        assert engine.prompts[1] == engine.prompts[0]
        assert "tide_height" not in grammar(engine, 1)

    @pytest.mark.parametrize(
        "prompt",
        ["How deep is the water off Oban at six?", "The tide in my home town, 2 hours after 4 o'clock?"],
    )
    def test_is_not_one_whose_arguments_were_said_or_whose_tool_was_asked_for(self, prompt):
        assert self.calls_made('tide_height(harbour="Oban", hour=6)', prompt)[0] == [("Oban", 6)]

    def test_options_that_nothing_asks_for_are_left_out(self):
        made = []

        def find_boat(
            port: str, colour: str = "", berths: int = 0, sails: bool = False, year: int = 0
        ) -> None:
            made.append((port, colour, berths, sails, year))

        reply = 'find_boat(port="Oban", colour="red", berths=4, sails=true, year=1999)'
        _, engine = run(
            [reply, "Answer: None."], "Find a boat for four in Oban, with a sail.", tools=[find_boat]
        )
        assert made == [("Oban", "", 4, True, 0)]
        assert "1999" not in engine.prompts[1]

    @pytest.mark.parametrize(("prompt", "wanted"), [("", False), (" With a picture of each.", True)])
    def test_naming_the_tool_asks_for_none_of_its_switches(self, prompt, wanted):
        made = []

        def find_boat(port: str, photos: bool = False) -> None:
            """Find boats.

            Args:
                photos: Add a picture of each boat
            """
            made.append(photos)

        replies = ['find_boat(port="Oban", photos=true)', "Answer: None."]
        run(replies, f"Find a boat in Oban.{prompt}", tools=[find_boat])
        assert made == [wanted]


class TestManyTools:
    GOODS = "rope sail anchor paint diesel chart flare compass fender lantern".split()

    def ask(self, replies, prompt, **options):
        def stock(goods):
            return tool(lambda: 7, name=f"{goods}_stock", description=f"How much {goods} is in the shed.")

        return run(replies, prompt, tools=list(map(stock, self.GOODS)), **options)

    def test_only_those_that_the_question_touches_are_described_and_on_offer(self):
        result, engine = self.ask(["paint_stock()", "Answer: 7 tins."], "Is any paint left?")
        assert (result.answer, result.unverified) == ("7 tins.", [])
        assert "How much paint" in engine.prompts[0]
        assert "How much rope" not in engine.prompts[0]
        assert "rope_stock" not in grammar(engine)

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
