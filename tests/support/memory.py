"""Journals in memory, for tests of the rules and the step loop."""

import copy
from collections import defaultdict


class MemoryJournal:
    def __init__(self):
        self.entries = defaultdict(list)
        self.reads = 0
        self.appends = []  # how many entries each call held
        self.fail_after_storing = False

    async def read(self, keys):
        self.reads += 1
        return {key: copy.deepcopy(self.entries[key]) for key in keys if self.entries.get(key)}

    async def append(self, messages, decide):
        entries = decide()
        lost = self._lost(entries)
        self._store([entry for entry in entries if entry["key"] not in lost])
        return lost

    def retire(self, entry):
        pass

    def head(self, key):
        return self.entries[key][-1] if self.entries.get(key) else None

    def _lost(self, entries):
        return {e["key"] for e in entries if e["seq"] <= len(self.entries.get(e["key"], ()))}

    def _store(self, entries):
        self.appends.append(len(entries))
        for entry in entries:
            self.entries[entry["key"]].append(copy.deepcopy(entry))
        if self.fail_after_storing:
            self.fail_after_storing = False
            raise ConnectionError("the acknowledgement was lost")


class MemoryStock(MemoryJournal):
    """Stores entries and counters together or not at all, as inventory's transaction does."""

    def __init__(self, shelf):
        super().__init__()
        self.shelf = shelf
        self.levels = {}

    def put(self, sku, on_hand):
        self.levels[sku] = {"_id": sku, "on_hand": on_hand, "reserved": 0}

    async def append(self, messages, decide):
        self.shelf.refill(
            {s: each["on_hand"] - each["reserved"] for s, each in self.levels.items()}
        )
        entries = decide()
        if self._lost(entries):
            return {message.key for message in messages}
        for sku, changes in self.shelf.changes.items():
            for counter, change in changes.items():
                self.levels[sku][counter] += change
        self._store(entries)
        return ()
