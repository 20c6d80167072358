"""A tool of the project's own. Oxcart hands it `data_root`, which the model never sees."""

from pathlib import Path


def count_words(path: str, data_root: str) -> dict[str, int]:
    file = (Path(data_root) / path).resolve()
    if not file.is_relative_to(Path(data_root).resolve()):
        raise ValueError(f"{path} is outside the data folder")
    return {"words": len(file.read_text("utf-8").split())}
