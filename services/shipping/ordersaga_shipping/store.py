"""Shipping's journal, with the indexes behind the pack list."""

from ordersaga_kit import mongo
from ordersaga_kit.journal import JOURNAL, Journal, list_index


def open_journal(database: mongo.Database) -> Journal:
    return Journal(database[JOURNAL], [list_index(), list_index("state.status")])
