"""`memory.yaml`."""

import os
from pathlib import Path

from pydantic import Field

from oxcart.batch.runfiles.inputs.checking import InputModel, Place, Problems, path_from
from oxcart.memory.memory import Memory

_INNER_PLACES = ("global_memory_dir", "conversation_memory_dir", "index_path")


class MemoryConfig(InputModel):
    root_dir: Place | None = None
    """By default, Oxcart's own memory."""
    global_memory_dir: str = "global"
    conversation_memory_dir: str = "conversations"
    index_path: str = "memory_index.json"
    max_memory_chars: int = Field(default=2000, ge=0)

    def open(self) -> Memory:
        return Memory(
            self.root_dir,
            global_dir=self.global_memory_dir,
            conversation_dir=self.conversation_memory_dir,
            index_path=self.index_path,
        )


class _MemoryFile(InputModel):
    memory: MemoryConfig


def read_memory_config(file: Path | None, problems: Problems) -> MemoryConfig:
    given = problems.section_of(file, _MemoryFile) if file else None
    if given is None:
        return MemoryConfig()
    config = given.memory
    root = Path(config.root_dir or "memory").absolute()
    if root.is_file():
        problems.add(file, f"memory.root_dir should be a folder, but {root} is a file.")
    for field in _INNER_PLACES:
        path = path_from(root, getattr(config, field))
        if root in path.parents:
            setattr(config, field, os.path.relpath(path, root))
        else:
            problems.add(
                file, f"memory.{field} should lie inside root_dir, but is {getattr(config, field)!r}."
            )
            setattr(config, field, getattr(MemoryConfig(), field))
    return config
