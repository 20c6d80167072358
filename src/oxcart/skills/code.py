"""The `code_executor` tool."""

import re
import textwrap
from contextlib import suppress

from oxcart.core.grammar import Grammar
from oxcart.core.guidance import Example, Offer, Situation
from oxcart.core.messages import Source, ToolCall
from oxcart.core.text import well_formed
from oxcart.files.tables.kinds import DELIMITED
from oxcart.skills.converters import file_content
from oxcart.skills.resources import Resources, is_settled
from oxcart.tools.tool import ToolOutput

_FENCED = re.compile(r"\s*```\w*\n(.*?)```\s*", re.DOTALL)
# Lines up to the bracket that closes the call, which alone may start a line with ")".
_PROGRAM = Grammar(r'"\n" ([^\n)] [^\n]{0,200} "\n" "\n"?){1,30}')


class CodeExecutor:
    """Run a short Python program. No pandas or numpy: sql(query) gives a table's rows as dicts, and
    read_text(path) a document's text. open() reads the user's files and writes to the output folder.
    """

    name = "code_executor"
    examples = (
        Example(
            question='How many vowels are in "onomatopoeia", doubled?',
            call=ToolCall(
                name, {"code": 'text = "onomatopoeia"\nprint(2 * sum(c in "aeiou" for c in text))'}
            ),
            result="16",
            answer="That makes 16.",
        ),
    )

    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def __call__(self, code: str) -> ToolOutput:
        from oxcart.skills.sandbox import Program
        from oxcart.skills.sandbox_files import SandboxFiles

        fenced = _FENCED.fullmatch(code)
        program = Program(self._resources, SandboxFiles(self._resources))
        program.run(textwrap.dedent(well_formed(fenced[1] if fenced else code).replace("\r\n", "\n")))
        notes = program.files.notes
        paths = [self._save(name, bytes(data), notes) for name, data in program.files.written.items()]
        names = [path.removeprefix(str(self._resources.output.root))[1:] for path in paths]
        text = "\n".join(
            filter(
                None,
                [program.stdout.rstrip(), program.stderr.rstrip(), *(f"Saved as {name}." for name in names)],
            )
        )
        return ToolOutput(
            {"stdout": program.stdout, "stderr": program.stderr, "files": paths},
            text or "The program printed nothing.",
            sources=tuple(dict.fromkeys([*map(Source, program.files.files_read), *program.tables_used])),
            notes=tuple(dict.fromkeys(notes)),
            files=tuple(paths),
        )

    def _save(self, name: str, data: bytes, notes: list[str]) -> str:
        if name.lower().endswith(DELIMITED):
            with suppress(UnicodeDecodeError):
                data, changes = file_content(name, data.decode())
                notes += changes
        return str(self._resources.output.write(name, data))

    def offer(self, situation: Situation) -> Offer | None:
        return None if is_settled(situation) or situation.evidence.missing else Offer(text=_PROGRAM)
