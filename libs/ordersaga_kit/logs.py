"""One JSON object a line on standard output, for our own logs and the libraries'."""

import logging
import sys
from typing import Any

import orjson
import structlog
from pymongo.errors import BulkWriteError
from structlog.typing import FilteringBoundLogger, Processor

log: FilteringBoundLogger = structlog.get_logger()


def configure_logs(service: str, level: str) -> None:
    def add_service(_logger: Any, _method: str, line: Any) -> Any:
        line["service"] = service
        return line

    shared: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="at"),
        add_service,
        structlog.processors.format_exc_info,
    ]
    render = structlog.processors.JSONRenderer(lambda line, **kw: orjson.dumps(line, **kw).decode())
    structlog.configure(
        processors=[*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=shared)
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # aiokafka logs every failed poll of an outage; the kit reports the outage itself.
    logging.getLogger("aiokafka").setLevel(
        logging.WARNING if level == "debug" else logging.CRITICAL
    )


def describe(error: BaseException) -> str:
    """An error as a log may show it. A bulk write's text quotes whole documents, tokens too."""
    if isinstance(error, BulkWriteError):
        failures = error.details["writeErrors"] + error.details["writeConcernErrors"]
        return f"BulkWriteError: codes {sorted({failure['code'] for failure in failures})}"
    return f"{type(error).__name__}: {error}"[:300]
