"""Which model to use and how: `ModelProfile`, and the named ones in `oxcart.toml`."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic import TypeAdapter, ValidationError

from oxcart.core.errors import InputError, ToolError
from oxcart.core.model import Engine, Model
from oxcart.core.profile import PROFILES
from oxcart.dialects.base import Dialect
from oxcart.dialects.families import dialect_named
from oxcart.dialects.templates import ChatTemplate
from oxcart.files.encoding import decode

FILE_NAME = "oxcart.toml"


@dataclass(frozen=True, eq=False)
class ModelProfile:
    """A model and its settings. Whatever is left out follows from the model."""

    model: str | Engine | Model | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    """The environment variable that holds the server's key."""
    timeout: float | None = None
    """The seconds for which a server may stay silent."""
    engine: Literal["llamacpp", "transformers"] | None = None
    device: str | None = None
    dtype: str | None = None
    trust_remote_code: bool | None = None
    guidance: Literal["native", "guided"] | None = None
    dialect: str | Dialect | None = None
    chat_template: ChatTemplate | None = None
    thinking: bool | int | None = None
    context_size: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    slots: int | None = None
    """How many runs the embedded engine serves at once. Agents that ask for the same share one engine."""
    tokenizer: str | None = None
    local_files_only: bool | None = None
    """This and `tokenizer` are for transformers."""

    def __post_init__(self) -> None:
        if isinstance(self.model, os.PathLike):
            object.__setattr__(self, "model", os.fspath(self.model))
        for name, kind in _PLAIN_TYPES.items():
            try:
                kind.validate_python(getattr(self, name), strict=True)
            except ValidationError as error:
                expected = error.errors()[0]["msg"].replace("Input should", "It should")
                raise InputError(f"{name} is {getattr(self, name)!r}. {expected}.") from None
        for name in ("timeout", "context_size", "max_tokens", "slots", "top_p", "thinking", "temperature"):
            value = getattr(self, name)
            if value is not None and (value < 0 or (value == 0 and name not in ("thinking", "temperature"))):
                raise InputError(f"{name} is {value}. It must be above 0.")
        if not (isinstance(self.model, str | Model | None) or hasattr(self.model, "complete")):
            raise InputError(f"model is {self.model!r}. Give an alias, a path or a repository.")
        if not isinstance(self.dialect, Dialect | None):
            dialect_named(str(self.dialect))

    def overridden_by(self, other: "ModelProfile") -> "ModelProfile":
        return replace(self, **{name: value for name, value in vars(other).items() if value is not None})


_PLAIN_TYPES: dict[str, TypeAdapter[Any]] = {
    each.name: TypeAdapter(ModelProfile.__annotations__[each.name])
    for each in fields(ModelProfile)
    if each.name not in ("model", "dialect", "chat_template")
}


@dataclass(frozen=True)
class Settings:
    profiles: Mapping[str, ModelProfile] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    """From a role, such as "summary", to a profile or a model. The role "default" is the agent's own."""
    path: Path | None = None

    def named(self, name: str) -> ModelProfile:
        """A role, a profile or, failing both, a model."""
        name = self.roles.get(name, name)
        return self.profiles.get(name) or ModelProfile(name)

    def profile(self, name: str) -> ModelProfile:
        if name in self.profiles:
            return self.profiles[name]
        if name not in PROFILES:
            others = (
                f", or one of {', '.join(self.profiles)}"
                if self.profiles
                else f", or define it in {FILE_NAME}"
            )
            raise InputError(f"Unknown profile {name!r}. Use {' or '.join(PROFILES)}{others}.")
        return ModelProfile(guidance="guided" if name == "guided" else "native")


def read_settings(path: str | os.PathLike[str] | None) -> Settings:
    """From the given file, else `OXCART_CONFIG`, else the current folder's, else the user's."""
    named = path or os.environ.get("OXCART_CONFIG")
    usual = [Path(FILE_NAME), platformdirs.user_config_path("oxcart", appauthor=False) / FILE_NAME]
    file = Path(named).expanduser() if named else next((each for each in usual if each.is_file()), None)
    if file is None:
        return Settings()
    try:
        document = tomllib.loads(decode(file.read_bytes(), str(file)).text.replace("\u00a0", " "))
        return _settings_in(document, file.absolute())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except (tomllib.TOMLDecodeError, ToolError) as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from None
    except InputError as error:
        raise InputError(f"In {file}: {error}") from None


def _settings_in(document: dict[str, Any], file: Path) -> Settings:
    _check_keys(document, ["profiles", "roles"], "the file")
    tables, roles = document.get("profiles", {}), document.get("roles", {})
    if not isinstance(roles, dict) or not all(isinstance(name, str) for name in roles.values()):
        raise InputError('[roles] takes lines such as summary = "small".')
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError("Each profile needs a heading of its own, such as [profiles.small].")
    profiles = {}
    for name, table in tables.items():
        _check_keys(table, [*_PLAIN_TYPES, "model", "dialect"], f"[profiles.{name}]")
        if (
            isinstance(model := table.get("model"), str)
            and "base_url" not in table
            and (file.parent / model).exists()
        ):
            table["model"] = str(file.parent / model)
        try:
            profiles[name] = ModelProfile(**table)
        except InputError as error:
            raise InputError(f"[profiles.{name}] {error}") from None
    return Settings(profiles, roles, file)


def _check_keys(table: Mapping[str, Any], known: list[str], where: str) -> None:
    for key in table:
        if key not in known:
            near = difflib.get_close_matches(key, known, n=1)
            advice = f"Did you mean {near[0]}?" if near else f"It takes {', '.join(known)}."
            raise InputError(f"{where} has an unknown key, {key}. {advice}")
