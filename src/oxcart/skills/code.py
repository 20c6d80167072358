"""The `code_executor` tool."""

import json
import re
import textwrap
from contextlib import suppress
from pathlib import Path

from oxcart.core.grammar import Grammar, repeat
from oxcart.core.guidance import Example, Offer, Situation
from oxcart.core.messages import Source, ToolCall
from oxcart.core.text import texts_to_work_on, well_formed
from oxcart.files.tables.suffixes import DELIMITED
from oxcart.skills import cues
from oxcart.skills.converters import file_content
from oxcart.skills.resources import Resources, is_a_lookup, is_settled
from oxcart.tools.results import ToolOutput

_FENCED = re.compile(r"\s*```\w*\n(.*?)```\s*", re.DOTALL)
# Lines up to the bracket that closes the call, which alone may start a line with ")". The last must print.
_LINES = repeat(Grammar(r'[^\n)] [^\n]{0,200} "\n" "\n"?'), 0, 30)
_PROGRAM = "\n" + _LINES + repeat(" ", 0, 12) + "print(" + Grammar(r'[^\n]{1,200} "\n"')


class CodeExecutor:
    """Run a short Python program. No pandas or numpy: sql(query) gives a table's rows as dicts, and
    read_text(path) a document's text. open() reads the user's files and writes to the output folder.
    """

    name = "code_executor"
    examples = (
        Example(
            question="What is the smallest number whose factorial has over 40 digits?",
            call=ToolCall(
                name,
                {
                    "code": "import math\nn = 1\nwhile len(str(math.factorial(n))) <= 40:\n"
                    "    n += 1\nprint(n)"
                },
            ),
            result="35",
            answer="It is 35.",
        ),
        Example(
            question='Put the letters of "lantern" in alphabetical order.',
            call=ToolCall(name, {"code": 'text = "lantern"\nprint("".join(sorted(text)))'}),
            result="aelnnrt",
            answer="They are aelnnrt.",
        ),
    )

    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def __call__(self, code: str) -> ToolOutput:
        from oxcart.skills.sandbox import Program

        fenced = _FENCED.fullmatch(code)
        program = Program(self._resources)
        program.run(textwrap.dedent(well_formed(fenced[1] if fenced else code).replace("\r\n", "\n")))
        notes = program.files.notes
        paths = [self._save(name, bytes(data), notes) for name, data in program.files.written.items()]
        lines = [
            *(text.rstrip() for text in program.printed.values()),
            *map(self._resources.output.saved_as, paths),
        ]
        printed = program.printed["stdout"].strip()
        files = [str(path) for path in paths]
        return ToolOutput(
            {**program.printed, "files": files},
            "\n".join(filter(None, lines)) or "The program printed nothing.",
            sources=tuple(dict.fromkeys([*map(Source, program.files.files_read), *program.tables_used])),
            notes=tuple(dict.fromkeys(notes)),
            files=tuple(files),
            gist=(printed,) if 0 < len(printed) <= 60 and "\n" not in printed else (),
        )

    def _save(self, name: str, data: bytes, notes: list[str]) -> Path:
        if name.lower().endswith(DELIMITED):
            with suppress(UnicodeDecodeError):
                data, changes = file_content(name, data.decode())
                notes += changes
        return self._resources.save(name, data)

    def offer(self, situation: Situation) -> Offer | None:
        if is_settled(situation):
            return None
        # A small model miscopies a text, or guesses at it instead.
        texts = [] if situation.sources else texts_to_work_on(situation.question)
        start = f"\ntext = {json.dumps(texts[0], ensure_ascii=False)}" if len(texts) == 1 else ""
        is_trivia = not (situation.sources or cues.may_need_a_program(situation.question))
        return Offer(text=start + _PROGRAM, in_reserve=is_trivia or is_a_lookup(situation))
