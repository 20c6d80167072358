"""Which model to use and how: `ModelProfile`, and the named ones in `oxcart.toml`."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from oxcart.core.errors import InputError, ToolError
from oxcart.core.model import Engine, Model
from oxcart.core.profile import PROFILES
from oxcart.dialects.base import Dialect
from oxcart.dialects.families import dialect_named
from oxcart.dialects.templates import ChatTemplate
from oxcart.engines.mock.model import MOCK
from oxcart.files.encoding import decode
from oxcart.models.catalog import ALIASES
from oxcart.system.storage import SETTINGS_FILE
from oxcart.system.trust import settings_in_force

RUNS_PER_SERVER = 4
"""How many are sent to a server at once, unless a concurrency is given."""

_FOR_COMMANDS: dict[str, type] = {
    **dict.fromkeys(["profile", "style", "context_strategy", "system_prompt", "instructions"], str),
    **dict.fromkeys(["max_steps", "context_budget", "port"], int),
    **dict.fromkeys(["memory", "evidence"], bool),
}
"""Not the folders or the tools, since the file may have come with a folder."""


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

    @property
    def needs_transformers(self) -> bool:
        if self.engine is None and isinstance(self.model, str):
            return Path(self.model, "config.json").expanduser().is_file()
        return self.engine == "transformers"

    def overridden_by(self, other: "ModelProfile") -> "ModelProfile":
        return replace(self, **{name: value for name, value in vars(other).items() if value is not None})


_PLAIN_TYPES: dict[str, TypeAdapter[Any]] = {
    each.name: TypeAdapter(ModelProfile.__annotations__[each.name])
    for each in fields(ModelProfile)
    if each.name not in ("model", "dialect", "chat_template")
}
_PROFILE_KEYS = [*_PLAIN_TYPES, "model", "dialect"]

ModelLike = str | os.PathLike[str] | Engine | ModelProfile


@dataclass(frozen=True)
class Settings:
    profiles: Mapping[str, ModelProfile] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    """From a role, such as "summary", to a profile or a model. The role "default" is the agent's own."""
    path: Path | None = None
    common: ModelProfile = field(default_factory=ModelProfile)
    """From the top of the file, like `for_commands`."""
    for_commands: Mapping[str, Any] = field(default_factory=dict)

    def chosen(self, model: ModelLike | None, profile: str | None, given: ModelProfile) -> ModelProfile:
        """What is given wins over a named profile, that over the default role, and that over the top."""
        own = self.profile(profile) if profile else ModelProfile()
        own = own if model is None else own.overridden_by(self.of(model))
        if own.model is None and not (own.base_url or given.base_url) and "default" in self.roles:
            own = self.named("default").overridden_by(own)
        common = self.common
        if _says_where(own):
            common = replace(common, model=None, base_url=None, api_key_env=None)
        elif given.base_url:  # the key is for the file's server alone
            common = common if given.base_url == common.base_url else replace(common, api_key_env=None)
        return common.overridden_by(own).overridden_by(given)

    def of(self, model: ModelLike) -> ModelProfile:
        if isinstance(model, str):
            return self.named(model)
        return (
            model
            if isinstance(model, ModelProfile)
            else ModelProfile(os.fspath(model) if isinstance(model, os.PathLike) else model)
        )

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
                else f", or define it in {SETTINGS_FILE}"
            )
            raise InputError(f"Unknown profile {name!r}. Use {' or '.join(PROFILES)}{others}.")
        return ModelProfile(guidance="guided" if name == "guided" else "native")


def _says_where(own: ModelProfile) -> bool:
    """A bare name is a model on the file's server, unless it is plainly one that runs here."""
    model = own.model
    if own.base_url or not isinstance(model, str):
        return bool(own.base_url or model)
    return model in (MOCK, *ALIASES) or os.path.exists(model)  # noqa: PTH110


def read_settings(path: str | os.PathLike[str] | None) -> Settings:
    found = settings_in_force(path)
    return settings_from(*found) if found else Settings()


def settings_from(file: Path, content: bytes) -> Settings:
    try:
        document = tomllib.loads(decode(content, str(file)).text.replace("\u00a0", " "))
        return _settings_in(document, file.absolute())
    except (tomllib.TOMLDecodeError, ToolError) as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from None
    except InputError as error:
        raise InputError(f"In {file}: {error}") from None


def _settings_in(document: dict[str, Any], file: Path) -> Settings:
    _check_keys(document, ["profiles", "roles", *_PROFILE_KEYS, *_FOR_COMMANDS], "the file")
    tables, roles = document.get("profiles", {}), document.get("roles", {})
    if not isinstance(roles, dict) or not all(isinstance(name, str) for name in roles.values()):
        raise InputError('[roles] takes lines such as summary = "small".')
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError("Each profile needs a heading of its own, such as [profiles.small].")
    profiles = {name: _profile_in(table, file, f"[profiles.{name}]") for name, table in tables.items()}
    common = _profile_in({key: document[key] for key in _PROFILE_KEYS if key in document}, file, "")
    for_commands = {key: document[key] for key in _FOR_COMMANDS if key in document}
    for key, value in for_commands.items():
        kind = _FOR_COMMANDS[key]
        if (kind is int and isinstance(value, int) and value < 1) or type(value) is not kind:
            wanted = {str: "a text in quotes", int: "a whole number above 0", bool: "true or false"}[kind]
            raise InputError(f"{key} is {value!r}. It should be {wanted}.")
    return Settings(profiles, roles, file, common, for_commands)


def _profile_in(table: dict[str, Any], file: Path, where: str) -> ModelProfile:
    _check_keys(table, _PROFILE_KEYS, where)
    model = table.get("model")
    if isinstance(model, str) and "base_url" not in table and (file.parent / model).exists():
        table["model"] = str(file.parent / model)
    try:
        return ModelProfile(**table)
    except InputError as error:
        raise InputError(f"{where} {error}".lstrip()) from None


def _check_keys(table: Mapping[str, Any], known: list[str], where: str) -> None:
    for key in table:
        if key not in known:
            near = difflib.get_close_matches(key, known, n=1)
            advice = f"Did you mean {near[0]}?" if near else f"It takes {', '.join(known)}."
            raise InputError(f"{where} has an unknown key, {key}. {advice}")
