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
        ("任务：读取 a.txt\n要求：三条要点", "file_reader", {"path": "a.txt"}),
        ("Please help.\nRead a.txt.\nThen sum it up.", "file_reader", {"path": "a.txt"}),
        ("阅读 a.txt，用 markdown 格式总结", "file_reader", {"path": "a.txt"}),
        ("调用 file_reader，path: a.txt，max_chars: 10", "file_reader", {"path": "a.txt", "max_chars": 10}),
        ("Read a.txt with max_chars=10", "file_reader", {"path": "a.txt", "max_chars": 10}),
        ("帮我看看 t.csv 这个表格", "table_analyzer", {"path": "t.csv"}),
        ("Search for 3-5 day delivery", "local_file_search", {"query": "3-5 day delivery"}),
        (
            "Search for wax\nfile_types: txt, md",
            "local_file_search",
            {"query": "wax", "file_types": ["txt", "md"]},
        ),
        (
            "在 docs 目录下搜索蜂蜡，返回前 3 条",
            "local_file_search",
            {"query": "蜂蜡", "root_dir": "docs", "top_k": 3},
        ),
        ('Use code_executor to run print("hi")', "code_executor", {"code": 'print("hi")'}),
        ('Run:\npath="a"\nprint(path)', "code_executor", {"code": 'path="a"\nprint(path)'}),
        ("Convert this to json: a.csv", "read_and_convert", {"path": "a.csv", "target_format": "json"}),
        ('Convert the temperature 21.5 to "F"', "convert_temperature", {"degrees": 21.5, "unit": "F"}),
    ],
)
def test_a_plain_request_becomes_its_call(agent, request_, tool, args):
    assert calls_for(agent, request_) == [(tool, args)]


@pytest.mark.parametrize(
    ("request_", "text"),
    [
        ("请把 a: 1 转成 json", "a: 1"),
        ("a: 1\nb: 2\nConvert this to JSON", "a: 1\nb: 2"),
        ("将这段文字转换为 json 格式。苹果很好吃", "苹果很好吃"),
        ("Convert to json:\ntitle: Hi\ntext: body\npath: /usr", "title: Hi\ntext: body\npath: /usr"),
        ("Convert to json: see a.txt or the calculator", "see a.txt or the calculator"),
        ("Use format_converter with text: hello, target_format: json", "hello"),
    ],
)
def test_the_text_to_convert_is_taken_whole_wherever_it_stands(agent, request_, text):
    assert calls_for(agent, request_) == [("format_converter", {"text": text, "target_format": "json"})]


@pytest.mark.parametrize(
    ("request_", "result"),
    [
        ("Calculate log10(1000)*2", "6"),
        ("Calculate 1e3 + max(1,2,3) + 17 // 5", "1006"),
        ("算一下 3 加 4 再乘以 2", "14"),
        ("计算 2 的 10 次方", "1024"),
        ("Compute 2000-10", "1990"),
        ("请完成下面的计算：\n(3+4)*5\n给出结果", "35"),
    ],
)
def test_a_sum_is_taken_whole(agent, request_, result):
    assert agent.run(request_).answer.split("\n")[-1] == result


def test_a_follow_up_takes_the_file_of_the_turn_before(agent):
    agent.run("Read t.csv", conversation="c")
    assert calls_for(agent, "Now analyse it", conversation="c") == [("table_analyzer", {"path": "t.csv"})]


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ("6*7", "[mock] calculator gave:\n\n42"),
        ("Convert wax to markdown as w.md", "[mock] format_converter gave:\n\nSaved as w.md.\n\n- wax"),
        ("Read gone.txt", "[mock] file_reader failed: gone.txt does not exist."),
        ("What happened on 2024-01-05?", "[mock] No tool fits this request"),
    ],
)
def test_the_answer_is_labelled_and_is_the_real_result(agent, request_, answer):
    assert agent.run(request_).answer.startswith(answer)
