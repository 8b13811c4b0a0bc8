"""Time as the services keep it, and the pauses between retries."""

import random
import time
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def to_rfc3339(at_ms: int) -> str:
    moment = _EPOCH + timedelta(milliseconds=at_ms)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_rfc3339(text: str) -> datetime:
    """A date alone, or a time without an offset, is taken as UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("must be a time such as 2030-01-31T09:00:00Z (write + as %2B)") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def to_ms(moment: datetime) -> int:
    """Rounds up, which keeps a half-open range exact over stored milliseconds."""
    return -((_EPOCH - moment) // timedelta(milliseconds=1))


def backoff(attempt: int, *, first: float = 0.1, most: float = 2.0) -> float:
    """Seconds to pause before a retry, with jitter so that replicas fall out of step."""
    return min(first * 2.0 ** min(attempt, 20), most) * random.uniform(0.5, 1)
