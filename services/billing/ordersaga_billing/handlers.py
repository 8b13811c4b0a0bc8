"""Which message reaches which rule, and which intent reaches which provider call."""

from ordersaga_billing import domain
from ordersaga_billing.provider import Provider
from ordersaga_contracts import saga
from ordersaga_contracts.decision import Call, Outcome
from ordersaga_kit.rules import Rules

RULES: Rules[domain.Payment] = Rules(
    on_message=saga.SAGA.bind(
        "billing",
        {
            saga.AUTHORIZE: domain.authorize,
            saga.CAPTURE: domain.capture,
            saga.REVERSE: domain.reverse,
        },
    ),
    on_outcome=domain.resolve,
)


async def perform(provider: Provider, key: str, order_id: str, call: Call) -> Outcome:
    args = call["args"]
    match call["operation"]:
        case "authorize":
            return await provider.authorize(key, order_id, **args)
        case "capture":
            return await provider.capture(key, **args)
        case "void":
            return await provider.void(key, args["ref"])
        case "refund":
            return await provider.refund(key, **args)
    raise NotImplementedError(call["operation"])
