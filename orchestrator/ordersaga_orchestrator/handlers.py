"""Every reply reaches the one rule."""

from functools import partial

from ordersaga_contracts.flow import Flow
from ordersaga_kit.rules import Rules
from ordersaga_orchestrator.domain import Saga, advance


def rules_for(flow: Flow) -> Rules[Saga]:
    return Rules(on_message=dict.fromkeys(flow.routes, partial(advance, flow)))
