"""What a GGUF file says of itself, and whether it is whole.

The `gguf` package takes seconds over a large vocabulary, and this runs at every start.
"""

import hashlib
import mmap
import struct
from dataclasses import dataclass
from os import SEEK_CUR
from pathlib import Path
from typing import Any

from oxcart.core.errors import ModelError

_FORMATS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}
"""From the number of a GGUF value type to its format in `struct`."""
_SCALARS = {kind: struct.Struct(f"<{code}") for kind, code in _FORMATS.items()}
_UINT32, _STRING, _ARRAY, _UINT64 = 4, 8, 9, 10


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


def read_header(path: Path) -> GgufHeader:
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise ModelError(f"{path} is not a GGUF model. Give a .gguf file, an alias or a repository.")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                metadata = _metadata(data)
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error
    except (struct.error, LookupError, ValueError, OverflowError, RecursionError) as error:
        raise incomplete(path) from error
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


def _metadata(data: mmap.mmap) -> dict[str, Any]:
    """A seek past the file's end raises `ValueError`."""
    data.seek(8)  # after the magic and the version
    tensor_count, key_count = _read(data, _UINT64), _read(data, _UINT64)
    metadata = {_read(data, _STRING): _read(data, _read(data, _UINT32)) for _ in range(key_count)}
    last_offset = 0
    for _ in range(tensor_count):
        _read(data, _STRING)
        dimensions = _read(data, _UINT32)
        data.seek(8 * dimensions + 4, SEEK_CUR)
        last_offset = max(last_offset, _read(data, _UINT64))
    # A cut inside the last tensor is left for llama.cpp to find: it knows the sizes of all the types.
    data.seek(last_offset, SEEK_CUR)
    return metadata


def _read(data: mmap.mmap, kind: int) -> Any:
    """An array is only passed over."""
    if kind == _STRING:
        length = _read(data, _UINT64)
        data.seek(length, SEEK_CUR)
        return data[data.tell() - length : data.tell()].decode(errors="replace")
    if kind != _ARRAY:
        return _SCALARS[kind].unpack(data.read(_SCALARS[kind].size))[0]
    item_kind, count = _read(data, _UINT32), _read(data, _UINT64)
    if item_kind in _SCALARS:
        data.seek(count * _SCALARS[item_kind].size, SEEK_CUR)
    else:
        for _ in range(count):
            _read(data, item_kind)
    return None
