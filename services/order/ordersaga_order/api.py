"""The routes under `/v1/orders`."""

import secrets
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from ordersaga_contracts.decision import Decision, Refusal, found
from ordersaga_kit.entry import Entry, is_open
from ordersaga_kit.http.params import IdempotencyKey, Page, Strict, mark_replay, page_of
from ordersaga_kit.http.routing import api_router, roles
from ordersaga_kit.idempotency import receipt_for
from ordersaga_kit.rules import Request
from ordersaga_kit.service import Service
from ordersaga_order import domain
from ordersaga_order.progress import Progress, first_listener
from ordersaga_order.request import OrderInput, read_order
from ordersaga_order.settings import OrderSettings
from ordersaga_order.store import OrderFilter
from ordersaga_order.views import OrderView, Timeline, order_view, timeline_view
from ordersaga_order.waiters import Waiters

LINE_BYTES = 200  # a line's rough share of a journal entry, for capping batches

_SHOP = roles("shop")
_SETTLED: dict[int | str, dict[str, Any]] = {200: {"model": OrderView, "description": "Settled"}}


class Patience(Strict):
    wait: float = Field(0, ge=0, le=30, description="Seconds to wait for the order to settle")


Wait = Annotated[Patience, Query()]


def routes(
    service: Service, settings: OrderSettings, waiters: Waiters, progress: Progress
) -> APIRouter:
    router = api_router()

    async def views(entries: Sequence[Entry]) -> list[OrderView]:
        waiting_on = await progress.waiting_on(entries)
        return [order_view(entry, waiting_on.get(entry["key"])) for entry in entries]

    async def run(request: Request, wait: float, response: Response) -> OrderView:
        result = await service.decide(request)
        entry = await waiters.settled(result.entry, wait)
        under_way = is_open(entry) and (result.changed or result.replayed)
        response.status_code = 202 if under_way else 200
        response.headers["Location"] = f"/v1/orders/{entry['key']}"
        mark_replay(response, result.replayed)
        # The order is stored, so no further read may turn this reply into an error.
        return order_view(entry, first_listener(entry))

    @router.post("/v1/orders", status_code=202, responses=_SETTLED, openapi_extra=_SHOP)
    async def place_order(
        body: OrderInput, response: Response, patience: Wait, key: IdempotencyKey = None
    ) -> OrderView:
        """Start an order's saga. Any 2xx means that a majority of MongoDB has stored it."""
        terms, payment = read_order(body)
        mode = body.mode or settings.mode

        def accept(_none: None, now: int) -> Decision[domain.Order]:
            if mode == "orchestration" and not settings.orchestrator:
                message = "This stack runs no orchestrator; use the mode choreography."
                raise Refusal("orchestrator_unavailable", message, "unavailable")
            return domain.accept(terms, payment, round(settings.saga_timeout * 1000), now)

        receipt = receipt_for("/v1/orders", key, [terms, payment])
        order_id = receipt.key if receipt else secrets.token_hex(16)
        request = Request(order_id, accept, receipt, mode, LINE_BYTES * len(body.lines))
        return await run(request, patience.wait, response)

    @router.get("/v1/orders", openapi_extra=_SHOP)
    async def list_orders(where: Annotated[OrderFilter, Query()]) -> Page[OrderView]:
        """Orders, newest first."""
        entries, cursor = await service.journal.page(
            where.query(), where.limit, where.cursor, newest_first=True
        )
        return page_of(await views(entries), cursor)

    @router.get("/v1/orders/{order_id}", openapi_extra=_SHOP)
    async def get_order(order_id: str, patience: Wait) -> OrderView:
        entry = found(await service.journal.head(order_id), "order")
        [view] = await views([await waiters.settled(entry, patience.wait)])
        return view

    @router.get("/v1/orders/{order_id}/timeline", openapi_extra=_SHOP)
    async def get_timeline(order_id: str) -> Timeline:
        """Every step and undo in causal order, while the saga runs too."""
        entry = found(await service.journal.head(order_id), "order")
        return timeline_view(await progress.timeline(entry))

    @router.post(
        "/v1/orders/{order_id}/cancel", status_code=202, responses=_SETTLED, openapi_extra=_SHOP
    )
    async def cancel_order(
        order_id: str, response: Response, patience: Wait, key: IdempotencyKey = None
    ) -> OrderView:
        """Undo a pending or confirmed order. If dispatch wins the race, it ends `shipped`."""
        request = Request(order_id, domain.cancel, receipt_for("cancel", key))
        return await run(request, patience.wait, response)

    return router
