"""What shipping asks of a carrier."""

from typing import Protocol

from ordersaga_contracts.address import Address
from ordersaga_contracts.decision import Outcome


class Carrier(Protocol):
    """`key` is an idempotency key.

    A method returns only a definite outcome, and the same one whenever its key comes again. If it
    raises or times out, the outcome is unknown and it is called again with the same key.
    """

    async def book(self, key: str, order_id: str, service: str, address: Address) -> Outcome:
        """On success, `detail` is the tracking number."""

    async def cancel(self, key: str, order_id: str, tracking_number: str) -> Outcome: ...
