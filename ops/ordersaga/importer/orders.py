"""Places a file's orders and waits for their outcomes."""

import time
from typing import Any, TypedDict

from ordersaga.client import Client
from ordersaga.importer.batch import send_all
from ordersaga.importer.order_rows import FileOrder, read_orders
from ordersaga.importer.table import Problem, Table
from ordersaga_kit.clock import now_ms, to_rfc3339
from ordersaga_kit.idempotency import digest
from ordersaga_order.domain import UNSETTLED


class Rejection(TypedDict):
    row: int
    reference: str
    code: str
    message: str


class OrdersReport(TypedDict):
    orders: int
    created: int
    confirmed: int
    rejected: int
    cancelled: int
    unsettled: int
    refused: int
    problems: list[Problem]
    rejections: list[Rejection]


async def import_orders(
    table: Table, shop: Client, mode: str | None, wait_seconds: float
) -> OrdersReport:
    """Waits up to `wait_seconds` for each outcome; once one wait runs out, no more are begun."""
    orders = read_orders(table)
    entered: list[tuple[FileOrder, Any]] = []
    created = 0
    stalled = False

    async def place(order: FileOrder) -> None:
        nonlocal created, stalled
        began, deadline = to_rfc3339(now_ms()), time.monotonic() + wait_seconds
        # The reference is the order's identity, so importing a file again adds nothing.
        key = f"import-{digest(order.body['reference'])}"
        reply = await shop.call("POST", "/v1/orders", {**order.body, "mode": mode}, key)
        placed = reply.body
        if reply.status >= 400:
            _refuse(order, placed)
            return
        created += not reply.replayed or (reply.retried and placed["created_at"] >= began)
        while placed["status"] in UNSETTLED and not stalled:
            wait = min(deadline - time.monotonic(), 10)
            if wait <= 0:
                stalled = True
            else:
                placed = (await shop.call("GET", f"/v1/orders/{placed['id']}?wait={wait:.3f}")).body
        entered.append((order, {"status": placed["status"], "reason": placed["reason"]}))

    await send_all("Orders", [order for order in orders if not order.faults], place)
    statuses = [placed["status"] for _, placed in entered]
    unsettled = sum(status in UNSETTLED for status in statuses)
    rejected, cancelled = statuses.count("rejected"), statuses.count("cancelled")
    problems = [problem for order in orders for problem in order.problems()]
    rejections = [_rejection(order, placed) for order, placed in entered if placed["reason"]]
    return {
        "orders": len(orders),
        "created": created,
        "confirmed": len(statuses) - rejected - cancelled - unsettled,  # shipped ones too
        "rejected": rejected,
        "cancelled": cancelled,
        "unsettled": unsettled,
        "refused": len(orders) - len(statuses),
        "problems": sorted(problems, key=lambda problem: problem["row"]),
        "rejections": sorted(rejections, key=lambda rejection: rejection["row"]),
    }


def _refuse(order: FileOrder, problem: Any) -> None:
    if problem["code"] == "idempotency_key_reused":
        message = "was imported before with other content; use a new reference for a new order"
        order.blame([{"field": "reference", "message": message}])
    else:
        order.blame(problem.get("errors") or [{"field": "order", "message": problem["detail"]}])


def _rejection(order: FileOrder, placed: Any) -> Rejection:
    row, reference, reason = order.rows[0].number, order.body["reference"], placed["reason"]
    return Rejection(row=row, reference=reference, code=reason["code"], message=reason["message"])
