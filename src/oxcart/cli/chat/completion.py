"""What Tab offers: commands, their arguments, and the workspace's files."""

from collections.abc import Iterator
from contextlib import suppress

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from oxcart.cli.chat.commands import COMMANDS
from oxcart.cli.chat.file_names import FileNames
from oxcart.cli.chat.state import Chat
from oxcart.cli.terminal import printable
from oxcart.core.errors import OxcartError


class ChatCompleter(Completer):
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._files = FileNames(chat.flags.folder, chat.flags.limits)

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
