"""The address service's journal."""

from ordersaga_kit import mongo
from ordersaga_kit.journal import JOURNAL, Journal


def open_journal(database: mongo.Database) -> Journal:
    return Journal(database[JOURNAL])
