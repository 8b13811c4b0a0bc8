"""Runs the checks over a deployment, and sums up."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import TypedDict

from pymongo.errors import PyMongoError

from ordersaga.audit.checks import Violation, judge, judge_counter, violation
from ordersaga.audit.reader import Reader
from ordersaga.deployment import Deployment
from ordersaga.terminal import Failure
from ordersaga_contracts.money import format_money
from ordersaga_contracts.saga import SERVICES
from ordersaga_kit.logs import describe

MAX_LISTED = 1000


class Report(TypedDict):
    ok: bool
    orders: int
    unsettled: int
    needs_attention: int
    captured: dict[str, str]
    refunded: dict[str, str]
    violation_count: int
    violations: list[Violation]


async def audit(
    deployment: Deployment, acknowledged: Collection[str] = (), *, must_be_settled: bool = False
) -> Report:
    """`acknowledged` holds the ids of orders that a client got a 2xx for before the audit."""
    databases = {service: deployment.database(service) for service in SERVICES}
    try:
        return await _audit(Reader(databases), set(acknowledged), must_be_settled)
    except PyMongoError as error:
        raise Failure(f"The audit could not read MongoDB: {describe(error)}") from None
    finally:
        for database in databases.values():
            database.client.close()


async def _audit(reader: Reader, unseen: set[str], must_be_settled: bool) -> Report:
    totals, captured, refunded = Counter[str](), Counter[str](), Counter[str]()
    listed: list[Violation] = []

    def note(violations: Iterable[Violation]) -> None:
        for each in violations:
            totals["violations"] += 1
            if len(listed) < MAX_LISTED:
                listed.append(each)

    async for dossier, held_still in reader.dossiers():
        if order := dossier.heads.get("order"):
            unseen.discard(dossier.order_id)
            totals["orders"] += 1
            totals["unsettled"] += dossier.is_open() or not held_still
            totals["needs_attention"] += "needs_attention" in order["state"]
        for charge in dossier.charges:
            captured[charge["currency"]] += charge["captured"]
            refunded[charge["currency"]] += charge["refunded"]
        if held_still:
            note(judge(dossier, must_be_settled=must_be_settled))
        elif must_be_settled:
            note([violation("lost", dossier.order_id, "it is still changing")])
    note(violation("lost", id_, "it was acknowledged and does not exist") for id_ in sorted(unseen))
    async for level, reserved in reader.counters():
        note(judge_counter(level, reserved))
    return {
        "ok": not listed,
        "orders": totals["orders"],
        "unsettled": totals["unsettled"],
        "needs_attention": totals["needs_attention"],
        "captured": _amounts(captured),
        "refunded": _amounts(refunded),
        "violation_count": totals["violations"],
        "violations": listed,
    }


def _amounts(sums: Mapping[str, int]) -> dict[str, str]:
    return {code: format_money(minor, code) for code, minor in sorted(sums.items()) if minor}
