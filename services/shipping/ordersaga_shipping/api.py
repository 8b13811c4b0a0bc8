"""The routes under `/v1/shipments`."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field
from typing_extensions import TypedDict

from ordersaga_contracts.address import Address
from ordersaga_contracts.decision import found
from ordersaga_contracts.errors import InvalidInput
from ordersaga_contracts.facts import Line, Tracking
from ordersaga_contracts.text import Label
from ordersaga_kit.clock import to_rfc3339
from ordersaga_kit.entry import Entry
from ordersaga_kit.http.params import IdempotencyKey, Page, Paging, Strict, mark_replay, page_of
from ordersaga_kit.http.routing import api_router, roles
from ordersaga_kit.idempotency import receipt_for
from ordersaga_kit.rules import Request
from ordersaga_kit.service import Service
from ordersaga_shipping import domain


class ShipmentFilter(Paging):
    status: domain.Status | None = None


class Handover(Strict):
    """Who took the parcel, if not the booked carrier under the booked number."""

    carrier: Label | None = Field(None, examples=["Royal Mail"])
    tracking_number: Label | None = Field(None, examples=["AB123456789GB"])

    def tracking(self) -> Tracking | None:
        if self.carrier and self.tracking_number:
            return {"carrier": self.carrier, "tracking_number": self.tracking_number}
        if self.carrier or self.tracking_number:
            field = "tracking_number" if self.carrier else "carrier"
            message = "is required: give both carrier and tracking_number, or neither"
            raise InvalidInput([{"field": field, "message": message}])
        return None


class ShipmentView(TypedDict):
    order_id: str
    reference: str | None
    status: domain.Status
    lines: list[Line]
    address: Address | None
    shipping_service: str
    carrier: str | None
    tracking_number: str | None
    legs: list[Tracking]
    created_at: str


def _view(entry: Entry) -> ShipmentView:
    shipment: domain.Shipment = entry["state"]
    tracking = shipment["tracking"]
    return {
        "order_id": entry["key"],
        "reference": shipment["reference"],
        "status": found(shipment["status"], "shipment"),
        "lines": shipment["lines"],
        "address": shipment["address"],
        "shipping_service": shipment["service"],
        "carrier": tracking["carrier"] if tracking else None,
        "tracking_number": tracking["tracking_number"] if tracking else None,
        "legs": shipment["legs"],
        "created_at": to_rfc3339(shipment["created_at"]),
    }


def routes(service: Service) -> APIRouter:
    router = api_router()
    warehouse = roles("warehouse")

    async def run(request: Request, response: Response) -> ShipmentView:
        result = await service.decide(request)
        mark_replay(response, result.replayed)
        return _view(result.entry)

    @router.get("/v1/shipments", openapi_extra=warehouse)
    async def list_shipments(where: Annotated[ShipmentFilter, Query()]) -> Page[ShipmentView]:
        """Shipments, oldest first. With `status=ready` this is the pack list."""
        query = {"state.status": where.status} if where.status else {}
        entries, cursor = await service.journal.page(
            query, where.limit, where.cursor, newest_first=False
        )
        return page_of([_view(entry) for entry in entries], cursor)

    @router.get("/v1/shipments/{order_id}", openapi_extra=warehouse)
    async def get_shipment(order_id: str) -> ShipmentView:
        return _view(found(await service.journal.head(order_id), "shipment"))

    @router.post("/v1/shipments/{order_id}/dispatch", openapi_extra=warehouse)
    async def dispatch_shipment(
        order_id: str, response: Response, body: Handover | None = None, key: IdempotencyKey = None
    ) -> ShipmentView:
        """The parcel has left. From here on its order cannot be cancelled."""
        tracking = body.tracking() if body else None
        receipt = receipt_for("dispatch", key, tracking)
        return await run(Request(order_id, partial(domain.dispatch, tracking), receipt), response)

    @router.post("/v1/shipments/{order_id}/deliver", openapi_extra=warehouse)
    async def deliver_shipment(
        order_id: str, response: Response, key: IdempotencyKey = None
    ) -> ShipmentView:
        """The parcel has arrived."""
        return await run(Request(order_id, domain.deliver, receipt_for("deliver", key)), response)

    return router
