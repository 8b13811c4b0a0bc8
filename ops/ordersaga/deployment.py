"""Where the commands find the services and their databases."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from ordersaga.stack.home import Home
from ordersaga.terminal import Failure
from ordersaga_kit import mongo
from ordersaga_kit.settings import Settings


@dataclass(frozen=True)
class Deployment:
    """The stack that runs in the home folder or, without one, what the environment names."""

    environment: Mapping[str, str]
    absent: str = ""  # why the home folder did not serve

    @classmethod
    def find(cls, home: Home) -> "Deployment":
        try:
            record = home.running()
        except Failure as failure:
            return cls(os.environ, str(failure))
        if not record.ready:
            raise Failure("The stack is still starting. `ordersaga status` shows when it is ready.")
        urls = {f"ORDERSAGA_{name.upper()}_URL": url for name, url in record.urls.items() if url}
        return cls(record.environment | urls)

    def url(self, service: str) -> str:
        return self._setting(f"ORDERSAGA_{service.upper()}_URL").rstrip("/")

    def key(self, role: str) -> str:
        return self._setting(f"ORDERSAGA_{role.upper()}_KEY", "ORDERSAGA_ADMIN_KEY")

    def database(self, service: str) -> mongo.Database:
        """On a client of its own, which the caller closes."""
        uri = self._setting(f"ORDERSAGA_{service.upper()}_MONGODB", "ORDERSAGA_MONGODB")
        prefix = self.environment.get("ORDERSAGA_DATABASE_PREFIX") or "ordersaga"
        return mongo.connect(uri)[Settings(database_prefix=prefix).database_of(service)]

    def _setting(self, *names: str) -> str:
        for name in names:
            if value := self.environment.get(name):
                return value
        raise Failure(f"{self.absent} For services elsewhere, set {' or '.join(names)}.".strip())
