"""A server on the official SDK. Run as a script, it serves on standard input and output."""

import os

import anyio
from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel


class Berth(BaseModel):
    pier: str
    metres: float = 10


def harbour():
    server = MCPServer("harbour", log_level="CRITICAL")
    waits = {"begun": 0, "cancelled": 0}

    @server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
    def add(a: int, b: int = 1) -> int:
        """Add two numbers."""
        return a + b

    @server.tool()
    def book(berth: Berth) -> Berth:
        """Book a berth."""
        if berth.pier == "Z":
            raise ToolError("Pier Z is closed.")
        return berth

    @server.tool(structured_output=False)
    def chart():
        text = types.TextResourceContents(uri="chart://notes", text="Mind the sandbank.")
        blob = types.BlobResourceContents(uri="chart://depths", mime_type="application/pdf", blob="AAAA")
        return [
            "The east channel.",
            types.ImageContent(data="AAAAAA==", mime_type="image/png"),
            types.AudioContent(data="AAAA", mime_type="audio/wav"),
            types.EmbeddedResource(resource=text),
            types.EmbeddedResource(resource=blob),
            types.ResourceLink(name="Tides", uri="chart://tides"),
        ]

    @server.tool()
    async def wait() -> str:
        waits["begun"] += 1
        try:
            await anyio.sleep(60)
        finally:
            waits["cancelled"] += 1
        return "late"

    @server.tool()
    def count_waits() -> dict[str, int]:
        return waits

    @server.tool()
    def header(name: str, context: Context) -> str:
        return context.request_context.request.headers.get(name, "")

    @server.tool()
    def pid() -> int:
        return os.getpid()

    return server


if __name__ == "__main__":
    harbour().run()
