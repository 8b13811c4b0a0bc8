"""The order saga: its actions, its steps, and the chains that follow a confirmed order."""

from ordersaga_contracts.facts import OrderMessage
from ordersaga_contracts.flow import Action, Event, Flow, Step, link, sequence

SERVICES = ("order", "billing", "address", "inventory", "shipping")

# fmt: off
AUTHORIZE = Action("billing", "authorize_payment", "payment_authorized", "payment_declined",
                   needs=("reference", "currency", "total", "payment"))
VALIDATE = Action("address", "validate_address", "address_validated", "address_refused",
                  needs=("address", "shipping_service"))
RESERVE = Action("inventory", "reserve_stock", "stock_reserved", "stock_refused",
                 needs=("lines",), may_use=("hold_id",))
BOOK = Action("shipping", "book_carrier", "carrier_booked", "booking_refused",
              needs=("reference", "lines", "address", "shipping_service"))
CAPTURE = Action("billing", "capture_payment", "payment_captured", "capture_failed")
RELEASE = Action("shipping", "release_to_warehouse", "shipment_ready")
CONFIRM = Action("order", "confirm_order", "order_confirmed", needs=("address", "shipment"))

CANCEL_BOOKING = Action("shipping", "cancel_booking", "booking_cancelled", "already_shipped")
RELEASE_STOCK = Action("inventory", "release_stock", "stock_released")
WITHDRAW = Action("address", "withdraw_address", "address_withdrawn")
REVERSE = Action("billing", "reverse_payment", "payment_reversed")
CLOSE = Action("order", "close_order", may_use=("reason", "refunded", "address"))

SHIP_STOCK = Action("inventory", "ship_stock", "stock_shipped")
MARK_SHIPPED = Action("order", "mark_shipped", "order_shipped",
                      needs=("address", "shipment", "delivered"))
END_UNDO = Action("order", "end_undo", needs=("address", "shipment", "delivered"))
MARK_DELIVERED = Action("order", "mark_delivered", "order_delivered")
END_DISPATCH = Action("shipping", "end_dispatch")
END_DELIVERY = Action("shipping", "end_delivery")
# fmt: on

STEPS = (
    Step(AUTHORIZE, undo=REVERSE),
    Step(VALIDATE, undo=WITHDRAW),
    Step(RESERVE, undo=RELEASE_STOCK),
    Step(BOOK, undo=CANCEL_BOOKING),
    Step(CAPTURE),  # REVERSE refunds
    Step(RELEASE),  # CANCEL_BOOKING takes it off the pack list
)

SAGA = Flow(
    [
        Event("order", "order_accepted", AUTHORIZE, "forward"),
        *sequence(STEPS, finish=CONFIRM, close=CLOSE),
        Event("order", "order_confirmed"),
        # Nobody knows how far the saga got, so these undo from the last step that has an undo.
        Event("order", "cancel_requested", CANCEL_BOOKING, "turn"),
        Event("order", "order_timed_out", CANCEL_BOOKING, "turn"),
        Event("shipping", "already_shipped", END_UNDO),
        Event("order", "order_rejected", role="undone"),
        Event("order", "order_cancelled", role="undone"),
        # Both chains end where they began, so that shipping knows when to stop resending.
        Event("shipping", "shipment_dispatched", SHIP_STOCK),
        link(SHIP_STOCK, MARK_SHIPPED),
        link(MARK_SHIPPED, END_DISPATCH),
        Event("shipping", "shipment_delivered", MARK_DELIVERED),
        link(MARK_DELIVERED, END_DELIVERY),
    ],
    message=OrderMessage,
    key_name="order_id",
)
