"""Wires the shipping service."""

from functools import partial

from ordersaga_contracts.saga import SAGA
from ordersaga_kit.sandbox import open_ledger
from ordersaga_kit.service import Service, open_database
from ordersaga_kit.settings import Settings
from ordersaga_shipping import api
from ordersaga_shipping.handlers import perform, rules_for
from ordersaga_shipping.sandbox import sandbox_carriers
from ordersaga_shipping.store import open_journal


def build() -> Service:
    settings = Settings()
    database = open_database("shipping", settings)
    ledger = open_ledger(database)
    carriers = sandbox_carriers(ledger)
    rules, ship = rules_for(list(carriers)), partial(perform, carriers)
    service = Service("shipping", SAGA, rules, open_journal(database), settings, ship)
    service.listen()
    service.jobs.append(ledger.run)
    service.router = api.routes(service)
    return service
