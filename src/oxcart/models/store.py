"""The models on this machine. A hub is asked only for a model that is not here."""

import re
import shutil
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import FileLock

from oxcart.core.errors import ModelError, StorageError
from oxcart.core.events import Live, Notice, Progress
from oxcart.core.system.storage import models_folder, storing
from oxcart.core.text import size_of
from oxcart.models.catalog import DEFAULT, FALLBACK, ModelSpec, look_up
from oxcart.models.gguf_header import read_header
from oxcart.models.hubs import Hub, HubRefused, RemoteFile, bytes_on_disk, choose_hub, download, wait_for

_CHECKPOINT = ("config.json", "tokenizer.json", "tokenizer_config.json")
_ENCODER = ("config.json", "tokenizer.json", "1_Pooling/config.json", "model.safetensors")
_ALSO_TAKEN = re.compile(r"merges\.txt|chat_template\.jinja|model(?:-\d+-of-\d+)?\.safetensors")
_CONVERTED_SHARE = {"Q4_0": 0.31, "Q8_0": 0.55}
_PREFERRED = ("q4_k_m", "q4_0", "q4", "q5", "q6", "q8_0")
_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$|$)")
_LATER_PART = re.compile(r"-(?!00001)\d{5}-of-\d{5}\.gguf$")
_DRAFT = "(?:mtp|dflash|dspark|eagle3?|draft)[-_./][^/]*$"
_NO_MODEL = re.compile(rf"(?i)mmproj|(?:^|/){_DRAFT}|imatrix[^/.-]*\.gguf$")
"""A vision projector, a draft model for another, or calibration data."""
_PERHAPS_A_DRAFT = re.compile(rf"(?i)[-_.]{_DRAFT}")
"""Or a whole model with a draft head built in."""
_SPARE_BYTES = 50_000_000


@dataclass(frozen=True)
class LocalModel:
    name: str
    path: Path


class ModelStore:
    def __init__(self, hub: str | None = None, *, subfolder: str = "") -> None:
        self.folder = models_folder() / subfolder
        self._hub_name = hub

    def installed(self) -> list[LocalModel]:
        firsts = (path for path in sorted(self.folder.glob("*.gguf")) if not _LATER_PART.search(path.name))
        return [LocalModel(unquote(_PART.sub("", path.stem)), path) for path in firsts]

    def find(self, name: str | None) -> LocalModel | None:
        """The model if it is on disk. Without a name: the default model, or else its stand-in."""
        if name is None:
            return self.find(DEFAULT) or self.find(FALLBACK)
        path = Path(name).expanduser()
        if path.is_file():
            return LocalModel(path.stem, path.absolute())
        if path.is_absolute() or (path.suffix.lower() == ".gguf" and ":" not in name):
            raise ModelError(f"There is no model file at {path}. Check the path.")
        model = self.place_of(look_up(name))
        return model if model.path.is_file() else None

    def ensure(self, name: str | None) -> Generator[Live, None, LocalModel]:
        """The model, fetched first if need be. Only the default is ever exchanged for another."""
        if name is not None:
            return self.find(name) or (yield from self.fetch(look_up(name)))
        how_to_change = f"To change that, run `oxcart model pull {DEFAULT}`, or choose with --model."
        if model := self.find(None):
            if model.name != DEFAULT:
                yield Notice(f"Using {FALLBACK}, since {DEFAULT} is not on this machine. {how_to_change}")
            return model
        try:
            return (yield from self.fetch(look_up(DEFAULT)))
        except HubRefused:
            yield Notice(
                f"{choose_hub(self._hub_name).endpoint} refused the default model, {DEFAULT}, so Oxcart uses"
                f" {FALLBACK}. For another source, set HF_ENDPOINT or OXCART_HUB=modelscope. {how_to_change}"
            )
            return (yield from self.fetch(look_up(FALLBACK)))

    def remove(self, name: str) -> None:
        """Delete a fetched model, or what there is of it. Files outside the store are never touched."""
        model = self.place_of(look_up(name))
        unfinished = _work_folder(model)
        if not model.path.exists() and not unfinished.exists():
            raise ModelError(f"{name} is not in {self.folder}. See `oxcart model list`.")
        with storing(self.folder, "OXCART_MODELS"):
            for path in (model.path, *self._parts_of(model.name)):
                path.unlink(missing_ok=True)
            shutil.rmtree(unfinished, ignore_errors=True)

    def place_of(self, spec: ModelSpec) -> LocalModel:
        """Of a split model that is here, its first part."""
        firsts = (path for path in self._parts_of(spec.name) if not _LATER_PART.search(path.name))
        return LocalModel(spec.name, next(firsts, self.folder / f"{quote(spec.name, safe='')}.gguf"))

    def _parts_of(self, name: str) -> list[Path]:
        return sorted(self.folder.glob(f"{quote(name, safe='')}-?????-of-?????.gguf"))

    def fetch(self, spec: ModelSpec) -> Generator[Live, None, LocalModel]:
        hub = choose_hub(self._hub_name)
        yield Progress(f"Looking up {spec.name} on {hub.title}")
        try:
            # A search goes on by keyword, and does not wait for its model.
            listed = hub.files(spec.repository, waits=not spec.is_encoder)
        except HubRefused:
            if spec.otherwise is None:
                raise
            return (yield from self.fetch(spec.otherwise))
        files = _checkpoint_files(spec, listed) if spec.convert_to else _gguf_files(spec, listed)
        model = self.place_of(spec)
        lock = FileLock(model.path.with_suffix(".lock"), timeout=0, thread_local=False)
        with self.writing():
            yield from wait_for(lock, spec.name)
            try:
                if not self.place_of(spec).path.exists():
                    yield from self._install(hub, spec, files, model)
            finally:
                lock.release()
        return self.place_of(spec)

    def convert_folder(self, spec: ModelSpec) -> Generator[Live, None, LocalModel]:
        """Where the repository is a folder on this machine."""
        model, folder = self.place_of(spec), Path(spec.repository)
        if missing := [name for name in _ENCODER if not (folder / name).is_file()]:
            raise ModelError(f"{folder} has no {missing[0]}.")
        with self.writing(), tempfile.TemporaryDirectory(dir=self.folder) as work:
            yield from _converted(spec, folder, result := Path(work, "model.gguf"))
            result.replace(model.path)
        return model

    @contextmanager
    def writing(self) -> Iterator[None]:
        with storing(self.folder, "OXCART_MODELS"):
            self.folder.mkdir(parents=True, exist_ok=True)
            yield

    def _install(
        self, hub: Hub, spec: ModelSpec, files: list[RemoteFile], model: LocalModel
    ) -> Iterator[Live]:
        work = _work_folder(model)
        targets = {
            file: work / (file.path if spec.convert_to else f"model{_part_of(file)}.gguf") for file in files
        }
        parts = [work / "model.gguf"] if spec.convert_to else list(targets.values())
        total = sum(file.size for file in files)
        needed = total - sum(bytes_on_disk(file, target) for file, target in targets.items())
        self._check_space(spec, needed + int(total * _CONVERTED_SHARE.get(spec.convert_to or "", 0)))
        yield Notice(f"Fetching {spec.name} ({size_of(total)}) from {hub.title} into {self.folder}.")
        for file, target in targets.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            yield from download(hub, file, target)
        try:
            if spec.convert_to:
                yield from _converted(spec, work, parts[0])
            read_header(parts[0])
            # The first part comes last, so that a model which is found is whole.
            for part in reversed(parts):
                part.replace(model.path.with_stem(model.path.stem + part.stem.removeprefix("model")))
        finally:
            parts[0].unlink(missing_ok=True)
        shutil.rmtree(work, ignore_errors=True)

    def _check_space(self, spec: ModelSpec, needed: int) -> None:
        free = shutil.disk_usage(self.folder).free
        if free < needed + _SPARE_BYTES:
            raise StorageError(
                f"Not enough disk space for {spec.name}: it needs {size_of(needed + _SPARE_BYTES)} in"
                f" {self.folder}, where {size_of(free)} is free. Free some, or point OXCART_MODELS elsewhere."
            )


def _converted(spec: ModelSpec, checkpoint: Path, target: Path) -> Iterator[Progress]:
    from oxcart.models.convert import convert, convert_encoder

    return (convert_encoder if spec.is_encoder else convert)(checkpoint, target, str(spec.convert_to))


def _work_folder(model: LocalModel) -> Path:
    return model.path.with_name(_PART.sub("", model.path.stem) + ".download")


def _checkpoint_files(spec: ModelSpec, files: list[RemoteFile]) -> list[RemoteFile]:
    by_path = {file.path: file for file in files}
    if spec.is_encoder:
        if missing := [name for name in _ENCODER if name not in by_path]:
            raise ModelError(f"{spec.repository} has no {missing[0]}. For a GGUF file, add :its-name.")
        return [by_path[name] for name in _ENCODER]
    others = [file for file in files if _ALSO_TAKEN.fullmatch(file.path)]
    has_weights = any(file.path.endswith(".safetensors") for file in others)
    if missing := [name for name in _CHECKPOINT if name not in by_path] + ["weights"] * (not has_weights):
        raise ModelError(f"{spec.repository} has no {missing[0]} on this hub. Try another with OXCART_HUB.")
    return [*(by_path[name] for name in _CHECKPOINT), *others]


def _gguf_files(spec: ModelSpec, files: list[RemoteFile]) -> list[RemoteFile]:
    usable = [
        file
        for file in sorted(files, key=lambda file: (bool(_part_of(file)), len(file.path)))
        if file.path.lower().endswith(".gguf")
        and not (_NO_MODEL.search(file.path) or _LATER_PART.search(file.path))
    ]
    plain = [file for file in usable if not _PERHAPS_A_DRAFT.search(file.path)]
    for among, wanted in product([plain, usable], [spec.file.lower()] if spec.file else [*_PREFERRED, ""]):
        if first := next((file for file in among if wanted in file.path.lower()), None):
            return _with_its_parts(first, files)
    if usable:
        names = ", ".join(file.path for file in usable[:6])
        raise ModelError(f"{spec.repository} has no file like {spec.file}. Choose among {names}.")
    raise ModelError(f"{spec.repository} has no GGUF model. Choose a repository that has one.")


def _with_its_parts(first: RemoteFile, files: list[RemoteFile]) -> list[RemoteFile]:
    if not (part := _part_of(first)):
        return [first]
    by_path, count = {file.path: file for file in files}, part[-5:]
    paths = [first.path.replace(part, f"-{number + 1:05}-of-{count}") for number in range(int(count))]
    if missing := [path for path in paths if path not in by_path]:
        raise ModelError(f"The hub lacks {missing[0]}, a part of that model. Choose another file.")
    return [by_path[path] for path in paths]


def _part_of(file: RemoteFile) -> str:
    return found[0] if (found := _PART.search(file.path)) else ""
