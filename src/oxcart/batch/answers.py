"""What a batch says of each task, whichever front end gave it."""

from pydantic import BaseModel

from oxcart.builtin.jobs.fields import Row

ERROR = "error"
"""The task could not run."""
FILE_NOT_FOUND = "file_not_found"
"""Its run came to an end, but without the file that it was about."""
UNFINISHED = "unfinished"
"""The batch has not come to it, or was stopped."""
COLUMNS = ("id", "question", "answer", "status", "sources", "doubts", "error")


class Answer(BaseModel):
    conversation_id: str
    question: str
    """Or, in an extraction, the file's name."""
    status: str = UNFINISHED
    """That of its last run, one of the three above, or `partial` if its memory was not saved."""
    answer: str = ""
    sources: list[str] = []
    doubts: list[str] = []
    error: str | None = None
    tools: list[str] = []
    prompt_tokens: int = 0
    elapsed_ms: float = 0.0
    run_ids: list[str] = []
    extracted: Row | None = None
    is_left: bool = True
    """Whether the task is still to do, or failed in a way that may pass."""

    def cells(self) -> list[str]:
        """Under `COLUMNS`."""
        sources, doubts, error = "\n".join(self.sources), "\n".join(self.doubts), self.error or ""
        return [self.conversation_id, self.question, self.answer, self.status, sources, doubts, error]
