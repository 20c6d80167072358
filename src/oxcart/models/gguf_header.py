"""What a GGUF file says of itself, and whether it is whole.

The `gguf` package takes seconds over a large vocabulary, and this runs at every start.
"""

import hashlib
import mmap
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oxcart.core.errors import ModelError

_SCALARS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}
"""From the number of a GGUF value type to its format in `struct`."""
_STRING, _ARRAY = 8, 9


@dataclass(frozen=True)
class GgufHeader:
    path: Path
    architecture: str
    tokenizer: str
    chat_template: str
    context_length: int | None
    recurrent: bool
    fingerprint: str
    """Changes when the file is replaced."""

    def window(self, wanted: int) -> int:
        return min(wanted, self.context_length or wanted)


def incomplete(path: Path) -> ModelError:
    return ModelError(f"{path} is truncated or damaged. Delete it and download it again.")


def _metadata(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise ModelError(f"{path} is not a GGUF model. Give a .gguf file, an alias or a repository.")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return _Reader(data).metadata()
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error
    except (struct.error, LookupError, ValueError, OverflowError, RecursionError) as error:
        raise incomplete(path) from error


def read_header(path: Path) -> GgufHeader:
    metadata = _metadata(path)
    architecture = str(metadata.get("general.architecture", ""))
    stat = path.stat()
    identity = f"{path.resolve()}|{stat.st_size}|{stat.st_mtime_ns}"
    return GgufHeader(
        path=path,
        architecture=architecture,
        tokenizer=str(metadata.get("tokenizer.ggml.pre", "")),
        chat_template=str(metadata.get("tokenizer.chat_template", "")),
        context_length=metadata.get(f"{architecture}.context_length"),
        recurrent=any(key.startswith(f"{architecture}.ssm.") for key in metadata),
        fingerprint=hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16],
    )


class _Reader:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._position = 8  # after the magic and the version

    def metadata(self) -> dict[str, Any]:
        tensor_count, key_count = self._scalar("Q"), self._scalar("Q")
        metadata = {self._string(): self._value(self._scalar("I")) for _ in range(key_count)}
        last_offset = 0
        for _ in range(tensor_count):
            self._string()
            dimensions = self._scalar("I")
            self._position += 8 * dimensions + 4
            last_offset = max(last_offset, self._scalar("Q"))
        # A cut inside the last tensor is left for llama.cpp to find: it knows the sizes of all the types.
        if self._position + last_offset > len(self._data):
            raise ValueError("the tensors end before the header says")
        return metadata

    def _scalar(self, code: str) -> Any:
        (value,) = struct.unpack_from(f"<{code}", self._data, self._position)
        self._position += struct.calcsize(code)
        return value

    def _string(self) -> str:
        length = self._scalar("Q")
        self._position += length
        return self._data[self._position - length : self._position].decode(errors="replace")

    def _value(self, kind: int) -> Any:
        if kind != _ARRAY:
            return self._string() if kind == _STRING else self._scalar(_SCALARS[kind])
        item_kind, count = self._scalar("I"), self._scalar("Q")
        if item_kind in _SCALARS:
            self._position += count * struct.calcsize(_SCALARS[item_kind])
        else:
            for _ in range(count):
                self._value(item_kind)
        return None
