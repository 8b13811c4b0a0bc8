import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ordersaga_contracts.saga import SERVICES
from tests.support.orders import card, order_of
from tests.support.stack import eventually

ROLES = {
    ("POST", "/v1/orders"): "shop",
    ("GET", "/v1/orders"): "shop",
    ("GET", "/v1/orders/x"): "shop",
    ("GET", "/v1/orders/x/timeline"): "shop",
    ("POST", "/v1/orders/x/cancel"): "shop",
    ("POST", "/v1/addresses/validate"): "shop",
    ("GET", "/v1/stock"): "shop warehouse",
    ("GET", "/v1/stock/x"): "shop warehouse",
    ("PUT", "/v1/stock/x"): "warehouse",
    ("POST", "/v1/stock/x/adjustments"): "warehouse",
    ("GET", "/v1/shipments"): "warehouse",
    ("GET", "/v1/shipments/x"): "warehouse",
    ("POST", "/v1/shipments/x/dispatch"): "warehouse",
    ("POST", "/v1/shipments/x/deliver"): "warehouse",
    ("GET", "/v1/payments/x"): "",
}


async def fetch(stack, url):
    async with stack.http.get(url) as response:
        assert response.status == 200
        return await response.text()


async def total(stack, service, name, **labels):
    pages = [await fetch(stack, f"{stack.url(service, replica)}/metrics") for replica in (1, 2)]
    families = (family for page in pages for family in text_string_to_metric_families(page))
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@pytest.mark.parametrize(("method", "path"), ROLES)
async def test_each_key_opens_only_its_routes(stack, method, path):
    allowed = {"admin", *ROLES[method, path].split()}
    for role in (None, "not-a-key", "shop", "warehouse", "admin"):
        status = (await stack.call(method, path, role=role, data=b"{")).status
        if role in allowed:
            assert status not in (401, 403)
        else:
            assert status == (403 if role in stack.status["keys"] else 401)


async def test_health_and_documents_need_no_key(stack):
    operations = 0
    for service in (*SERVICES, "orchestrator"):
        for path in ("/healthz", "/readyz", "/metrics", "/docs"):
            await fetch(stack, stack.url(service) + path)
        paths = json.loads(await fetch(stack, f"{stack.url(service)}/openapi.json"))["paths"]
        operations += sum(len(methods) for path, methods in paths.items() if path.startswith("/v1"))
    assert operations == len(ROLES)


async def test_the_documented_example_order_confirms(stack):
    document = json.loads(await fetch(stack, f"{stack.url('order')}/openapi.json"))
    [example] = document["components"]["schemas"]["OrderInput"]["examples"]
    await stack.call("PUT", f"/v1/stock/{example['lines'][0]['sku']}", {"on_hand": 100})
    assert (await stack.place(example))["status"] == "confirmed"


async def test_metrics_count_by_mode(stack, sku, mode):
    series = [
        ("order", "ordersaga_sagas_total", {"outcome": "rejected"}),
        ("order", "ordersaga_saga_duration_seconds_count", {"outcome": "rejected"}),
        ("billing", "ordersaga_step_duration_seconds_count", {"step": "capture_failed"}),
        ("inventory", "ordersaga_compensations_total", {}),
        ("address", "ordersaga_messages_total", {"direction": "consumed"}),
    ]

    async def read():
        return [await total(stack, s, name, mode=mode, **labels) for s, name, labels in series]

    before = await read()
    await stack.place(order_of(sku, mode=mode, **card("tok_capture_fails")))

    async def all_have_risen():  # a replica counts a moment after others can read its write
        rises = [now - then for now, then in zip(await read(), before, strict=True)]
        return all(rises) and rises

    rises = await eventually(all_have_risen)
    assert rises[:4] == [1, 1, 1, 1]
    assert rises[4] >= 2


async def test_logs_follow_an_order_and_nothing_shows_its_token(stack, sku):
    order = await stack.place(order_of(sku, **card("tok_private")))

    async def logged():
        items = (await stack.cli("logs", "--order", order["id"], "--json")).json["items"]
        lines = [json.loads(item["line"]) for item in items]
        return {
            (line["service"], line["event"]) for line in lines if line["order_id"] == order["id"]
        }

    assert await eventually(logged) >= {
        ("billing", "payment_declined"),
        ("order", "order_rejected"),
    }
    shown = [order, await stack.timeline(order["id"]), (await stack.cli("logs", "-n", 100_000)).out]
    shown += [await fetch(stack, f"{each['url']}/metrics") for each in stack.status["processes"]]
    assert "tok_private" not in str(shown)
