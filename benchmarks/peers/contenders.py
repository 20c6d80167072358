"""Each framework, set up as its docs advise, as a function from a prompt to an answer."""

import sys
import tempfile
from pathlib import Path

from oxcart import Agent, ToolCall

MODEL_CALLS = 5
SETTINGS = {"temperature": 0, "max_tokens": 320}
INSTRUCTIONS = (
    "Answer briefly. Use the tools for the user's files and for arithmetic. Never guess a number."
    " Look at a table's columns before you query it. If the files do not tell, say that you found nothing."
)


def tool_functions(toolbox, workspace, calls):
    """Oxcart's own tools as plain functions. An error is returned, not raised. `calls` gets their names."""

    def call(name, **args):
        calls.append(name)
        return toolbox.execute(ToolCall(name, args)).text[:2000]

    def list_files() -> str:
        """List the user's files."""
        calls.append("list_files")
        return "\n".join(sorted(each.name for each in workspace.rglob("*.*")))[:2000]

    def calculator(expression: str) -> str:
        """Do exact arithmetic.

        Args:
            expression: For example (120 - 80) / 80 * 100
        """
        return call("calculator", expression=expression)

    def file_reader(path: str, query: str = "") -> str:
        """Read a file.

        Args:
            path: The file's name
            query: Words to look for in a long file
        """
        return call("file_reader", path=path, query=query)

    def local_file_search(query: str) -> str:
        """Search the user's files.

        Args:
            query: Keywords
        """
        return call("local_file_search", query=query)

    def table_analyzer(path: str) -> str:
        """Describe a table's columns and first rows.

        Args:
            path: The file's name
        """
        return call("table_analyzer", path=path)

    def table_query(sql: str) -> str:
        """Run one SQL SELECT. Each table is named by its file's stem, a sheet as stem_sheet.

        Args:
            sql: The query
        """
        return call("table_query", sql=sql)

    def code_executor(code: str) -> str:
        """Run a short Python program and return what it prints.

        Args:
            code: The program
        """
        return call("code_executor", code=code)

    return [
        list_files,
        calculator,
        file_reader,
        local_file_search,
        table_analyzer,
        table_query,
        code_executor,
    ]


def oxcart(model, workspace):
    """On its own engine, as by default, with each prefix read once beforehand as a peer's is."""
    agent = Agent(model, workspace=workspace, slots=1)
    list(agent.load())
    with tempfile.TemporaryDirectory() as folder, Agent(model, workspace=folder, slots=1) as other:
        Path(folder, "a.txt").write_text("OK")
        Path(folder, "b.csv").write_text("n\n1\n")
        for prompt in ("Say OK.", "Read a.txt.", "Sum b.csv.", "Read a.txt and sum b.csv."):
            other.run(prompt)
    return lambda prompt: agent.run(prompt).answer


def pydantic_ai(url, tools):
    import pydantic_ai
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("local", provider=OpenAIProvider(base_url=f"{url}/v1", api_key="none"))
    agent = pydantic_ai.Agent(
        model, instructions=INSTRUCTIONS, tools=tools, model_settings=SETTINGS, retries=MODEL_CALLS
    )
    limits = pydantic_ai.UsageLimits(request_limit=MODEL_CALLS)
    return lambda prompt: agent.run_sync(prompt, usage_limits=limits).output


def langchain(url, tools):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="local", base_url=f"{url}/v1", api_key="none", **SETTINGS)
    agent = create_agent(model, tools, system_prompt=INSTRUCTIONS)
    limit = {"recursion_limit": 2 * MODEL_CALLS}
    return lambda prompt: agent.invoke({"messages": [("user", prompt)]}, limit)["messages"][-1].text


def smolagents(url, tools):
    import smolagents

    model = smolagents.OpenAIModel("local", api_base=f"{url}/v1", api_key="none", **SETTINGS)
    wrapped = [smolagents.tool(function) for function in tools]
    agent = smolagents.CodeAgent(
        wrapped, model, instructions=INSTRUCTIONS, max_steps=MODEL_CALLS - 1, verbosity_level=-1
    )
    return lambda prompt: str(agent.run(prompt))


def effgen(url, tools):
    sys.modules["tiktoken"] = None  # or it would download a vocabulary, and another model's
    import effgen

    config = effgen.AgentConfig(
        model="local",
        base_url=f"{url}/v1",
        api_key="none",
        tools=[effgen.tool(function) for function in tools],
        system_prompt=INSTRUCTIONS,
        max_iterations=MODEL_CALLS,
        enable_memory=False,
        raise_on_error=False,
        **SETTINGS,
    )
    agent = effgen.Agent(config)

    def ask(prompt):
        agent.reset_memory()  # or it sees its earlier questions, and repeats their answers
        return str(agent.run(prompt).output)

    return ask


PEERS = {each.__name__: each for each in (pydantic_ai, langchain, smolagents, effgen)}
