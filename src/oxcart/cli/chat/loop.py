"""Read a line, act on it, and go on whatever came of it."""

import io
import json
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from functools import partial

from oxcart.cli.answering import AskUser, follow_run, is_attended, raise_unless_success
from oxcart.cli.chat.commands import ExitRequested, command_in, recap
from oxcart.cli.chat.signals import Ended, hearing_ctrl_c, ignoring_ctrl_c
from oxcart.cli.chat.state import Chat
from oxcart.cli.keyboard import typed_line
from oxcart.cli.terminal import Terminal, print_error
from oxcart.core.errors import InputError
from oxcart.core.text import well_formed

_FAILED, _CANCELLED = 1, 130


def converse(chat: Chat, *, as_json: bool) -> int:
    """Returns the exit code. A bad flag is raised before any line is acted on."""
    act = partial(_act_on, chat, as_json=as_json)
    if is_attended() and os.environ.get("TERM", "").lower() not in ("dumb", "unknown"):
        from oxcart.cli.chat.editor import opened_editor

        with opened_editor(chat) as editor, ignoring_ctrl_c():
            return _with_user(chat, editor.question, partial(act, ask_user=editor.ask))
    chat.loader.check()
    if isinstance(sys.stdin, io.TextIOWrapper):
        # As for output, whatever the locale. PowerShell starts a pipe with a byte order mark.
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    with ignoring_ctrl_c():
        return _with_user(chat, _typed_question, act) if is_attended() else _with_pipe(act)


def _typed_question() -> str:
    """For a terminal that cannot hold the line editor."""
    text = ""
    while not text.strip():
        text = typed_line("> ")
    while text.endswith("\\"):
        text = f"{text[:-1]}\n{typed_line('  ')}"
    return text


def _piped_question() -> str:
    for line in sys.stdin or ():
        if "\0" in line or line != well_formed(line):
            raise InputError("The input is not UTF-8 text. Convert it, with one question a line.")
        if line.strip():
            return line.rstrip("\r\n")
    raise EOFError


def _with_user(chat: Chat, read_question: Callable[[], str], act: Callable[[str], bool]) -> int:
    say = Terminal().say
    with_model = f" with {chat.settings.model}" if chat.settings.model else ""
    say(f"Oxcart{with_model}, in {chat.workspace}", "bold")
    say("/help lists the commands and keys. Ctrl-D leaves.")
    recap(chat)
    while True:
        line = ""
        try:
            say("")
            with hearing_ctrl_c():
                line = read_question()
                act(line)
            chat.load_ahead()
        except EOFError:
            break
        except Ended:
            raise
        except KeyboardInterrupt:
            say("Cancelled." if line else "Ctrl-D or /exit leaves.")
    if chat.turns:
        say(f"To go on with it, give --conversation {chat.conversation}")
    return 0


def _with_pipe(act: Callable[[str], bool]) -> int:
    """Ctrl-C ends it where there is no turn to cancel, or the turn before was cancelled too."""
    exit_code, was_cancelled = 0, False
    while True:
        line = ""
        try:
            with hearing_ctrl_c():
                line = _piped_question()
                if not act(line):
                    exit_code = _FAILED
            was_cancelled = False
        except EOFError:
            return exit_code
        except KeyboardInterrupt as interrupt:
            if isinstance(interrupt, Ended) or was_cancelled or not line:
                raise
            exit_code, was_cancelled = _CANCELLED, True
            Terminal().say("Cancelled. Ctrl-C again stops the rest.")


def _act_on(chat: Chat, line: str, *, as_json: bool, ask_user: AskUser = typed_line) -> bool:
    """Whether it went well."""
    line = well_formed(line)
    try:
        if command := command_in(line):
            with redirect_stdout(sys.stderr) if as_json else nullcontext():
                command(chat)
        else:
            _answer(chat, ask_user, line, as_json=as_json)
        sys.stdout.flush()
    except (ExitRequested, BrokenPipeError):
        raise
    except Exception as error:
        if os.environ.get("OXCART_DEBUG"):
            raise
        print_error(error)
        return False
    return True


def _answer(chat: Chat, ask_user: AskUser, question: str, *, as_json: bool) -> None:
    result = follow_run(chat.loader.agent, chat.stream(question), ask_user)
    if as_json:
        print(json.dumps(result.as_json(), ensure_ascii=False), flush=True)
    elif result.answer:
        Terminal().show_result(result)
        if not (is_attended() and sys.stdout.isatty()):
            print(flush=True)  # no prompt follows, so a blank line separates the answers
    raise_unless_success(result)
