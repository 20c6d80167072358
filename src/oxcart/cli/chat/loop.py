"""Read a line, act on it, and go on whatever came of it."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from functools import partial

from oxcart.cli.answering import AskUser, follow_run, is_attended, raise_unless_success
from oxcart.cli.chat import conversations
from oxcart.cli.chat.commands import ExitRequested, command_in
from oxcart.cli.chat.readers import LineReader, opened_reader
from oxcart.cli.chat.signals import CtrlC, Ended
from oxcart.cli.chat.state import Chat
from oxcart.cli.terminal import Terminal, print_error
from oxcart.core.text import well_formed

_FAILED, _CANCELLED = 1, 130


def converse(chat: Chat, *, as_json: bool) -> int:
    """Returns the exit code."""
    ctrl_c = CtrlC()
    with opened_reader(chat) as reader, ctrl_c.installed():
        act = partial(_act_on, chat, reader.ask, as_json=as_json)
        if is_attended():
            _with_user(chat, reader, act, ctrl_c)
            return 0
        return _with_pipe(reader, act, ctrl_c)


def _with_user(chat: Chat, reader: LineReader, act: Callable[[str], bool], ctrl_c: CtrlC) -> None:
    say = Terminal().say
    with_model = f" with {chat.settings.model}" if chat.settings.model else ""
    say(f"Oxcart{with_model}, in {chat.workspace}", "bold")
    say("/help lists the commands and keys. Ctrl-D leaves.")
    conversations.recap(chat)
    while True:
        line = ""
        try:
            say("")
            with ctrl_c.listening():
                line = reader.question()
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


def _with_pipe(reader: LineReader, act: Callable[[str], bool], ctrl_c: CtrlC) -> int:
    """Ctrl-C ends it where there is no turn to cancel, or the turn before was cancelled too."""
    exit_code, was_cancelled = 0, False
    while True:
        line = ""
        try:
            with ctrl_c.listening():
                line = reader.question()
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


def _act_on(chat: Chat, ask_user: AskUser, line: str, *, as_json: bool) -> bool:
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
