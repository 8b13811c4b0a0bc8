"""Wires the order service."""

from ordersaga_contracts.saga import SAGA
from ordersaga_kit.consumer import Consumer
from ordersaga_kit.service import Service, open_database
from ordersaga_order import api, metrics
from ordersaga_order.handlers import RULES
from ordersaga_order.progress import REST_SECONDS, Progress
from ordersaga_order.settings import OrderSettings
from ordersaga_order.store import open_journal
from ordersaga_order.waiters import Waiters


def build() -> Service:
    settings = OrderSettings()
    database = open_database("order", settings)
    service = Service("order", SAGA, RULES, open_journal(database), settings)
    service.listen(needs_kafka=False)  # orders are accepted while Kafka is down

    waiters = Waiters(service.journal)
    progress = Progress(database, service.loop)
    watcher = Consumer(
        "order-progress", SAGA.topics(), progress.record, SAGA, settings, rest_seconds=REST_SECONDS
    )
    metrics.start_at_zero()
    service.loop.observers += [metrics.count, lambda _draft, entry: waiters.notice(entry)]
    service.preparations.append(progress.prepare)
    service.jobs += [waiters.run, watcher.run]
    service.router = api.routes(service, settings, waiters, progress)
    return service
