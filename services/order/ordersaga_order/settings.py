"""The settings that only the order service reads."""

from pydantic import Field

from ordersaga_contracts.message import Mode
from ordersaga_kit.settings import Settings


class OrderSettings(Settings):
    mode: Mode = "choreography"
    saga_timeout: float = Field(900, gt=0, le=86_400)
    orchestrator: bool = True
