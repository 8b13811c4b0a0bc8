"""Wires the address service."""

from ordersaga_address import api
from ordersaga_address.handlers import RULES
from ordersaga_address.store import open_journal
from ordersaga_contracts.saga import SAGA
from ordersaga_kit.idempotency import Receipts
from ordersaga_kit.service import Service, open_database
from ordersaga_kit.settings import Settings


def build() -> Service:
    settings = Settings()
    database = open_database("address", settings)
    receipts = Receipts(database)
    service = Service("address", SAGA, RULES, open_journal(database), settings)
    service.listen()
    service.preparations.append(receipts.prepare)
    service.router = api.routes(receipts)
    return service
