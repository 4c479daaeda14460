"""What an installation can be told through `CELLTALLY_*` environment variables."""

import os
from pathlib import Path
from typing import Annotated

from platformdirs import user_data_path
from pydantic import Field, HttpUrl, IPvAnyNetwork, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CELLTALLY_", env_ignore_empty=True)

    data: Path = user_data_path("celltally", appauthor=False)
    database_url: str | None = None  # of Postgres
    workers: int = Field(default=min(os.cpu_count() or 1, 8), ge=1)
    pretrained: str = "on"  # or "off", or the folder that holds the weights
    import_roots: Annotated[list[Path], NoDecode] = []
    allowed_hosts: Annotated[list[str], NoDecode] = []
    address: HttpUrl | None = None  # by which people reach the server
    trusted_proxies: Annotated[list[IPvAnyNetwork], NoDecode] = []
    dask_scheduler: str | None = None

    @property
    def host_names(self) -> list[str]:
        return [*self.allowed_hosts, str(self.address.host)] if self.address else self.allowed_hosts

    @property
    def weights_folder(self) -> Path | None:
        return None if self.pretrained in ("on", "off") else Path(self.pretrained).expanduser()

    @field_validator("pretrained")
    @classmethod
    def read_switch(cls, value: str) -> str:
        switches = dict.fromkeys(("off", "0", "no", "false"), "off")
        return (switches | dict.fromkeys(("on", "1", "yes", "true"), "on")).get(
            value.lower(), value
        )

    @field_validator("address")
    @classmethod
    def refuse_a_path(cls, value: HttpUrl | None) -> HttpUrl | None:
        if value and (value.path != "/" or value.query or value.fragment):
            raise ValueError("celltally needs a host name or a port of its own, with no path")
        return value

    @field_validator("import_roots", mode="before")
    @classmethod
    def split_like_path(cls, value: object) -> object:
        return list(filter(None, value.split(os.pathsep))) if isinstance(value, str) else value

    @field_validator("allowed_hosts", "trusted_proxies", mode="before")
    @classmethod
    def split_at_commas(cls, value: object) -> object:
        return value.lower().replace(",", " ").split() if isinstance(value, str) else value
