"""The metrics that every process exports. Labels come from fixed sets, never from users."""

from prometheus_client import Counter, Histogram

SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900)

MESSAGES = Counter(
    "ordersaga_messages_total",
    "Kafka messages consumed and published.",
    ["service", "mode", "kind", "direction"],
)
STEP_DURATION = Histogram(
    "ordersaga_step_duration_seconds",
    "From the message that asked for a step to the decision that answered it.",
    ["service", "mode", "step"],
    buckets=SECONDS,
)
COMPENSATIONS = Counter(
    "ordersaga_compensations_total", "Undo steps completed.", ["service", "mode"]
)
DEAD_LETTERS = Counter(
    "ordersaga_dead_letters_total", "Messages set aside as unreadable.", ["service"]
)
