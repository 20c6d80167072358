"""The transformers engine, on SmolLM2-135M and on a tiny model of Qwen3.5's architecture."""

import pytest
from pydantic import BaseModel

from oxcart import Agent, ModelProfile, OxcartError, events

pytestmark = pytest.mark.engine

SMALL = ModelProfile("smollm2-135m", engine="transformers", max_tokens=60)


@pytest.fixture(scope="module")
def transformers():
    """Not imported above, where every process that only collects these tests would wait for it."""
    pytest.importorskip("torch", reason="needs the transformers extra")
    return pytest.importorskip("transformers", reason="needs the transformers extra")


@pytest.fixture(scope="module", autouse=True)
def loads(transformers):
    """The names of the models that were loaded."""
    names, original = [], transformers.AutoModelForCausalLM.from_pretrained

    def noting(name, **options):
        model = original(name, **options)
        names.append(name)
        return model

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            transformers.AutoModelForCausalLM,
            "from_pretrained",
            noting,
        )
        yield names


def usages(events_seen):
    return [each.usage for each in events_seen if isinstance(each, events.ModelReplied)]


def test_calls_are_bound_by_the_grammar_and_the_cache_is_reused(folder, loads):
    tools = ["table_query", "calculator", "code_executor"]
    with Agent(SMALL, workspace=folder, tools=tools, without="result_in_answer") as agent:
        seen = list(agent.stream("What is the sum of kilos in catch.csv?"))
        result = next(each.result for each in seen if isinstance(each, events.ToolFinished))
        assert (result.error, result.gist) == (None, ("22.5",))
        first, second, *_ = usages(seen)
        assert first.cached_tokens == 0
        assert second.cached_tokens == first.prompt_tokens + first.completion_tokens
        again = list(agent.stream("What is the sum of kilos in catch.csv?"))
        assert usages(again)[0].cached_tokens == first.prompt_tokens - 1
        assert again[-1].result.answer == seen[-1].result.answer
        assert agent.run("看看 不存在.txt").answer.startswith("不存在.txt 不存在。")
        assert agent.run("What is 48 times 12?").status != "engine_error"
        with Agent(SMALL, tools=[]) as other:
            assert "Paris" in other.run("What is the capital of France?").answer
    assert len(loads) == 1


def test_typed_output_is_bound_by_its_grammar():
    class Verdict(BaseModel):
        is_hot: bool

    with Agent(SMALL, tools=[], output_type=Verdict) as agent:
        assert isinstance(agent.run("Is fire hot?").output, Verdict)


@pytest.fixture(scope="module")
def recurrent(transformers, tmp_path_factory):
    """A local folder. Its model is eager to open a call, and otherwise to stop."""
    import torch

    folder = tmp_path_factory.mktemp("tiny")
    tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer.add_tokens(["<tool_call>", "</tool_call>", "<think>", "</think>"])
    config = transformers.Qwen3_5TextConfig(
        vocab_size=len(tokenizer) + 4,
        eos_token_id=tokenizer.eos_token_id,
        **dict.fromkeys(["hidden_size", "intermediate_size", "head_dim"], 64),
        **dict.fromkeys(["linear_key_head_dim", "linear_value_head_dim"], 16),
        **dict.fromkeys(["num_attention_heads", "num_key_value_heads"], 2),
        **dict.fromkeys(["linear_num_key_heads", "linear_num_value_heads"], 2),
        num_hidden_layers=4,
    )
    model = transformers.Qwen3_5ForCausalLM(config)
    with torch.no_grad():
        model.get_input_embeddings().weight[:, 0] = 1000
        model.lm_head.weight.zero_()
        for token, liking in {"<tool_call>": 9, "</tool_call>": 6, "<|im_end|>": 3}.items():
            model.lm_head.weight[tokenizer.convert_tokens_to_ids(token), 0] = liking
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def test_a_recurrent_model_in_a_folder_keeps_its_prefix_and_is_bound_once_a_call_opens(recurrent):
    def ring() -> str:
        return "rung"

    # The default strategy adds a tool that takes a string, which a random model would never close.
    model = ModelProfile(recurrent, max_tokens=60)
    with Agent(model, tools=[ring], max_steps=1, context_strategy="none") as agent:
        first, second = usages(agent.stream("Ring."))
        assert (agent.tool_stats["ring"].calls, agent.tool_stats["ring"].failures) == (1, 0)
        assert second.cached_tokens == first.prompt_tokens + first.completion_tokens
        unrelated = usages(agent.stream("Once more."))[0]
        assert 0 < unrelated.prompt_tokens - unrelated.cached_tokens < 30


def test_the_native_grammar_of_tools_with_parameters_is_followed(recurrent, folder):
    with Agent(
        ModelProfile(recurrent, max_tokens=30), profile="native", workspace=folder, guards=False
    ) as agent:
        (replied,) = (each for each in agent.stream("Go.") if isinstance(each, events.ModelReplied))
    assert replied.reply.generated.text.startswith("<tool_call>\n<function=")


def test_a_folder_that_is_no_model_is_one_error(tmp_path):
    (tmp_path / "config.json").write_text("{")
    with pytest.raises(OxcartError, match="transformers cannot load"):
        Agent(tmp_path).run("Hi.")
