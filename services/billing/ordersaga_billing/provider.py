"""What billing asks of a payment provider."""

from typing import Protocol

from ordersaga_contracts.decision import Outcome


class Provider(Protocol):
    """Amounts are minor units, and `key` is an idempotency key.

    A method returns only a definite outcome, and the same one whenever its key comes again. If it
    raises or times out, the outcome is unknown and it is called again with the same key. No
    outcome or exception may hold the token.
    """

    async def authorize(
        self, key: str, order_id: str, amount: int, currency: str, token: str
    ) -> Outcome:
        """On success, `detail` is the `ref` that the other methods take."""

    async def capture(self, key: str, ref: str, amount: int) -> Outcome: ...

    async def void(self, key: str, ref: str) -> Outcome: ...

    async def refund(self, key: str, ref: str, amount: int) -> Outcome: ...
