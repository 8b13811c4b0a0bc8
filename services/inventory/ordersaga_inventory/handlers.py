"""Which message reaches which rule, in either mode."""

from functools import partial

from ordersaga_contracts import saga
from ordersaga_inventory import domain
from ordersaga_kit.rules import Rules


def rules_on(shelf: domain.Shelf) -> Rules[domain.Reservation]:
    return Rules(
        on_message=saga.SAGA.bind(
            "inventory",
            {
                saga.RESERVE: partial(domain.reserve, shelf),
                saga.RELEASE_STOCK: partial(domain.release, shelf),
                saga.SHIP_STOCK: partial(domain.ship, shelf),
            },
        )
    )
