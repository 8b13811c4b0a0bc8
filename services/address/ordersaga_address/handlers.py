"""Which message reaches which rule, in either mode."""

from ordersaga_address import domain
from ordersaga_contracts import saga
from ordersaga_kit.rules import Rules

RULES: Rules[domain.Record] = Rules(
    on_message=saga.SAGA.bind(
        "address", {saga.VALIDATE: domain.validate, saga.WITHDRAW: domain.withdraw}
    )
)
