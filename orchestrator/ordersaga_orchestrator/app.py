"""Wires the orchestrator."""

from ordersaga_contracts.flow import ORCHESTRATOR
from ordersaga_contracts.saga import SAGA
from ordersaga_kit.http.health import Check
from ordersaga_kit.journal import JOURNAL, Journal
from ordersaga_kit.service import Service, open_database
from ordersaga_kit.settings import Settings
from ordersaga_orchestrator.handlers import rules_for
from ordersaga_orchestrator.stream import Replies


def build() -> Service:
    settings = Settings()
    journal = Journal(open_database(ORCHESTRATOR, settings)[JOURNAL])
    service = Service(ORCHESTRATOR, SAGA, rules_for(SAGA), journal, settings)
    replies = Replies(SAGA, settings, service.intake.handle)
    service.jobs.append(replies.run)
    service.checks["kafka"] = Check(replies.is_ready)
    return service
