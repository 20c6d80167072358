"""Calling a built-in tool the way a model does."""

from oxcart import Agent, events
from oxcart.testing import ScriptedEngine, call


class Bench:
    def __init__(self, root, **options):
        self.folder, self.out, self._replies = root / "folder", root / "out", []
        self.folder.mkdir(exist_ok=True)
        engine = ScriptedEngine(iter(lambda: self._replies.pop(0), None), context_size=10**6)
        self.agent = Agent(
            engine, workspace=self.folder, output_dir=self.out, evidence_first=False, **options
        )

    def write(self, name, content, encoding="utf-8"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    def result(self, tool, /, **args):
        self._replies[:] = [call(tool, **args), "Done."]
        (result,) = (
            event.result for event in self.agent.stream("Go.") if isinstance(event, events.ToolFinished)
        )
        return result

    def output(self, tool, /, **args):
        result = self.result(tool, **args)
        assert result.error is None, result.error
        return result.output

    def error(self, tool, /, **args):
        result = self.result(tool, **args)
        assert result.status == "error", result.output
        return result.error

    def rows(self, sql):
        return self.output("table_query", sql=sql)["rows"]
