"""Which message reaches which rule, and which intent reaches which carrier call."""

from collections.abc import Mapping, Sequence
from functools import partial

from ordersaga_contracts import saga
from ordersaga_contracts.decision import Call, Outcome
from ordersaga_kit.rules import MessageRule, Rules
from ordersaga_shipping import domain
from ordersaga_shipping.carrier import Carrier


def rules_for(carriers: Sequence[str]) -> Rules[domain.Shipment]:
    book: MessageRule[domain.Shipment] = partial(domain.book, carriers)
    return Rules(
        on_message=saga.SAGA.bind(
            "shipping",
            {
                saga.BOOK: book,
                saga.RELEASE: domain.release,
                saga.CANCEL_BOOKING: domain.cancel,
                saga.END_DISPATCH: domain.end_dispatch,
                saga.END_DELIVERY: domain.end_delivery,
            },
        ),
        on_outcome=domain.resolve,
        duty=domain.duty,
        listed_at=lambda shipment: shipment["created_at"] if shipment["status"] else None,
    )


async def perform(carriers: Mapping[str, Carrier], key: str, order_id: str, call: Call) -> Outcome:
    args = call["args"]
    carrier = carriers[args["carrier"]]
    if call["operation"] == "book":
        return await carrier.book(key, order_id, args["service"], args["address"])
    return await carrier.cancel(key, order_id, args["tracking_number"])
