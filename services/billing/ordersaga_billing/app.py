"""Wires the billing service."""

from functools import partial

from ordersaga_billing import api
from ordersaga_billing.handlers import RULES, perform
from ordersaga_billing.sandbox import SandboxProvider
from ordersaga_billing.store import open_journal
from ordersaga_contracts.saga import SAGA
from ordersaga_kit.sandbox import open_ledger
from ordersaga_kit.service import Service, open_database
from ordersaga_kit.settings import Settings


def build() -> Service:
    settings = Settings()
    database = open_database("billing", settings)
    journal, ledger = open_journal(database), open_ledger(database)
    pay = partial(perform, SandboxProvider(ledger))
    service = Service("billing", SAGA, RULES, journal, settings, pay)
    service.listen()
    service.jobs.append(ledger.run)
    service.router = api.routes(journal)
    return service
