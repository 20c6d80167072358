"""The four parts of a run, each alone. Each function gives the path of its main output."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict

from oxcart.agent import Agent
from oxcart.batch.runfiles import forms
from oxcart.batch.runfiles.checking import InputModel, Place, Problems
from oxcart.batch.runfiles.folder import ResultsFolder
from oxcart.batch.runfiles.memory_config import Selection, read_memory_config, save, turns_in
from oxcart.batch.runfiles.model_config import Mode
from oxcart.batch.runfiles.setup import FileFlags
from oxcart.batch.runfiles.stored import StoredCall, StoredMessage, StoredSchema, list_of
from oxcart.batch.runfiles.task import Id, Retrieval
from oxcart.batch.runfiles.task_files import tool_stats
from oxcart.batch.runfiles.tools_config import Definition, ToolsConfig, read_tools_config, toolset_of
from oxcart.builtin.registry import NAMES
from oxcart.core.errors import InputError
from oxcart.core.messages import Reply, ToolCall
from oxcart.core.openai_messages import history_of
from oxcart.memory.conversations import Turn
from oxcart.models.engines.mock.model import MOCK
from oxcart.runtime.toolkit import Toolkit
from oxcart.settings import Settings
from oxcart.tools.tool import Tool


def run_skill(name: str, file: Path, outdir: Path, data_root: Path | None, problems: Problems) -> Path:
    args = problems.value_of(file)
    if args is not None and not isinstance(args, dict):
        problems.add(file, "it should be an object of the tool's arguments.")
    if name not in NAMES and not (name.isidentifier() and Path("skills", f"{name}.py").is_file()):
        problems.add("", f"--skill should be one of {', '.join(NAMES)}, but is {name!r}.")
    if data_root and not data_root.is_dir():
        problems.add("", f"--data_root should be a folder, but {data_root} is none.")
    problems.refuse_if_any()
    usual = [
        *(each for each in file.absolute().parents[:2] if each.name == "data"),
        Path("data"),
        file.parent,
    ]
    root, folder = data_root or next(filter(Path.is_dir, usual)), ResultsFolder(outdir)
    config = ToolsConfig(data_root=str(root.absolute()), tools={name: Definition(module=f"skills.{name}")})
    toolset = toolset_of(config, None, problems, Settings(output_dir=folder.path))
    problems.refuse_if_any()
    with closing(Toolkit(toolset.settings)) as toolkit:
        result = toolkit.toolbox.execute(ToolCall(name, args))
    path = folder.write_json(f"{name}_result.json", forms.skill_result(result))
    entry = {"skill_name": name, "status": result.status, "latency_ms": result.latency_ms}
    folder.log("skill_run_log.jsonl", [{"timestamp": forms.now(), **entry, "result_path": str(path)}])
    return path


def run_tools(
    config_file: Path | None, name: str | None, calls_file: Path | None, outdir: Path, problems: Problems
) -> Path:
    """Exports the schemas, and makes the calls if there are any."""
    config = read_tools_config(config_file, Path(), problems)
    if config.names_in(name) is None:
        choices = ", ".join(config.toolsets)
        problems.add(config_file, f"--toolset should be one of {choices}, but is {config.name_of(name)!r}.")
    toolset = toolset_of(config, name, problems, Settings(output_dir=outdir.absolute()))
    calls = list_of(StoredCall, calls_file, "tool_calls", problems) if calls_file else []
    problems.refuse_if_any()
    folder, names = ResultsFolder(outdir), [each["function"]["name"] for each in toolset.schema]
    path = folder.write_json("tools_schema.json", toolset.schema)
    report = {"status": "success", "toolset": toolset.name, "tool_count": len(names), "tools": names}
    folder.write_json("tool_schema_report.json", report | {"warnings": problems.warnings})
    if calls_file is None:
        return path
    results = []
    with closing(Toolkit(toolset.settings)) as toolkit:
        for number, call in enumerate(calls, start=1):
            results.append(toolkit.toolbox.execute(call.as_call(number)))
            folder.log("tool_call_log.jsonl", [forms.call_log_entry(results[-1], toolset.name, forms.now())])
    folder.write("tool_stats_report.md", tool_stats(results))
    return folder.write_json("tool_messages.json", list(map(forms.tool_message, results)))


def run_llm(
    flags: FileFlags, messages_file: Path, schema_file: Path | None, outdir: Path, problems: Problems
) -> Path:
    setup = flags.read(Path(), problems)
    stored = list_of(StoredMessage, messages_file, "messages", problems)
    schemas = list_of(StoredSchema, schema_file, "tools", problems) if schema_file else []
    messages, system = history_of(stored)
    if stored and (not any(each.role == "user" for each in stored) or isinstance(messages[-1], Reply)):
        problems.add(messages_file, "it should hold a user message, and end with that or a tool message.")
    mode: Mode = setup.models.mode(setup.llm_mode)
    choice = setup.models.choice(None)
    if mode != MOCK:
        choice.check(setup.model_place, problems)
    problems.refuse_if_any()
    settings = Settings(
        base_url=next(iter(choice.servers), None),
        tools=[Tool(_never_run, schema=each.model_dump()) for each in schemas],
        system_prompt=f"{system}\n" if system else None,
        context_strategy="token_budget",
    )
    settings = replace(settings, **choice.as_settings(mode))
    with Agent.from_settings(settings) as agent:
        reply = agent.reply(messages)
    folder, at = ResultsFolder(outdir), forms.now()
    raw = forms.raw_output(reply, mode, forms.backend_of(settings), at)
    folder.write_json("raw_model_output.json", raw)
    path = folder.write_json("ai_message.json", forms.ai_message(reply))
    entry = {key: raw[key] for key in ("mode", "backend", "status", "error")}
    folder.log("llm_run_log.jsonl", [{"timestamp": at, **entry, "ai_message_path": str(path)}])
    return path


def _never_run(**_: Any) -> None:
    raise InputError("Only the model is run here.")


def select_memory(
    config_file: Path | None,
    outdir: Path,
    problems: Problems,
    *,
    ids: Sequence[str],
    with_global: bool,
    query: str,
    retrieval: Retrieval | None,
    top_k: int,
) -> Path:
    """A query is searched for if nothing else is selected, or if `retrieval` says how."""
    config = read_memory_config(config_file, problems)
    problems.refuse_if_any()
    retrieval = retrieval or ("id" if ids or with_global else "hybrid")
    with config.open() as memory:
        selection = Selection(memory, config.max_memory_chars, ids, with_global, retrieval, top_k)
        selection.for_turn(query)
    problems.warnings += selection.warnings
    folder, report = ResultsFolder(outdir), selection.report()
    selected = [each["memory_id"] for each in report["selected_memory_docs"]]
    entry = {
        "operation": "load",
        "status": report["status"],
        "selected_ids": selected,
        "errors": report["errors"],
    }
    folder.log("memory_log.jsonl", [{"timestamp": forms.now(), **entry}])
    return folder.write_json("selected_memory.json", report)


class _SaveInput(InputModel):
    conversation_id: Id
    save_type: Literal["conversation", "global"] | None = None
    messages_path: Place
    trace_path: Place
    answer_path: Place


class _Trace(InputModel):
    model_config = ConfigDict(extra="ignore")

    status: Literal["success", "partial"] = "success"
    unverified: list[str] = []


def save_memory(
    config_file: Path | None,
    kind: Literal["conversation", "global"] | None,
    file: Path,
    outdir: Path,
    problems: Problems,
) -> Path:
    config = read_memory_config(config_file, problems)
    given = problems.section_of(file, _SaveInput)
    if given is None:
        problems.refuse_if_any()
    assert given is not None
    if kind and given.save_type not in (None, kind):
        problems.add(file, f"save_type should be {kind}, as --save_type says, but is {given.save_type}.")
    stored = list_of(StoredMessage, Path(given.messages_path), "messages", problems, f"{file}: messages_path")
    trace = problems.section_of(Path(given.trace_path), _Trace)
    answer = problems.text_of(Path(given.answer_path), f"{file}: answer_path")
    problems.refuse_if_any()
    messages = [*history_of(stored)[0], *([Reply(answer)] if answer else [])]
    turns = turns_in(messages, trace.unverified if trace else ()) or [Turn("", answer or "")]
    sources = {"messages": given.messages_path, "trace": given.trace_path, "answer": given.answer_path}
    with config.open() as memory:
        saved = save(
            memory, config, given.conversation_id, kind or given.save_type or "conversation", turns, sources
        )
    folder = ResultsFolder(outdir)
    entry = {"operation": "save", "status": "success", "memory_id": saved["memory_id"]}
    folder.log("memory_log.jsonl", [{"timestamp": forms.now(), **entry}])
    return folder.write_json("saved_memory.json", saved)
