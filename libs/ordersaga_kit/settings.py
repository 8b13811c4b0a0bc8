"""Settings that every process reads from `ORDERSAGA_*` environment variables."""

import os
from typing import Annotated, Literal

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

Prefix = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,32}$")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ORDERSAGA_", env_ignore_empty=True, hide_input_in_errors=True
    )

    kafka: str | None = None
    mongodb: SecretStr | None = None
    topic_prefix: Prefix = "ordersaga"
    database_prefix: Prefix = "ordersaga"
    partitions: int = Field(4, ge=1, le=1024)
    host: str = "127.0.0.1"
    port: int = Field(8400, ge=1, le=65535)
    shop_key: SecretStr | None = None
    warehouse_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    resend_after: float = Field(4, gt=0, le=3600)
    resends_per_second: int = Field(200, ge=1, le=10_000)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    def mongodb_of(self, service: str) -> str | None:
        """Each service's database may be on a server of its own."""
        shared = self.mongodb.get_secret_value() if self.mongodb else None
        return os.environ.get(f"ORDERSAGA_{service.upper()}_MONGODB") or shared

    def database_of(self, service: str) -> str:
        return f"{self.database_prefix}_{service}"

    def prefixed(self, name: str) -> str:
        """The full name of a topic or a consumer group."""
        return f"{self.topic_prefix}.{name}"

    def api_keys(self) -> dict[str, str]:
        keys = {"shop": self.shop_key, "warehouse": self.warehouse_key, "admin": self.admin_key}
        return {role: key.get_secret_value() for role, key in keys.items() if key}


class Misconfigured(Exception):
    """A process cannot start with these settings."""
