import pytest

from oxcart import Agent, ModelProfile, OxcartError
from oxcart.testing import ScriptedEngine
from support.chat import chat_server, said
from support.settings import trusted_settings


def test_a_profiles_key_goes_to_its_own_server_alone(monkeypatch):
    monkeypatch.setenv("WORK_KEY", "work-key")
    with chat_server(said("Hi.")) as (own, _), chat_server(said("Hi.")) as (other, requests):
        trusted_settings(f'[profiles.work]\nmodel = "m"\nbase_url = "{own}"\napi_key_env = "WORK_KEY"')
        Agent(profile="work", base_url=other, tools=[]).run("Hi.")
    assert [each["key"] for each in requests] == [None]


def test_named_profiles_roles_and_a_model_for_one_task(monkeypatch):
    monkeypatch.setenv("WORK_KEY", "work-key")
    with chat_server(said("Hi."), owner="vllm") as (url, requests):
        trusted_settings(
            f"""
            [roles]
            default = "everyday"
            summary = "small"
            [profiles.everyday]
            model = "big-one"
            base_url = "{url}"
            temperature = 0
            thinking = true
            [profiles.small]
            model = "小模型"
            base_url = "{url}"
            api_key_env = "WORK_KEY"
            """,
        )
        agent = Agent(tools=[])
        for model in (None, "summary", "plan", "another"):
            agent.run("Hi.", model=model)
        Agent("small").run("Hi.")
        Agent(profile="everyday", thinking=False).run("Hi.")
    assert [
        (each["model"], each["key"], each["chat_template_kwargs"]["enable_thinking"]) for each in requests
    ] == [
        ("big-one", None, True),
        ("小模型", "Bearer work-key", False),
        ("big-one", None, True),
        ("another", None, True),
        ("小模型", "Bearer work-key", False),
        ("big-one", None, False),
    ]
    assert requests[0]["temperature"] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[profiles.a]\nmodle = 'x'", r"\[profiles.a\] has an unknown key, modle. Did you mean model\?"),
        (
            "[profiles.a]\ncontext_size = 'big'",
            r"\[profiles.a\] context_size is 'big'. It should be a valid int",
        ),
        ("[profiles.a]\nengine = 'steam'", "'llamacpp' or 'transformers'"),
        ("[profiles.a]\nthinking = -5", "greater than or equal to 0"),
        ("[profiles]\nmodel = 'x'", "heading of its own"),
        ("[roles]\nsummary = 3", r"\[roles\] takes"),
        ("[profiles", "not valid TOML"),
    ],
)
def test_a_bad_file_names_the_field(text, message):
    trusted_settings(text)
    with pytest.raises(OxcartError, match=message):
        Agent()


def test_thinking_is_closed_at_its_budget_and_the_reply_follows():
    engine = ScriptedEngine(["ponder " * 500, "It is six.", "Quick.\n</think>", "Yes."])
    agent = Agent(ModelProfile(engine, thinking=40), tools=[])
    assert agent.run("Go.", conversation="c").answer == "It is six."
    assert engine.prompts[1].count("ponder") == 40
    assert engine.prompts[1].endswith("ponder\n</think>\n\n")
    second = agent.run("Sure?", conversation="c")
    assert second.answer == "Yes."
    assert engine.prompts[3].startswith(engine.prompts[1] + "It is six.")
