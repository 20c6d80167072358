"""`oxcart.toml`: defaults for the settings, and named models."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, cast

from oxcart.core.errors import InputError, ToolError
from oxcart.core.prompting import GUIDANCE
from oxcart.core.system.storage import SETTINGS_FILE
from oxcart.core.system.trust import settings_in_force
from oxcart.files.encoding import decode
from oxcart.models.catalog import ALIASES
from oxcart.models.dialects.families import dialect_named
from oxcart.models.engines.mock.model import MOCK
from oxcart.settings import ModelLike, ModelProfile, Settings, StrPath, flags, refuse_unknown

_PROFILE_KEYS = [each.name for each in fields(ModelProfile) if each.name != "chat_template"]
_COMMAND_KEYS = {
    key: (name, flag.kind)
    for key, (name, flag) in flags().items()
    if not (flag.flag_only or key in _PROFILE_KEYS)
}


@dataclass(frozen=True)
class ConfigFile:
    profiles: Mapping[str, ModelProfile] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    """From a role, such as "summary", to a profile or a model. The role "default" is the agent's own."""
    path: Path | None = None
    common: ModelProfile = field(default_factory=ModelProfile)
    """From the top of the file, like `for_commands`."""
    for_commands: Mapping[str, Any] = field(default_factory=dict)

    def chosen(self, settings: Settings) -> ModelProfile:
        """What is given wins over a named profile, that over the default role, and that over the top."""
        model, given = settings.model, ModelProfile(**settings.model_options())
        own = self.profile(settings.profile) if settings.profile else ModelProfile()
        own = own if model is None else own.overridden_by(self.of(model))
        if own.model is None and not (own.base_url or given.base_url) and "default" in self.roles:
            own = self.named("default").overridden_by(own)
        if given.base_url and own.base_url not in (None, given.base_url):  # a key is for its server alone
            own = replace(own, api_key_env=None)
        common = self.common
        if _says_where(own):
            common = replace(common, model=None, base_url=None, api_key_env=None)
        elif given.base_url and given.base_url != common.base_url:
            common = replace(common, api_key_env=None)
        return common.overridden_by(own).overridden_by(given)

    def of(self, model: ModelLike) -> ModelProfile:
        if isinstance(model, str):
            return self.named(model)
        return model if isinstance(model, ModelProfile) else ModelProfile(cast(Any, model))

    def named(self, name: str) -> ModelProfile:
        """A role, a profile or, failing both, a model."""
        name = self.roles.get(name, name)
        return self.profiles.get(name) or ModelProfile(name)

    def profile(self, name: str) -> ModelProfile:
        if name in self.profiles:
            return self.profiles[name]
        if name not in GUIDANCE:
            others = (
                f"one of {', '.join(self.profiles)}" if self.profiles else f"define it in {SETTINGS_FILE}"
            )
            raise InputError(f"Unknown profile {name!r}. Use {' or '.join(GUIDANCE)}, or {others}.")
        return ModelProfile(guidance="guided" if name == "guided" else "native")


def _says_where(own: ModelProfile) -> bool:
    """A bare name is a model on the file's server, unless it is plainly one that runs here."""
    model = own.model
    if own.base_url or not isinstance(model, str):
        return bool(own.base_url or model)
    return model in (MOCK, *ALIASES) or os.path.exists(model)  # noqa: PTH110


def read_config(path: StrPath | None = None) -> ConfigFile:
    found = settings_in_force(path)
    return config_from(*found) if found else ConfigFile()


def config_from(file: Path, content: bytes) -> ConfigFile:
    try:
        document = tomllib.loads(decode(content, str(file)).text.replace("\u00a0", " "))
        return _settings_in(document, file.absolute())
    except (tomllib.TOMLDecodeError, ToolError) as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from None
    except InputError as error:
        raise InputError(f"In {file}: {error}") from None


def _settings_in(document: dict[str, Any], file: Path) -> ConfigFile:
    known = ["profiles", "roles", "port", *_PROFILE_KEYS, *_COMMAND_KEYS]
    refuse_unknown(document, known, "the file has an unknown key")
    tables, roles = document.get("profiles", {}), document.get("roles", {})
    if not isinstance(roles, dict) or not all(isinstance(name, str) for name in roles.values()):
        raise InputError('[roles] takes lines such as summary = "small".')
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError("Each profile needs a heading of its own, such as [profiles.small].")
    profiles = {name: _profile_in(table, file, f"[profiles.{name}]") for name, table in tables.items()}
    common = _profile_in({key: document[key] for key in _PROFILE_KEYS if key in document}, file, "")
    for_commands = {key: document[key] for key in ("port", *_COMMAND_KEYS) if key in document}
    for key, value in for_commands.items():
        _, kind = _COMMAND_KEYS.get(key, (None, int))
        if type(value) is not kind:  # a setting may take more in Python, such as a folder for `memory`
            wanted = {str: "a text in quotes", int: "a whole number", bool: "true or false"}[kind]
            raise InputError(f"{key} is {value!r}. It should be {wanted}.")
    Settings(**{name: document[key] for key, (name, _) in _COMMAND_KEYS.items() if key in document})
    return ConfigFile(profiles, roles, file, common, for_commands)


def _profile_in(table: dict[str, Any], file: Path, where: str) -> ModelProfile:
    refuse_unknown(table, _PROFILE_KEYS, f"{where} has an unknown key")
    model = table.get("model")
    if isinstance(model, str) and "base_url" not in table and (file.parent / model).exists():
        table["model"] = str(file.parent / model)
    try:
        if "dialect" in table:
            dialect_named(str(table["dialect"]))
        return ModelProfile(**table)
    except InputError as error:
        raise InputError(f"{where} {error}".lstrip()) from None
