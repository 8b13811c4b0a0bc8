"""The routes under `/v1/addresses`."""

from fastapi import APIRouter, Response
from typing_extensions import TypedDict

from ordersaga_address.rules import check_address
from ordersaga_contracts.address import Address, AddressInput
from ordersaga_contracts.errors import FieldError
from ordersaga_kit.http.params import IdempotencyKey, mark_replay
from ordersaga_kit.http.routing import api_router, roles
from ordersaga_kit.idempotency import Receipts, receipt_for


class Validation(TypedDict):
    valid: bool
    address: Address
    errors: list[FieldError]


def routes(receipts: Receipts) -> APIRouter:
    router = api_router()

    @router.post("/v1/addresses/validate", openapi_extra=roles("shop"))
    async def validate_address(
        body: AddressInput, response: Response, key: IdempotencyKey = None
    ) -> Validation:
        """Check an address for a checkout form, by the same rules as the saga."""
        typed = body.as_typed()
        mark_replay(response, await receipts.is_replay(receipt_for("validate", key, typed)))
        address, errors = check_address(typed)
        return {"valid": not errors, "address": address, "errors": errors}

    return router
