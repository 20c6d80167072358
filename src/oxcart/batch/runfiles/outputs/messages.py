"""A task's transcripts as the messages and turns that its files hold."""

import json
from contextlib import suppress
from dataclasses import dataclass

from oxcart.batch.runfiles.outputs import forms
from oxcart.batch.runfiles.outputs.forms import Json
from oxcart.core.journal.transcript import Step, Transcript
from oxcart.core.messages import Question, Reply, ToolResult


@dataclass(frozen=True)
class TaskMessages:
    runs: list[Transcript]
    recorded: list[Json]
    """A fixture's ToolMessages, which are written as they were given."""

    @property
    def steps(self) -> list[Step]:
        return [step for run in self.runs for step in run.steps]

    @property
    def results(self) -> list[ToolResult]:
        return [result for step in self.steps for result in step.results]

    def tool_messages(self) -> list[Json]:
        made = list(map(forms.tool_message, self.results))
        return [own | given for own, given in zip(made, self.recorded, strict=False)] or made

    def call_log(self, toolset: str) -> list[Json]:
        log = [forms.call_log_entry(each, toolset, step.at) for step in self.steps for each in step.results]
        for entry, given in zip(log, self.recorded, strict=False):
            with suppress(ValueError):
                entry["skill_result"] = json.loads(given["content"])
        return log

    def messages(self) -> list[Json]:
        """A changed system prompt stands, whole, before the first turn that had it."""
        messages: list[Json] = []
        instructions, tool_messages = None, iter(self.tool_messages())
        for run in self.runs:
            if run.started.instructions != instructions:
                instructions = run.started.instructions
                messages.append({"role": "system", "content": instructions})
            for message in run.messages():
                if isinstance(message, Question):
                    memory = {"memory": chosen.text} if (chosen := run.started.memories) else {}
                    messages.append({"role": "user", "content": message.text, **memory})
                elif isinstance(message, Reply):
                    messages.append(forms.ai_message(message))
                else:
                    messages.append(next(tool_messages))
        return messages

    def turns(self) -> list[Json]:
        turns: list[Json] = []
        tool_messages = iter(self.tool_messages())
        for number, run in enumerate(self.runs):
            for step in run.steps:
                attempts = [*(dropped := step.dropped_before), step]
                milliseconds = sum(each.usage.engine_seconds * 1000 for each in attempts)
                milliseconds += sum(result.latency_ms for each in attempts for result in each.results)
                turn = {
                    "turn_index": len(turns) + 1,
                    "user_input_index": number,
                    "ai_message": forms.ai_message(step.reply),
                    "llm_status": "error" if step.reply.problem else "success",
                    "llm_error": forms.parse_error(step.reply),
                    "tool_messages": [next(tool_messages) for _ in step.results],
                    "latency_ms": round(milliseconds, 1),
                }
                if dropped:
                    turn["dropped_attempts"] = [
                        {"reason": each.dropped_as, "ai_message": forms.ai_message(each.reply)}
                        for each in dropped
                    ]
                turns.append(turn)
        return turns
