"""Every setting, read from environment variables that start with `SCENESEEK_`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _as_list(value: Any) -> Any:
    """Parse an environment variable that holds a JSON list, or values with commas between them."""
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.lstrip().startswith("[") else value.split(",")


def _as_origin(address: str) -> str:
    """Spell an origin as browsers send it."""
    origin = address.strip().removesuffix("/").lower()
    if not re.fullmatch(r"[a-z][a-z0-9+.-]*://(\[[0-9a-f:]+\]|[a-z0-9._-]+)(:\d+)?", origin):
        raise ValueError(f"{address!r} is not an origin such as https://app.example.com, which has no path and no *")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


Origins = Annotated[list[Annotated[str, AfterValidator(_as_origin)]], NoDecode, BeforeValidator(_as_list)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SCENESEEK_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    home: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        default_factory=lambda: platformdirs.user_data_path("sceneseek", appauthor=False)
    )
    """The data folder."""
    database_url: SecretStr | None = None
    """A SQLAlchemy URL. Unset, SQLite in the home."""
    store_url: str | None = None
    """Where uploads and thumbnails go: a folder or an `s3://` prefix. Unset, a folder in the home."""
    model: str | None = None
    """`default`, `classic`, `paper` or a weights file. Unset, the library's own."""
    device: str = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`."""
    api_key: SecretStr | None = None
    """The key that may do everything."""
    read_key: SecretStr | None = None
    """A key that may search and browse, and gets no originals."""
    allow_origins: Origins = []
    """Other web apps that may call the API, with a key."""
    exclude: list[str] = []
    """Glob patterns to pass over in folders and archives, as a JSON list."""
    follow_links: bool = False
    """Index, and so serve, what symbolic links lead to outside the indexed folders."""
    watch_seconds: float = Field(default=5, ge=0)
    """The least time between a server's looks for new files; 0 turns them off."""
    dask_scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then decode and encode."""

    @model_validator(mode="after")
    def _keys(self) -> "Settings":
        if self.read_key and (not self.api_key or self.read_key == self.api_key):
            raise ValueError("SCENESEEK_READ_KEY needs a different SCENESEEK_API_KEY beside it")
        if self.allow_origins and not self.api_key:
            raise ValueError("SCENESEEK_ALLOW_ORIGINS needs SCENESEEK_API_KEY, which those web apps then send")
        return self
