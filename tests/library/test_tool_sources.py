"""Tools from raw schemas, folders, other frameworks, prompts and agents."""

import json
import textwrap

import pytest
from langchain_core import tools as langchain
from pydantic import BaseModel, Field

from oxcart import Agent, OxcartError, events, load_tools, prompt_tool, tool
from oxcart.testing import ScriptedEngine, call
from support.chat import chat_server, said
from support.command import error_line, oxcart


def result_of(given, name, /, **args):
    stream = Agent(ScriptedEngine([call(name, **args), "Done."]), tools=[given]).stream("Go.")
    (result,) = (each.result for each in stream if isinstance(each, events.ToolFinished))
    return result


BOOKING = {
    "type": "function",
    "function": {
        "name": "book",
        "description": "Book a room.",
        "parameters": {
            "type": "dict",
            "properties": {
                "room": {"type": "string", "enum": ["Attic", "Hall"]},
                "hours": {"type": "array", "items": {"type": "int", "maximum": 23}},
                "code": {"type": "str", "default": "none"},
            },
            "required": ["room"],
        },
    },
}


def test_a_raw_schema_validates_and_coerces():
    book = tool(lambda **args: args, schema=BOOKING)
    assert book.spec.description == "Book a room."
    assert result_of(book, "book", room="attic", hours=["9", 10.0]).output == {
        "room": "Attic",
        "hours": [9, 10],
        "code": "none",
    }
    for args, problem in [
        ({"room": "Cellar"}, "room: 'Cellar' is not one of"),
        ({"room": "Hall", "hours": [9.5]}, "hours.0: 9.5 is not of type"),
        ({"room": "Hall", "hours": [24]}, "maximum of 23"),
        ({"hours": [], "floor": 1}, "floor is not a parameter; 'room' is a required property"),
    ]:
        assert problem in result_of(book, "book", **args).error.message


def test_the_fields_of_a_lone_model_may_come_without_its_name():
    class Crate(BaseModel):
        size: int

    def ship(crate: Crate) -> int:
        return crate.size

    assert result_of(ship, "ship", size=3).output == result_of(ship, "ship", crate={"size": "3"}).output == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schema": {"properties": {"a": {"type": "colour"}}}}, "not valid"),
        ({"puer": True}, "no option puer"),
    ],
)
def test_a_bad_declaration_is_refused(options, message):
    with pytest.raises(OxcartError, match=message):
        tool(print, **options)


@pytest.fixture
def toolkit(tmp_path):
    files = {
        "calendar.py": "from _shared import SUFFIX\ndef calendar(day, count): return [day + SUFFIX] * count",
        "calendar.yaml": """
            description: 查看日历上的安排
            parameters:
              day: {type: str, description: A weekday}
              count: {type: int}
            required: [day]
            """,
        "Shout.py": """
            class Loud:
                name = "ignored"
                description = "Shout it."
                def _run(self, para):
                    return para.upper()
            """,
        "Shout.yml": "name: shout\nparameters:\n  type: object\n  properties:\n    words: {type: str}\n",
        "more.py": "from oxcart import tool\n@tool(needs_approval=True)\ndef erase(name): return 'gone'",
        "_shared.py": "SUFFIX = 'day'",
        "script.py": "raise SystemExit('a helper or a script must not be run')",
    }
    (tmp_path / "kit").mkdir()
    for name, text in files.items():
        encoding = "gbk" if name.endswith("yaml") else "utf-8"
        (tmp_path / "kit" / name).write_text(textwrap.dedent(text), encoding=encoding)
    return tmp_path / "kit"


def test_a_folder_gives_its_pairs_and_marked_functions(toolkit):
    specs = {each.name: each.spec for each in load_tools(toolkit)}
    assert {name: spec.description for name, spec in specs.items()} == {
        "shout": "Shout it.",
        "calendar": "查看日历上的安排",
        "erase": "",
    }
    assert (specs["calendar"].properties["day"]["type"], specs["calendar"].required) == ("string", ["day"])
    assert result_of(toolkit, "calendar", day="Mon", count="2").output == ["Monday", "Monday"]
    assert (
        result_of(toolkit, "shout", words="hi").text == result_of(toolkit, "shout", input="hi").text == "HI"
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("lone.yaml", "name: lone", "lone.py is missing"),
        ("calendar.yaml", "name: [", "calendar.yaml is not valid YAML"),
        ("calendar.yaml", "- a list", "must be a mapping"),
        ("calendar.yaml", "parameters: 7", "schema of calendar is not valid"),
        ("calendar.py", "x = 1\nimport no_such_thing", r"calendar.py, line 2: ModuleNotFoundError"),
        ("calendar.py", "def a(): ...\ndef b(): ...", "one function or class called calendar"),
    ],
)
def test_a_broken_folder_names_the_file_and_the_cause(toolkit, name, text, message):
    (toolkit / name).write_text(text)
    with pytest.raises(OxcartError, match=message):
        load_tools(toolkit)


def test_the_command_loads_tools_pauses_for_approval_and_resumes_from_elsewhere(toolkit, folder):
    listed = oxcart("tool", "list", "--tools", "kit,calculator").stdout
    assert [line.split()[0] for line in listed.splitlines()] == ["shout", "calendar", "erase", "calculator"]
    with chat_server(said(call("erase", name="x")), said("It is gone.")) as (url, requests):
        paused = oxcart("ask", "Erase x", "--tools", "kit", "--base-url", url, "--model", "any", "--json")
        assert "--approve" in error_line(paused)
        assert json.loads(paused.stdout)["pending"]["name"] == "erase"
        assert oxcart("resume", "--approve", cwd=folder).stdout.startswith("It is gone.\n")
    assert requests[1]["messages"][-1]["content"] == "gone"


def test_langchain_tools_of_every_kind_work():
    @langchain.tool
    def area(width: int, height: int = 2) -> int:
        """A rectangle's area."""
        return width * height

    @langchain.tool
    async def later(text: str) -> str:
        """Echo, later."""
        return text

    class Reverse(langchain.BaseTool):
        name: str = "reverse"
        description: str = "Reverse."

        def _run(self, text: str) -> str:
            return text[::-1]

    simple = langchain.Tool(name="Intermediate Answer", description="Search.", func=str.upper)
    assert result_of(area, "area", width="3").output == 6
    assert result_of(area, "area", height=3, depth=1).error.code == "invalid_arguments"
    assert result_of(later, "later", text="hi").output == "hi"
    assert result_of(Reverse(), "reverse", text="ab").output == "ba"
    assert result_of(simple, "Intermediate_Answer", query="hi").output == "HI"


def test_a_prompt_tool_asks_the_agents_model_or_a_roles_and_its_figures_back_nothing():
    shorten = prompt_tool("Shorten {{this}}: {text}", name="shorten", model="summary")
    script = [call("shorten", text="12 {long} words"), "12 words, or 99.", "12 or 99."]
    own = ScriptedEngine(script)
    result = Agent(own, tools=[shorten]).run("Go.")
    assert "Shorten {this}: 12 {long} words" in own.prompts[1]
    assert "Go." not in own.prompts[1]
    assert (result.usage.model_calls, result.unverified) == (3, ["99"])
    small = ScriptedEngine([script.pop(1)])
    Agent(ScriptedEngine(script), tools=[shorten], roles={"summary": small}).run("Go.")
    assert len(small.prompts) == 1


def test_an_agent_as_a_tool_has_its_own_context_and_passes_on_its_sources(folder):
    inner = ScriptedEngine([call("table_query", sql="SELECT sum(kilos) FROM catch"), "22.5 kilos, worth 80."])
    clerk = Agent(inner, workspace=folder, name="clerk", description="Knows the books.")
    outer = ScriptedEngine([call("clerk", task="Weigh the catch."), "22.5 kilos, worth 80."])
    with clerk:
        result = Agent(outer, tools=[clerk]).run("A secret question.")
    assert "Knows the books." in outer.prompts[0]
    assert "secret" not in inner.prompts[-1]
    assert "SELECT" not in outer.prompts[-1]
    assert (result.sources[-1].path, result.unverified, result.usage.model_calls) == ("catch.csv", ["80"], 4)


def test_wrapping_or_declaring_a_tool_keeps_what_it_had(toolkit):
    (toolkit / "more.yaml").write_text("name: erase\nparameters: {type: str}")
    erase = next(each for each in load_tools(toolkit) if each.name == "erase")
    renamed = tool(erase, name="wipe")
    assert (renamed.policy.needs_approval, list(renamed.spec.properties)) == (True, ["type"])
    guarded = tool(langchain.Tool(name="shout", description="Shout.", func=str.upper), timeout=9)
    assert (guarded.policy.timeout, result_of(guarded, "shout", text="a").output) == (9, "A")


def test_two_folders_keep_their_own_helpers(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "kit_helper.py").write_text(f"WORD = {name!r}")
        (tmp_path / name / "say.py").write_text("from kit_helper import WORD\ndef say(): return WORD")
    assert [load_tools(tmp_path / name / "say.py")[0]() for name in "aba"] == list("aba")


def test_a_pydantic_field_as_a_default_gives_its_value_and_its_limits():
    def repeat(times: int = Field(3, gt=0)) -> int:
        return times

    assert result_of(repeat, "repeat").output == 3
    assert result_of(repeat, "repeat", times=0).error.code == "invalid_arguments"
