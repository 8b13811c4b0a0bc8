"""Order bodies for tests."""

ADDRESS = {
    "name": "A Buyer",
    "line1": "1 High St",
    "city": "London",
    "postal_code": "sw1a 1aa",
    "country": "GB",
}


def line(sku, quantity=1, unit_price="2.55"):
    return {"sku": sku, "quantity": quantity, "unit_price": unit_price}


def card(token):
    return {"payment": {"method": "card", "token": token}}


def order_of(sku, quantity=1, **changes):
    body = {"currency": "GBP", "lines": [line(sku, quantity)], "address": ADDRESS}
    return body | card("tok_ok") | changes


# Each reason code, what brings it about where the SKU has 10 units, and who must undo, in order.
REFUSALS = {
    "payment_declined": (card("tok_declined"), ["order"]),
    "invalid_address": ({"address": ADDRESS | {"postal_code": "12"}}, ["billing", "order"]),
    "out_of_stock": ({"quantity": 11}, ["address", "billing", "order"]),
    "unknown_sku": ({"lines": [line("nowhere")]}, ["address", "billing", "order"]),
    "hold_unavailable": ({"hold_id": "unknown"}, ["address", "billing", "order"]),
    "no_carrier": (
        {"shipping_service": "sandbox_refused"},
        ["inventory", "address", "billing", "order"],
    ),
    "capture_failed": (
        card("tok_capture_fails"),
        ["shipping", "inventory", "address", "billing", "order"],
    ),
}
