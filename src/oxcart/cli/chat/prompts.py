"""`/prompt`."""

from oxcart.cli.chat.state import DEFAULT_PROMPT, Chat
from oxcart.cli.terminal import Terminal, printable
from oxcart.core.errors import InputError
from oxcart.core.prompting import GUIDANCE
from oxcart.loop.system_prompts import SHIPPED


def prompt(chat: Chat, argument: str) -> None:
    match argument.split(maxsplit=1):
        case []:
            _show(chat)
        case ["add"]:
            raise InputError("Say what to add, as in /prompt add Answer in Chinese.")
        case ["add", text]:
            chat.change_prompt(None, text)
            Terminal().say("Added to the system prompt, from the next question on.")
        case _:
            chat.change_prompt(argument, None)
            Terminal().say("Replaced the system prompt, from the next question on.")


def choices(_chat: Chat, _typed: str) -> list[str]:
    return [*SHIPPED, "add"]


def _show(chat: Chat) -> None:
    base, loaded = chat.prompt.base or DEFAULT_PROMPT, chat.loader.model
    usual = GUIDANCE[loaded.profile].instructions if loaded else "the usual one for the model."
    text = f"{base}: {SHIPPED[base] or usual}" if base in SHIPPED else base
    print(printable("\n".join([text, *(f"Added: {each}" for each in chat.prompt.additions)])))
    Terminal().say(f"/prompt takes a text, add and a text, or one of {', '.join(SHIPPED)}.")
