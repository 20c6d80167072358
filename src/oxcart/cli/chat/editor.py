"""The line editor. It draws on standard error, so that the answers alone can be piped."""

import asyncio
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session, get_app
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import History
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import ColorDepth, Output, create_output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.patch_stdout import patch_stdout
from prompt_toolkit.styles import Style

from oxcart.cli.chat.commands import COMMANDS
from oxcart.cli.chat.file_names import FileNames
from oxcart.cli.chat.state import Chat
from oxcart.cli.keyboard import holding_keys
from oxcart.cli.terminal import print_error, printable, wants_plain
from oxcart.core.errors import OxcartError, StorageError
from oxcart.core.journal.typed import TypedLines
from oxcart.core.limits import Limits
from oxcart.core.system.storage import storing


class ChatCompleter(Completer):
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._files = FileNames(chat.workspace, chat.settings.limits or Limits())

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        word, space, argument = document.text_before_cursor.partition(" ")
        if word.startswith("/") and not space:
            for name, command in COMMANDS.items():
                if name.startswith(word):
                    yield Completion(name, -len(word), display_meta=command.purpose)
        elif not complete_event.completion_requested:
            return  # the rest takes a look at the disk, or at a server
        elif word in COMMANDS:
            with suppress(OxcartError, OSError):  # the command itself will say what is wrong
                for choice in COMMANDS[word].choices(self._chat, argument):
                    if choice.startswith(argument) and choice == printable(choice):
                        yield Completion(choice, -len(argument), choice.rpartition(" ")[2])
        else:
            length, paths = self._files.completing(document.current_line_before_cursor)
            yield from (Completion(path, -length, printable(path)) for path in paths)


_MOST_ENTRIES = 1000
_LONGEST_ENTRY = 10_000


class InputHistory(History):
    """A file that cannot be used is reported once and left alone, and the history then lasts for one chat."""

    def __init__(self, home: Path) -> None:
        super().__init__()
        self._lines = TypedLines(home)
        self._is_usable = True

    def load_history_strings(self) -> Iterable[str]:
        with self._unless_unusable():
            return self._lines.read()[::-1]
        return []

    def store_string(self, string: str) -> None:
        if not self._is_usable or not string.strip() or len(string) > _LONGEST_ENTRY:
            return
        with self._unless_unusable():
            self._lines.change(lambda entries: [*entries, string][-_MOST_ENTRIES:])

    @contextmanager
    def _unless_unusable(self) -> Iterator[None]:
        try:
            with storing(self._lines.path):
                yield
        except StorageError as error:
            self._is_usable = False
            print_error(error)


_MENU = {
    "completion-menu": "noinherit",
    "completion-menu.completion": "noinherit",
    "completion-menu.completion.current": "noinherit reverse",
    "completion-menu.meta.completion": "noinherit",
    "completion-menu.meta.completion.current": "noinherit",
}
_COLOURS = {
    "prompt": "ansicyan bold",
    "completion-menu.completion": "noinherit ansicyan",
    "completion-menu.meta.completion": "noinherit ansibrightblack",
}


@contextmanager
def opened_editor(chat: Chat) -> Iterator["Editor"]:
    output = create_output(sys.stderr)
    if isinstance(output, Vt100_Output):
        output.enable_cpr = False  # nothing here needs the cursor's row, and not every terminal tells it
    with create_app_session(output=output), holding_keys(), ThreadPoolExecutor(1) as starter:
        try:
            yield Editor(chat, output, starter)
        finally:
            with suppress(OSError):  # the terminal may be gone
                output.disable_bracketed_paste()
                output.flush()


class Editor:
    def __init__(self, chat: Chat, output: Output, starter: Executor) -> None:
        self._output = output
        depth = ColorDepth.MONOCHROME if wants_plain() else None
        self._replies: PromptSession[str] = PromptSession(color_depth=depth)
        self._questions: PromptSession[str] = PromptSession(
            [("class:prompt", "> ")],
            prompt_continuation="  ",
            history=InputHistory(chat.home),
            completer=ChatCompleter(chat),
            complete_while_typing=Condition(lambda: get_app().current_buffer.text.startswith("/")),
            reserve_space_for_menu=len(COMMANDS) + 1,
            enable_suspend=True,
            key_bindings=_keys(),
            style=Style.from_dict(_MENU if wants_plain() else _MENU | _COLOURS),
            color_depth=depth,
        )
        # Making an agent takes seconds, most of them in imports, and the prompt need not wait.
        self._starting = starter.submit(chat.start)

    def question(self) -> str:
        text = ""
        while not text.strip():
            text = self._read(self._questions)
        self._starting.result()
        return text

    def ask(self, label: str) -> str:
        clear_typeahead(self._replies.input)
        self._replies.message = label
        return self._read(self._replies)

    def _read(self, session: PromptSession[str]) -> str:
        def watch_start() -> None:
            session.app.create_background_task(self._end_if_start_fails())

        with patch_stdout():  # memory is saved on a thread, which may log a warning
            text = session.prompt(pre_run=watch_start)
        # So that what is pasted during a turn is one question too.
        self._output.enable_bracketed_paste()
        self._output.flush()
        return text

    async def _end_if_start_fails(self) -> None:
        while not self._starting.done():
            await asyncio.sleep(0.05)
        if (error := self._starting.exception()) and not get_app().is_done:
            get_app().exit(exception=error)


def _keys() -> KeyBindings:
    keys = KeyBindings()
    is_writing = Condition(lambda: get_app().current_buffer.name == "DEFAULT_BUFFER")  # and not searching

    @keys.add("enter", filter=is_writing)
    def send(event: KeyPressEvent) -> None:
        buffer, menu = event.current_buffer, event.current_buffer.complete_state
        if menu and menu.current_completion and len(menu.completions) > 1:
            buffer.complete_state = None
        elif buffer.text.endswith("\\") and buffer.document.is_cursor_at_the_end:
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter", filter=is_writing)
    def break_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys
