"""Errors whose message is one line for the user: the cause, then the remedy."""

from enum import StrEnum


class OxcartError(Exception):
    """The base of every error that Oxcart raises on purpose."""


class InputError(OxcartError):
    """An argument, a setting or a prompt cannot be used."""


class ModelError(OxcartError):
    """A model cannot be found, fetched or read."""


class StorageError(OxcartError):
    """Something cannot be stored, or what was stored cannot be opened."""


class EngineError(OxcartError):
    """The engine or the server failed."""


class ContextOverflow(EngineError):
    """A prompt does not fit the model's window or the context budget."""


class EngineFailedInJob(EngineError):
    """It ends the run, which can be resumed. Any other error in a tool is only that call's result."""


class Cancelled(BaseException):
    """The run was stopped. Like `KeyboardInterrupt`, it passes through `except Exception`."""


class ErrorCode(StrEnum):
    """Why a tool call failed. The values are stable."""

    UNKNOWN_TOOL = "unknown_tool"
    INVALID_ARGUMENTS = "invalid_arguments"
    INVALID_EXPRESSION = "invalid_expression"
    INVALID_SQL = "invalid_sql"
    CODE_FAILED = "code_failed"
    NOT_FOUND = "not_found"
    AMBIGUOUS_NAME = "ambiguous_name"
    OUTSIDE_WORKSPACE = "outside_workspace"
    UNSUPPORTED_FORMAT = "unsupported_format"
    UNREADABLE_FILE = "unreadable_file"
    ENCRYPTED_FILE = "encrypted_file"
    SCANNED_DOCUMENT = "scanned_document"
    TOO_LARGE = "too_large"
    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
    WRITE_FAILED = "write_failed"
    INTERRUPTED = "interrupted"
    DENIED = "denied"
    REPEATED_CALL = "repeated_call"
    TOOL_FAILED = "tool_failed"


class ToolError(OxcartError):
    """Raise this from a tool to give the model a short reason and callers a stable code."""

    def __init__(self, message: str, code: ErrorCode = ErrorCode.TOOL_FAILED) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[type["ToolError"], tuple[str, ErrorCode]]:
        return type(self), (str(self), self.code)


class PassingError(ToolError):
    """Raise this from a tool when trying again may help. The call is retried a few times."""
