"""A file within a file, such as an attachment, read by the reader of its own format."""

import re
import tempfile
from pathlib import Path, PurePosixPath

from oxcart.core.errors import ToolError
from oxcart.core.limits import Limits
from oxcart.files.documents import Reader
from oxcart.files.file import File
from oxcart.files.passages import Parsed

_DEEPEST = 5
_depth = 0


def read_embedded(name: str, content: bytes, limits: Limits) -> Parsed:
    """What cannot be read is a gap, and spoils nothing around it. For use in the worker."""
    global _depth
    if _depth >= _DEEPEST:
        return Parsed([], gaps=(f"{name} lies over {_DEEPEST} files deep. Save it as a file of its own.",))
    with tempfile.TemporaryDirectory(prefix="oxcart-") as folder:
        path = Path(folder, "part" + re.sub(r"[^.\w]", "", PurePosixPath(name).suffix)[:12])
        path.write_bytes(content)
        _depth += 1
        try:
            document = Reader(limits, None).read(File.of(name, str(path), path.stat(), limits.hidden_files))
            return Parsed(list(document.structure()), gaps=document.gaps)
        except ToolError as error:
            return Parsed([], gaps=(str(error),))
        finally:
            _depth -= 1
