"""A service's ASGI application and its OpenAPI document."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI

from ordersaga_kit.http import problems
from ordersaga_kit.http.health import Check, health_router


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema:
            return self.openapi_schema
        document = super().openapi()
        bearer = {"type": "http", "scheme": "bearer", "description": "See `ordersaga status`."}
        document.setdefault("components", {})["securitySchemes"] = {"key": bearer}
        for operation in (each for path in document["paths"].values() for each in path.values()):
            for status, response in operation["responses"].items():
                if status.endswith("XX"):
                    schema = response["content"]["application/json"]
                    response["content"] = {problems.MEDIA_TYPE: schema}
        return document


def create_app(
    service: str, router: APIRouter, checks: Mapping[str, Check], api_keys: Mapping[str, str]
) -> FastAPI:
    app = _App(
        title=f"ordersaga {service}",
        version=version("ordersaga"),
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.api_keys = api_keys
    app.include_router(router, tags=[service])
    app.include_router(health_router(checks))
    problems.install(app)
    return app
