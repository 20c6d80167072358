"""Why a server failed, in one line that holds none of its secrets."""

import re

import httpx2
from mcp import ConnectionClosedError, MCPError
from pydantic import ValidationError

from oxcart.core.text import shorten
from oxcart.tools.mcp.config import McpServerConfig
from oxcart.tools.mcp.masking import mask_for_errors
from oxcart.tools.mcp.transport import Transport
from oxcart.tools.schema import problems_of

_LAST_LINES = 3
_STATUS_REMEDIES = {401: 'Check its "headers".', 403: 'Check its "headers".'}
_NODE_FOOTER = re.compile(r"\s+at |Node\.js v\d|\s*[{}]\s*$")
"""Node prints its stack after the error, where it would push the cause out of the last lines."""


def innermost(error: BaseException) -> BaseException:
    """The SDK's task groups wrap whatever passes through them."""
    return innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def failed_start(server: McpServerConfig, error: BaseException | None, transport: Transport) -> str:
    is_process = server.kind == "stdio"
    remedy = (
        'Check its "command" and "args".' if is_process else 'Check its "url" and "type", and that it runs.'
    )
    if error is None:
        cause, remedy = "it was closed meanwhile", ""
    elif isinstance(error, TimeoutError):
        cause = f"it gave no answer in {server.startup_timeout:g} s"
        remedy = 'If it only needs longer, raise its "startupTimeout".'
    elif is_process and not server.cwd.is_dir():
        cause, remedy = mask_for_errors(server)(f"there is no folder {server.cwd}"), 'Check its "cwd".'
    elif is_process and isinstance(error, OSError):
        program, *arguments = server.command.split(" -")  # which may hold a secret
        cause = f"{mask_for_errors(server)(program)!r} cannot be run ({error.strerror})"
        is_whole_line = arguments or (" " in program and not server.args)
        remedy = 'Put its arguments in "args".' if is_whole_line else "Install it, or give its full path."
    else:
        cause = _cause(server, error, transport)
        if transport.refusal:
            remedy = _STATUS_REMEDIES.get(transport.refusal.status_code, remedy)
    last_words = _last_words(server, transport)
    return f"The MCP server {server.name} did not start: {cause}.{last_words} {remedy}".strip()


def lost_call(server: McpServerConfig, error: BaseException, transport: Transport) -> str:
    if isinstance(error.__cause__, httpx2.ConnectError):
        return f"The MCP server {server.name} did not get the call: {_cause(server, error, transport)}."
    return (
        f"The MCP server {server.name} stopped during the call, which may have taken effect."
        f"{_last_words(server, transport)} The next call connects again."
    )


def refused_call(server: McpServerConfig, error: BaseException, transport: Transport) -> str:
    return f"The MCP server {server.name} failed: {_cause(server, error, transport)}."


def _cause(server: McpServerConfig, error: BaseException, transport: Transport) -> str:
    mask = mask_for_errors(server)
    network_error = error.__cause__ or error
    if isinstance(network_error, httpx2.RequestError):
        host = httpx2.URL(server.url).netloc.decode()  # the rest of an address may be a secret
        return f"{host} cannot be reached ({shorten(mask(str(network_error)), 120) or 'no answer'})"
    if isinstance(error, ConnectionClosedError):
        return "it exited" if server.kind == "stdio" else "it hung up"
    if isinstance(error, ValidationError):
        return f"its answer is not valid MCP ({shorten(mask(problems_of(error)), 160)})"
    said = shorten(mask(str(error)), 300).rstrip(".") or type(error).__name__
    if refusal := transport.refusal:
        status = f"HTTP {refusal.status_code} {httpx2.codes.get_reason_phrase(refusal.status_code)}"
        has_own_words = isinstance(error, MCPError) and "json" in refusal.headers.get("content-type", "")
        return f"it answered {status}" + (f" ({said})" if has_own_words else "")
    return said


def _last_words(server: McpServerConfig, transport: Transport) -> str:
    lines = mask_for_errors(server)(transport.stderr()).splitlines()
    telling = [line for line in lines if re.search(r"\w", line) and not _NODE_FOOTER.match(line)]
    words = " | ".join(shorten(line, 160) for line in telling[-_LAST_LINES:])
    return f' Its last words: "{words}".' if words else ""
