"""`tools.yaml`."""

from pathlib import Path
from typing import Any

from pydantic import Field

from oxcart.batch.runfiles.inputs.checking import InputModel, Place, Problems


class Definition(InputModel):
    module: str | None = Field(default=None, pattern=r"^\w+(\.\w+)*$")
    function: str | None = None
    description: str | None = None
    parameters: dict[str, Any] | None = None
    required: list[str] = []
    returns: Any = None

    def declaration(self, name: str) -> dict[str, Any] | None:
        """`None` leaves the parameters to the function's signature."""
        if self.parameters is None:
            return None
        parameters = {"type": "object", "properties": self.parameters, "required": self.required}
        is_whole = self.parameters.get("type") == "object" and "properties" in self.parameters
        return {"name": name, "parameters": self.parameters if is_whole else parameters}


class _Settings(InputModel):
    data_root: Place | None = None


class ToolsFile(InputModel):
    default_toolset: str | None = None
    settings: _Settings = _Settings()
    toolsets: dict[str, list[str]] = {}
    tools: dict[str, Definition] = {}


class ToolsConfig(ToolsFile):
    file: str | None = None
    """`None` for Oxcart's defaults: all the built-in tools, whatever the toolset is called."""
    data_root: str

    def reading(self, folder: Path | None) -> "ToolsConfig":
        return self.model_copy(update={"data_root": str(folder.expanduser().absolute())}) if folder else self

    def name_of(self, toolset: str | None) -> str:
        only = next(iter(self.toolsets)) if len(self.toolsets) == 1 else None
        return toolset or self.default_toolset or only or "basic_tools"

    def names_in(self, toolset: str | None) -> list[str] | None:
        """`None` if there is no such toolset."""
        if not self.toolsets:
            return list(self.tools)
        names = self.toolsets.get(self.name_of(toolset))
        return names and list(dict.fromkeys(names))


def read_tools_config(file: Path | None, data_root: Path, problems: Problems) -> ToolsConfig:
    """`data_root` is for when there is no file."""
    given = problems.section_of(file, ToolsFile) if file else None
    if file is None or given is None:
        return ToolsConfig(data_root=str(data_root.absolute()))
    file = file.absolute()
    root = given.settings.data_root or str(file.parent.parent / "data")
    if given.default_toolset and given.toolsets and given.default_toolset not in given.toolsets:
        choices = ", ".join(given.toolsets)
        problems.add(file, f"default_toolset should be one of {choices}, but is {given.default_toolset!r}.")
    for name, tool in given.tools.items():
        declared = (tool.declaration(name) or {}).get("parameters", {}).get("properties")
        for required in tool.required:
            if declared is not None and required not in declared:
                problems.add(file, f"tools.{name}.required should name its parameters, but has {required!r}.")
    return ToolsConfig(**vars(given), file=str(file), data_root=root)
