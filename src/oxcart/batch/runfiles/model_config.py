"""`model.yaml`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from oxcart.batch.runfiles.checking import InputModel, Problems, path_from

Mode = Literal["mock", "prompt_json", "native"]

_USUAL_REPLY_TOKENS = 320


def _path_or_name(written: str, info: ValidationInfo) -> str:
    if not info.context or not written.isprintable():
        return written
    path = path_from(info.context, written)
    return str(path) if re.match(r"[.~]", written) or (written and path.exists()) else written


_PathOrName = Annotated[str, AfterValidator(_path_or_name)]


class _Model(InputModel):
    backend: Literal["transformers", "llamacpp", "openai"] | None = None
    model_name_or_path: _PathOrName | None = None
    tokenizer_name_or_path: _PathOrName | None = None
    local_files_only: bool | None = None
    trust_remote_code: bool | None = None
    torch_dtype: str | None = None
    device_map: Any = None
    max_memory: Any = None
    base_url: Annotated[list[str], BeforeValidator(lambda url: [url] if isinstance(url, str) else url)] = []
    api_key_env: str | None = None


class _Generation(InputModel):
    max_new_tokens: int | None = Field(default=None, ge=1)
    do_sample: bool | None = None
    temperature: float | None = Field(default=None, ge=0)
    top_p: float | None = Field(default=None, gt=0, le=1)


class _Context(InputModel):
    max_input_tokens: int | None = Field(default=None, ge=1)


class ModelChoice(InputModel):
    """A model and how it is run: the file's own, or a profile's."""

    model: _Model = _Model()
    generation: _Generation = _Generation()
    context: _Context = _Context()

    @property
    def servers(self) -> list[str]:
        return self.model.base_url if self.model.backend in ("openai", None) else []

    def overridden_by(self, other: "ModelChoice") -> "ModelChoice":
        def merged(mine: InputModel, theirs: InputModel) -> Any:
            return mine.model_copy(update=theirs.model_dump(exclude_defaults=True))

        return ModelChoice.model_construct(
            model=merged(self.model, other.model),
            generation=merged(self.generation, other.generation),
            context=merged(self.context, other.context),
        )

    def as_settings(self, mode: Mode) -> dict[str, Any]:
        """Those that the file gives, but for the servers."""
        if mode == "mock":
            return {"model": mode, "base_url": None, "profile": None}
        model, generation = self.model, self.generation
        given = {
            "model": model.model_name_or_path,
            "api_key_env": model.api_key_env,
            "engine": None if model.backend == "openai" else model.backend,
            "device": model.device_map if _is_one_device(model.device_map) else None,
            "dtype": model.torch_dtype,
            "trust_remote_code": model.trust_remote_code,
            "tokenizer": model.tokenizer_name_or_path,
            "local_files_only": model.local_files_only,
            "dialect": "prompt_json" if mode == "prompt_json" else None,
            "context_size": self._budget,
            "context_budget": self._budget,
            "temperature": 0.0 if generation.do_sample is False else generation.temperature,
            "top_p": generation.top_p,
            "max_tokens": generation.max_new_tokens,
        }
        return {name: value for name, value in given.items() if value is not None}

    @property
    def _budget(self) -> int | None:
        """It covers the reply too, for which a strategy keeps at most a quarter free."""
        most = self.context.max_input_tokens
        return most and most + min(self.generation.max_new_tokens or _USUAL_REPLY_TOKENS, most // 3)

    def check(self, place: str, problems: Problems) -> None:
        model = self.model
        if model.backend == "openai" and not model.base_url:
            problems.add(place, "model.base_url is missing, and the backend openai needs it.")
        for url in self.servers:
            if not re.fullmatch(r"(?:https?://)?[^\s/]+(?:/(?!/)\S*)?", url):
                problems.add(place, f"model.base_url should be an http or https address, but is {url!r}.")
        paths = {
            "model_name_or_path": model.model_name_or_path,
            "tokenizer_name_or_path": model.tokenizer_name_or_path,
        }
        for field, path in paths.items():
            if not self.servers and path and Path(path).is_absolute() and not Path(path).exists():
                problems.add(place, f"model.{field} should be a model, but {path} does not exist.")
        is_split = model.max_memory or not (
            model.device_map in (None, "auto") or _is_one_device(model.device_map)
        )
        if is_split and model.backend == "transformers":
            problems.warn(
                place, "model.max_memory and device_map do not split the model. It goes on one device."
            )


def _is_one_device(device_map: Any) -> bool:
    return isinstance(device_map, str) and bool(re.fullmatch(r"(?:cpu|cuda|mps|xpu)(?::\d+)?", device_map))


class _Profile(ModelChoice):
    @model_validator(mode="before")
    @classmethod
    def _from_flat_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = dict(given)
        for name, kind in (("model", _Model), ("generation", _Generation), ("context", _Context)):
            keys = kind.model_fields
            if isinstance(section := given.get(name) or {}, dict):
                given[name] = section | {key: given.pop(key) for key in keys if key in given}
        return given


class _Runtime(InputModel):
    default_mode: Mode | None = None


class _ToolCalling(InputModel):
    mode: Mode | None = None


class OutputOptions(InputModel):
    save_raw_output: bool = True
    save_ai_message: bool = True
    save_prompt_text: bool = False


class ModelConfig(ModelChoice):
    runtime: _Runtime = _Runtime()
    tool_calling: _ToolCalling = _ToolCalling()
    outputs: OutputOptions = OutputOptions()
    profiles: dict[str, _Profile] = {}

    def choice(self, profile: str | None) -> ModelChoice:
        return self.overridden_by(self.profiles.get(profile or "") or ModelChoice())

    def mode(self, asked_for: Mode | None, use_native_tools: bool | None = None) -> Mode:
        """A task may choose between the two real modes, unless the command asks for `native`."""
        calling, default = self.tool_calling.mode, self.runtime.default_mode
        if (asked_for or default or calling) == "mock":
            return "mock"
        if asked_for != "native" and use_native_tools is not None:
            return "native" if use_native_tools else "prompt_json"
        return asked_for or (None if calling == "mock" else calling) or default or "native"

    def with_model(self, name: str | None, servers: Sequence[str]) -> "ModelConfig":
        """As the command's flags say. A model without a server runs here."""
        if name is None and not servers:
            return self
        if not servers:
            return self.model_copy(update={"model": _Model(model_name_or_path=name)})
        own = self.model if self.servers else _Model()
        changes = {"base_url": list(servers), "model_name_or_path": name or own.model_name_or_path}
        return self.model_copy(update={"model": own.model_copy(update=changes)})
