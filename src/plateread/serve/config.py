"""The site file: its schema, and errors that name the offending key."""

import difflib
import ipaddress
import os
import tomllib
import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from plateread.config import PipelineConfig
from plateread.decode.patterns import resolve_regions
from plateread.errors import SettingsError

DEFAULT_PORT = 8080
MIN_TOKEN_LENGTH = 16


def _resolve_path(path: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / path.expanduser()


def _join_regions(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list) else value


def _validate_regions(regions: str) -> str:
    resolve_regions(regions.split(","))
    return regions


SitePath = Annotated[Path, AfterValidator(_resolve_path)]
Regions = Annotated[str, BeforeValidator(_join_regions), AfterValidator(_validate_regions)]
Port = Annotated[int, Field(ge=1, le=65535)]
Topic = Annotated[str, StringConstraints(pattern=r"^[^#+/\x00]+(/[^#+/\x00]+)*$", max_length=200)]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]
HeaderValue = Annotated[str, StringConstraints(pattern=r"^[ -~]+$", strip_whitespace=True)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ServerConfig(_Table):
    """The `[server]` table."""

    host: str = "127.0.0.1"
    port: Port = DEFAULT_PORT
    token: str | None = Field(default=None, repr=False)
    workers: int = Field(default=min(os.cpu_count() or 1, 4), ge=1, le=256)
    queue_size: int = Field(default=16, ge=0, le=1000)
    max_upload_mb: float = Field(default=20, gt=0, le=1000)
    upload_timeout_seconds: float = Field(default=10, gt=0)


class CameraConfig(_Table):
    """One `[[cameras]]` table."""

    name: str = Field(min_length=1, max_length=100)
    source: NonNegativeInt | str = Field(repr=False)
    roi: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None
    region: Regions | None = None
    rotation: Literal[0, 90, 180, 270] = 0

    @field_validator("source")
    @classmethod
    def _resolve_source(cls, source: int | str, info: ValidationInfo) -> int | str:
        is_path = isinstance(source, str) and "://" not in source and "@" not in source
        return str(_resolve_path(Path(str(source)), info)) if is_path else source

    @property
    def slug(self) -> str:
        """The name as one level of an MQTT topic."""
        name = unicodedata.normalize("NFC", self.name).lower()
        return "_".join("".join(char if char.isalnum() else " " for char in name).split()) or "camera"


class WebhookConfig(_Table):
    """One `[[webhooks]]` table. `trigger` has no default, since a relay opens the gate on any request."""

    url: AnyHttpUrl = Field(repr=False)
    trigger: Literal["listed", "arrived", "all"]
    method: Literal["POST", "GET"] = "POST"
    headers: dict[HeaderName, HeaderValue] = Field(default={}, repr=False)
    cameras: list[str] | None = None


class MqttConfig(_Table):
    """The `[mqtt]` table."""

    host: str = Field(pattern=r"^[\w.:-]+$")
    port: Port | None = None
    username: str | None = None
    password: str | None = Field(default=None, repr=False)
    tls: bool = False
    ca_file: SitePath | None = None
    topic: Topic = "plateread"
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"


class LogConfig(_Table):
    """The `[log]` table."""

    path: SitePath
    retention_days: float = Field(default=30, gt=0, le=36500)
    crops: bool = True


class SiteConfig(_Table):
    """Everything that `plateread serve` runs. docs/server.md lists the keys."""

    watch_list: SitePath | None = None
    max_event_age_seconds: float = Field(default=5, gt=0, le=3600)
    server: ServerConfig = ServerConfig()
    pipeline: InstanceOf[PipelineConfig] = PipelineConfig()
    cameras: list[CameraConfig] = []
    webhooks: list[WebhookConfig] = []
    mqtt: MqttConfig | None = None
    log: LogConfig | None = None

    @field_validator("pipeline", mode="plain")
    @classmethod
    def _parse_pipeline(cls, table: Any, info: ValidationInfo) -> PipelineConfig:
        if not isinstance(table, dict):
            raise ValueError("expected a table")
        config = PipelineConfig.from_mapping(table)
        model, memory = (_resolve_path(Path(path), info) if path else None for path in (config.model, config.memory))
        return replace(config, model=model, memory=memory)

    @model_validator(mode="after")
    def _validate_references(self) -> Self:
        slug_counts = Counter(camera.slug for camera in self.cameras)
        for number, camera in enumerate(self.cameras, 1):
            if slug_counts[camera.slug] > 1:
                raise ValueError(f"cameras[{number}].name: {camera.name!r} is not distinct from another camera's name")
        for number, webhook in enumerate(self.webhooks, 1):
            if unknown := set(webhook.cameras or ()) - {camera.name for camera in self.cameras}:
                raise ValueError(f"webhooks[{number}].cameras: no camera is named {min(unknown)!r}")
            if webhook.trigger == "listed" and not self.watch_list:
                raise ValueError(f"webhooks[{number}].trigger: 'listed' requires the watch_list key")
        return self


def load_site_config(path: Path, overrides: dict[str, Any] | None = None) -> SiteConfig:
    """Parse and validate a site file.

    Parameters
    ----------
    path : Path
        A TOML file. Relative paths in it start from its directory.
    overrides : dict, optional
        Top-level keys that replace the file's.

    Returns
    -------
    SiteConfig

    Raises
    ------
    SettingsError
        If the file is not valid. The message names each invalid key, and never quotes a password.
    """
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
        return SiteConfig.model_validate(tables | (overrides or {}), context=path.absolute().parent)
    except OSError as error:
        raise SettingsError(f"cannot open {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not UTF-8 text, which TOML requires") from error
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from error
    except ValidationError as error:
        raise SettingsError(f"{path}: {'; '.join(map(_describe_error, error.errors()))}") from None


def _describe_error(error: Any) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    if error["type"] != "extra_forbidden":
        return f"{key}: {error['msg'].removeprefix('Value error, ')}".removeprefix(": ")
    known_keys = [name for table in _Table.__subclasses__() for name in table.model_fields]
    similar = difflib.get_close_matches(error["loc"][-1], [*known_keys, *PipelineConfig.__dataclass_fields__], 1)
    if similar == [error["loc"][-1]]:
        return f"{key}: this key belongs in another table, or above the first table"
    return f"{key}: unknown key" + (f" (did you mean {similar[0]}?)" if similar else "")


def is_loopback(host: str) -> bool:
    """Return whether `host` is `localhost` or a loopback address. No name is resolved."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def validate_access(server: ServerConfig) -> None:
    """Raise `SettingsError` if the token is too weak, or is missing on an interface other than loopback."""
    if server.token is None and not is_loopback(server.host):
        raise SettingsError(
            f"host {server.host!r} is not loopback, so it requires a token: set PLATEREAD_TOKEN or server.token"
        )
    if server.token is not None and not (len(server.token) >= MIN_TOKEN_LENGTH and server.token.isascii()):
        raise SettingsError(f"the token must have at least {MIN_TOKEN_LENGTH} characters, all ASCII")
