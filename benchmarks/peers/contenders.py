"""Each framework, set up as its docs advise, as a function from a prompt to an answer."""

from oxcart import Agent, ToolCall

MODEL_CALLS = 5
SETTINGS = {"temperature": 0, "max_tokens": 320}
INSTRUCTIONS = "Answer briefly. Use the tools for the user's files and for arithmetic. Never guess a number."


def tool_functions(toolbox):
    """Oxcart's own tools as plain functions. An error is returned to the model, not raised."""

    def call(name, **args):
        return toolbox.execute(ToolCall(name, args)).text[:2000]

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

    def read_and_convert(path: str, target_format: str, output_filename: str, columns: str = "") -> str:
        """Convert a file to another format and save it.

        Args:
            path: The file's name
            target_format: json, yaml, csv, markdown or xlsx
            output_filename: The new file's name
            columns: Keep only these, with commas between them
        """
        chosen = columns.split(",") if columns else None
        return call(
            "read_and_convert",
            path=path,
            target_format=target_format,
            output_filename=output_filename,
            columns=chosen,
        )

    def code_executor(code: str) -> str:
        """Run a short Python program and return what it prints.

        Args:
            code: The program
        """
        return call("code_executor", code=code)

    return [
        calculator,
        file_reader,
        local_file_search,
        table_analyzer,
        table_query,
        read_and_convert,
        code_executor,
    ]


def oxcart(url, tools, workspace, output):
    agent = Agent(base_url=url, workspace=workspace, output_dir=output)
    return lambda prompt: agent.run(prompt).answer


def pydantic_ai(url, tools, workspace, output):
    import pydantic_ai
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("local", provider=OpenAIProvider(base_url=f"{url}/v1", api_key="none"))
    agent = pydantic_ai.Agent(
        model, instructions=INSTRUCTIONS, tools=tools, model_settings=SETTINGS, retries=MODEL_CALLS
    )
    limits = pydantic_ai.UsageLimits(request_limit=MODEL_CALLS)
    return lambda prompt: agent.run_sync(prompt, usage_limits=limits).output


def langchain(url, tools, workspace, output):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="local", base_url=f"{url}/v1", api_key="none", **SETTINGS)
    agent = create_agent(model, tools, system_prompt=INSTRUCTIONS)
    limit = {"recursion_limit": 2 * MODEL_CALLS}
    return lambda prompt: agent.invoke({"messages": [("user", prompt)]}, limit)["messages"][-1].text


def smolagents(url, tools, workspace, output):
    import smolagents

    model = smolagents.OpenAIModel("local", api_base=f"{url}/v1", api_key="none", **SETTINGS)
    wrapped = [smolagents.tool(function) for function in tools]
    agent = smolagents.CodeAgent(wrapped, model, max_steps=MODEL_CALLS - 1, verbosity_level=-1)
    return lambda prompt: str(agent.run(prompt))


CONTENDERS = {each.__name__: each for each in (oxcart, pydantic_ai, langchain, smolagents)}
