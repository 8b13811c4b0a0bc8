"""Wires the inventory service."""

from ordersaga_contracts.saga import SAGA
from ordersaga_inventory import api
from ordersaga_inventory.domain import Shelf
from ordersaga_inventory.handlers import rules_on
from ordersaga_inventory.store import Stock, StockJournal
from ordersaga_kit.service import Service, open_database
from ordersaga_kit.settings import Settings


def build() -> Service:
    settings = Settings()
    stock, shelf = Stock(open_database("inventory", settings)), Shelf()
    service = Service("inventory", SAGA, rules_on(shelf), StockJournal(stock, shelf), settings)
    service.listen()
    service.preparations.append(stock.receipts.prepare)
    service.router = api.routes(stock)
    return service
