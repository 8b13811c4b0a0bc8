"""The routes under `/v1/stock`."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from pydantic import Field
from typing_extensions import TypedDict

from ordersaga_contracts.text import Sku
from ordersaga_inventory.store import MAX_ON_HAND, Level, Stock
from ordersaga_kit.http.params import IdempotencyKey, Page, Paging, Strict, mark_replay, page_of
from ordersaga_kit.http.routing import api_router, roles
from ordersaga_kit.idempotency import receipt_for

SkuInPath = Annotated[Sku, Path(description="Percent-encoded", examples=["MUG-BLUE"])]


class Count(Strict):
    on_hand: int = Field(ge=0, le=MAX_ON_HAND, strict=True, examples=[10])


class Adjustment(Strict):
    delta: int = Field(ge=-MAX_ON_HAND, le=MAX_ON_HAND, strict=True, examples=[-2])


class StockView(TypedDict):
    sku: str
    on_hand: int
    held: int
    reserved: int
    available: int


def _view(level: Level) -> StockView:
    return {
        "sku": level["_id"],
        "on_hand": level["on_hand"],
        "held": 0,
        "reserved": level["reserved"],
        "available": level["on_hand"] - level["reserved"],
    }


def routes(stock: Stock) -> APIRouter:
    router = api_router()
    readers, writers = roles("shop", "warehouse"), roles("warehouse")

    @router.get("/v1/stock", openapi_extra=readers)
    async def list_stock(paging: Annotated[Paging, Query()]) -> Page[StockView]:
        """Every SKU, in the order of its text."""
        levels, cursor = await stock.page(paging.limit, paging.cursor)
        return page_of([_view(level) for level in levels], cursor)

    @router.get("/v1/stock/{sku:path}", openapi_extra=readers)
    async def get_stock(sku: SkuInPath) -> StockView:
        return _view(await stock.get(sku))

    @router.put("/v1/stock/{sku:path}", openapi_extra=writers)
    async def set_stock(sku: SkuInPath, body: Count) -> StockView:
        """Set the units on hand, and create the SKU if it is new."""
        return _view(await stock.set_on_hand(sku, body.on_hand))

    @router.post("/v1/stock/{sku:path}/adjustments", openapi_extra=writers)
    async def adjust_stock(
        sku: SkuInPath, body: Adjustment, response: Response, key: IdempotencyKey = None
    ) -> StockView:
        """Add units, or take some away. Send an Idempotency-Key to make a retry safe."""
        receipt = receipt_for(f"adjust/{sku}", key, body.delta)
        level, replayed = await stock.adjust(sku, body.delta, receipt)
        mark_replay(response, replayed)
        return _view(level)

    return router
