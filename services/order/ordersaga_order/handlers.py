"""Which message reaches which rule, in either mode."""

from ordersaga_contracts import saga
from ordersaga_kit.rules import Rules
from ordersaga_order import domain

RULES: Rules[domain.Order] = Rules(
    on_message=saga.SAGA.bind(
        "order",
        {
            saga.CONFIRM: domain.confirm,
            saga.CLOSE: domain.close,
            saga.END_UNDO: domain.end_undo,
            saga.MARK_SHIPPED: domain.mark_shipped,
            saga.MARK_DELIVERED: domain.mark_delivered,
        },
    ),
    on_deadline=domain.time_out,
    duty=domain.duty,
    listed_at=lambda order: order["created_at"],
)
