"""Sagas by outcome, and how long they took."""

from prometheus_client import Counter, Histogram

from ordersaga_contracts.message import MODES
from ordersaga_kit.draft import Draft
from ordersaga_kit.entry import Entry
from ordersaga_kit.metrics import SECONDS

# Each outcome's event, and the event that its duration counts from.
_OUTCOMES = {
    "order_confirmed": ("confirmed", "order_accepted"),
    "order_rejected": ("rejected", "order_accepted"),
    "order_cancelled": ("cancelled", "cancel_requested"),
}

STARTED = Counter("ordersaga_sagas_started_total", "Orders accepted.", ["mode"])
SAGAS = Counter("ordersaga_sagas_total", "Sagas that have ended.", ["mode", "outcome"])
DURATION = Histogram(
    "ordersaga_saga_duration_seconds",
    "From accepting an order, or its cancel, to the outcome.",
    ["mode", "outcome"],
    buckets=SECONDS,
)


def start_at_zero() -> None:
    """Prometheus sees no increase in a series that is born at 1."""
    for mode in MODES:
        STARTED.labels(mode)
        for outcome, _ in _OUTCOMES.values():
            SAGAS.labels(mode, outcome)
            DURATION.labels(mode, outcome)


def count(draft: Draft, entry: Entry) -> None:
    for mark, _ in draft.said:
        if mark["event"] == "order_accepted":
            STARTED.labels(entry["mode"]).inc()
        elif mark["event"] in _OUTCOMES:
            outcome, start = _OUTCOMES[mark["event"]]
            starts = (each["at"] for each in entry["timeline"] if each["event"] == start)
            elapsed_ms = mark["at"] - next(starts, entry["state"]["created_at"])
            SAGAS.labels(entry["mode"], outcome).inc()
            DURATION.labels(entry["mode"], outcome).observe(max(elapsed_ms, 0) / 1000)
