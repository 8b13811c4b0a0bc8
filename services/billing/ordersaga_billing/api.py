"""The routes under `/v1/payments`."""

from fastapi import APIRouter
from typing_extensions import TypedDict

from ordersaga_billing.domain import Payment, Status, moved
from ordersaga_contracts.decision import found
from ordersaga_contracts.money import format_money
from ordersaga_kit.http.routing import api_router, roles
from ordersaga_kit.journal import Journal


class PaymentView(TypedDict):
    order_id: str
    status: Status
    currency: str
    authorized: str
    captured: str
    refunded: str
    provider_ref: str | None


def routes(journal: Journal) -> APIRouter:
    router = api_router()

    @router.get("/v1/payments/{order_id}", openapi_extra=roles())
    async def get_payment(order_id: str) -> PaymentView:
        """An order's payment. There is none before the provider's answer, or for a zero total."""
        payment: Payment = found(await journal.head(order_id), "payment")["state"]
        currency = payment["currency"]
        return {
            "order_id": order_id,
            "status": found(payment["status"], "payment"),
            "currency": currency,
            "authorized": format_money(moved(payment, "authorize"), currency),
            "captured": format_money(moved(payment, "capture"), currency),
            "refunded": format_money(moved(payment, "refund"), currency),
            "provider_ref": payment["provider_ref"],
        }

    return router
