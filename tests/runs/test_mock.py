import pytest

from oxcart import Agent, events


def convert_temperature(degrees: float, unit: str) -> str:
    """Convert a temperature to another unit."""
    return f"{degrees} {unit}"


def calls_for(agent, request, **options):
    started = (each for each in agent.stream(request, **options) if isinstance(each, events.ToolStarted))
    return [(each.call.name, each.call.args) for each in started]


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    root = tmp_path_factory.mktemp("mock")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OXCART_HOME", str(root / "home"))
        tools = ["builtin", convert_temperature]
        with Agent(
            "mock", tools=tools, workspace=root, output_dir=root / "out", evidence_first=False
        ) as agent:
            yield agent


@pytest.mark.parametrize(
    ("request_", "tool", "args"),
    [
        ("帮我计算 12*7+5", "calculator", {"expression": "12*7+5"}),
        ("请算一下（３＋４）×2等于多少？", "calculator", {"expression": "(3+4)*2"}),
        ("What is 1,200 divided by 8?", "calculator", {"expression": "1200 / 8"}),
        ("Find 15% of 80.", "calculator", {"expression": "15/100*80"}),
        ("Calculate: sqrt(16) + 2", "calculator", {"expression": "sqrt(16) + 2"}),
        ("帮我阅读docs/简介.txt，总结三条要点。", "file_reader", {"path": "docs/简介.txt"}),
        ("读取周报.md的内容", "file_reader", {"path": "周报.md"}),
        ('Open "old notes/2024-01-05 plan.txt"', "file_reader", {"path": "old notes/2024-01-05 plan.txt"}),
        ("Summarise logs/2024-01-05.log.", "file_reader", {"path": "logs/2024-01-05.log"}),
        ("Read this file: docs/a.md", "file_reader", {"path": "docs/a.md"}),
        ("搜索关于工具调用的文件", "local_file_search", {"query": "工具调用"}),
        ("在 docs 里搜索“越冬”", "local_file_search", {"query": "越冬"}),
        ("Search the documents for queen marking", "local_file_search", {"query": "queen marking"}),
        ('Search for "convert 2+2 to json"', "local_file_search", {"query": "convert 2+2 to json"}),
        ("分析 tables/销量.csv 的统计信息", "table_analyzer", {"path": "tables/销量.csv"}),
        ("Read t.csv and describe its columns", "table_analyzer", {"path": "t.csv"}),
        ("Find the table about rainfall and analyse it", "search_and_analyze", {"query": "rainfall"}),
        (
            "把下面的内容转换成 JSON：\nname: a.txt\nsum: 1+2",
            "format_converter",
            {"text": "name: a.txt\nsum: 1+2", "target_format": "json"},
        ),
        (
            'Convert "one two" to Markdown',
            "format_converter",
            {"text": "one two", "target_format": "markdown"},
        ),
        (
            "Convert a.csv to b.xlsx",
            "read_and_convert",
            {"path": "a.csv", "target_format": "xlsx", "output_filename": "b.xlsx"},
        ),
        ("Run this:\n```python\nprint(2*3)\n```", "code_executor", {"code": "print(2*3)"}),
        ("Use file_reader to analyse t.csv", "file_reader", {"path": "t.csv"}),
        ("用file_reader\npath: README\nmax_chars: 20", "file_reader", {"path": "README", "max_chars": 20}),
        (
            "tool: local_file_search\nquery: bees\ntop_k: 2",
            "local_file_search",
            {"query": "bees", "top_k": 2},
        ),
        ('Convert the temperature 21.5 to "F"', "convert_temperature", {"degrees": 21.5, "unit": "F"}),
    ],
)
def test_a_plain_request_becomes_its_call(agent, request_, tool, args):
    assert calls_for(agent, request_) == [(tool, args)]


def test_a_follow_up_takes_the_file_of_the_turn_before(agent):
    agent.run("Read t.csv", conversation="c")
    assert calls_for(agent, "Now analyse it", conversation="c") == [("table_analyzer", {"path": "t.csv"})]


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ("6*7", "[mock] calculator gave:\n\n42"),
        ("Read gone.txt", "[mock] file_reader failed: gone.txt does not exist."),
        ("What happened on 2024-01-05?", "[mock] No tool fits this request"),
    ],
)
def test_the_answer_is_labelled_and_is_the_real_result(agent, request_, answer):
    assert agent.run(request_).answer.startswith(answer)
