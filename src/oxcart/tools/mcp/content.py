"""A server's result as a tool's output. A model here reads only text, and is told what else there was."""

import json
import re

from mcp import types

from oxcart.core.errors import ToolError
from oxcart.core.text import count_of
from oxcart.tools.mcp.config import McpServerConfig
from oxcart.tools.results import ToolOutput

_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")


def output_of(result: types.CallToolResult, server: McpServerConfig) -> ToolOutput:
    structured = result.structured_content
    text = "\n".join(filter(None, map(_text_of, result.content)))
    if not text and structured is not None:
        text = json.dumps(structured, ensure_ascii=False)
    if result.is_error:
        raise ToolError(server.mask_errors(text) or f"The MCP server {server.name} gave no reason.")
    mask = server.mask_results
    value = text if structured is None else structured
    shown, kept = mask(text), mask.throughout(value)
    notes = [mask(f"{each} was left out.") for each in map(_unreadable, result.content) if each]
    if (shown, kept) != (text, value):
        notes.append("A secret from the server's settings was replaced by its name.")
    return ToolOutput(kept, shown, notes=tuple(notes), gist=(shown,) if _NUMBER.fullmatch(shown) else ())


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink():
            return f"{block.name} ({block.uri})" + (f": {block.description}" if block.description else "")
    return ""


def _unreadable(block: types.ContentBlock) -> str:
    match block:
        case types.ImageContent():
            return f"An image ({_details(block.mime_type, block.data)})"
        case types.AudioContent():
            return f"A recording ({_details(block.mime_type, block.data)})"
        case types.EmbeddedResource(resource=types.BlobResourceContents() as file):
            return f"The file {file.uri} ({_details(file.mime_type, file.blob)})"
    return ""


def _details(mime_type: str | None, base64: str) -> str:
    return f"{mime_type or 'binary'}, {count_of(len(base64.rstrip('=')) * 3 // 4, 'byte')}"
