"""The `code_executor` tool."""

import re
import textwrap
from contextlib import suppress
from pathlib import Path

from oxcart.builtin.converters import file_content
from oxcart.builtin.invention import typed_in
from oxcart.builtin.resources import BuiltinTool
from oxcart.core.messages import Source
from oxcart.core.text import well_formed
from oxcart.files.readers import DELIMITED, listed_format
from oxcart.tools.results import ToolOutput

_FENCED = re.compile(r"\s*```\w*\n(.*?)```\s*", re.DOTALL)


class CodeExecutor(BuiltinTool):
    """Run a short Python program. No pandas or numpy: sql(query) gives a table's rows as dicts, and
    read_text(path) a document's text. open() reads the user's files and writes to the output folder.
    """

    name = "code_executor"

    def __call__(self, code: str) -> ToolOutput:
        from oxcart.builtin.sandbox import Program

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
            unverified=typed_in(code, printed),
            gist=(printed,) if 0 < len(printed) <= 60 and "\n" not in printed else (),
        )

    def _save(self, name: str, data: bytes, notes: list[str]) -> Path:
        if listed_format(name) is DELIMITED:
            with suppress(UnicodeDecodeError):
                data, changes = file_content(name, data.decode())
                notes += changes
        return self._resources.save(name, data)
