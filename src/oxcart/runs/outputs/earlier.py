"""Keeping the answers that a new run in the same output folder would replace."""

import shutil
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from oxcart.runs.outputs.batch_files import REPORT, SUMMARY
from oxcart.runs.outputs.folder import FLAG, Folder
from oxcart.runs.outputs.task_files import ANSWER, OWN_FILES
from oxcart.system.storage import make_folder, storing


def keep_earlier(outdir: Folder, redone: Iterable[Path], *, with_report: bool) -> Path | None:
    """Copy the results in these tasks' folders. Returns where they went, if there were any."""
    # No task's id has a space.
    kept = next(path for n in count(1) if not (path := outdir.path / f"earlier ({n})").exists())
    with storing(outdir.path, FLAG):
        for folder in redone:
            if (folder / ANSWER).is_file():
                _copy(folder, OWN_FILES, kept / folder.relative_to(outdir.path))
        if (with_report or kept.exists()) and (outdir.path / SUMMARY).is_file():
            _copy(outdir.path, (SUMMARY, REPORT), kept)
    return kept if kept.exists() else None


def _copy(source: Path, names: Iterable[str], target: Path) -> None:
    make_folder(target)
    for name in names:
        if (source / name).is_file():
            shutil.copy2(source / name, target / name, follow_symlinks=False)
