import asyncio
import json
import secrets
from functools import partial

import pytest

from ordersaga.client import segment
from ordersaga_kit.mongo import LOCAL
from ordersaga_order.store import OrderFilter
from tests.support.orders import ADDRESS, card, line, order_of

MIB = 2**20


async def test_placing_answers_202_or_waits(stack, sku):
    accepted = await stack.call("POST", "/v1/orders", order_of(sku))
    assert (accepted.status, accepted.body["status"]) == (202, "pending")
    assert accepted.headers["Location"] == f"/v1/orders/{accepted.body['id']}"
    for replica in (1, 2, 1, 2):
        for token, status in (("tok_ok", "confirmed"), ("tok_declined", "rejected")):
            body = order_of(sku, **card(token))
            waited = await stack.call("POST", "/v1/orders?wait=30", body, replica=replica)
            assert (waited.status, waited.body["status"]) == (200, status)


async def test_one_key_makes_one_order_across_replicas(stack, sku):
    replies = await asyncio.gather(
        *(
            stack.call("POST", "/v1/orders", order_of(sku), key=sku, replica=1 + i % 2)
            for i in range(20)
        )
    )
    [order_id] = {reply.body["id"] for reply in replies}
    assert sum("Idempotent-Replayed" in reply.headers for reply in replies) == 19
    await stack.settled(order_id)
    assert await stack.level(sku) == (10, 1, 9)


async def test_a_key_compares_the_parsed_body_without_its_mode(stack, sku):
    order_id = await stack.accept(order_of(sku), key=sku)
    same = order_of(sku, lines=[line(f" {sku} ", 1, "2.550")], mode="orchestration", tax_amount=0)
    replay = await stack.call("POST", "/v1/orders", same, key=sku)
    assert (replay.body["id"], replay.body["mode"]) == (order_id, "choreography")


async def test_a_corrected_payment_needs_a_new_key(stack, sku):
    declined = await stack.accept(order_of(sku, **card("tok_declined")), key=sku)
    reused = await stack.call("POST", "/v1/orders", order_of(sku), key=sku, replica=2)
    assert (reused.status, reused.body["code"]) == (422, "idempotency_key_reused")
    paid = await stack.settled(await stack.accept(order_of(sku), key=f"{sku}-2"))
    assert (paid["status"], (await stack.settled(declined))["status"]) == ("confirmed", "rejected")
    assert await stack.level(sku) == (10, 1, 9)


async def test_a_refused_request_uses_up_no_key(stack, sku):
    assert (await stack.call("POST", "/v1/orders", order_of(sku, 0), key=sku)).status == 422
    assert await stack.accept(order_of(sku), key=sku)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"currency": "XYZ"}, "currency"),
        ({"lines": []}, "lines"),
        ({"lines": [line("A")] * 5001}, "lines"),
        ({"lines": [line("A"), line("A", 0)]}, "lines[1].quantity"),
        ({"lines": [line("A", True)]}, "lines[0].quantity"),
        ({"lines": [line("A", 10**30)]}, "lines[0].quantity"),
        ({"lines": [line("A", 10**9, "99999999999")]}, "lines"),
        ({"lines": [line("é" * 128)]}, "lines[0].sku"),
        ({"lines": [line(" ")]}, "lines[0].sku"),
        ({"lines": [line("a\x00b")]}, "lines[0].sku"),
        ({"lines": [line("A", 1, "-1")]}, "lines[0].unit_price"),
        ({"lines": [line("A", 1, float("nan"))]}, "lines[0].unit_price"),
        ({"lines": [line("A", 1, "80.5")], "currency": "JPY"}, "lines[0].unit_price"),
        ({"tax_amount": "0.001"}, "tax_amount"),
        ({"reference": "\ud800"}, "reference"),
        ({"reference": {"$ne": ""}}, "reference"),
        ({"address": None}, "address"),
        ({"address": {"postcode": "x"}}, "address.postcode"),
        ({"payment": None}, "payment"),
        (card("4242 4242 4242 4242"), "payment.token"),
        ({"mode": "fast"}, "mode"),
        ({"colour": "red"}, "colour"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_bad_input_names_its_field(stack, changes, field):
    reply = await stack.call("POST", "/v1/orders", order_of("A", **changes))
    assert reply.status == 422
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert [error["field"] for error in reply.body["errors"]] == [field]
    assert "4242" not in json.dumps(reply.body)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"null",
        b"\xff\xfe",
        b"[" * 100_000,
        b"1" * 5000,
        b"1e" + b"9" * 30,
        b'{"\\ud800": 1}',
    ],
    ids=lambda body: repr(body[:12]),
)
async def test_a_body_that_is_no_order_is_a_422(stack, body):
    reply = await stack.call("POST", "/v1/orders", data=body)
    assert (reply.status, reply.body["code"]) == (422, "invalid_input")


async def test_a_json_number_is_read_exactly(stack, sku):
    text = json.dumps(order_of(sku, 3)).replace('"2.55"', "PRICE")
    exact = await stack.call("POST", "/v1/orders", data=text.replace("PRICE", "0.1"))
    assert exact.body["total"] == "0.30"
    finer = await stack.call(
        "POST", "/v1/orders", data=text.replace("PRICE", "0.1" + "0" * 20 + "1")
    )
    assert finer.status == 422


@pytest.mark.parametrize("chunked", [None, True])
async def test_a_body_over_a_mebibyte_is_a_413(stack, chunked):
    reply = await stack.call("POST", "/v1/orders", data=b" " * (MIB - 1) + b"{}", chunked=chunked)
    assert (reply.status, reply.body["code"]) == (413, "too_large")


@pytest.mark.parametrize("name", ["x" * 171, '"' * 255], ids=["most lines", "widest SKU"])
async def test_the_largest_order_fits_kafka_at_every_step(stack, mode, name):
    def encoded(body):
        return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()

    sku = name[:-8] + secrets.token_hex(4)
    await stack.call("PUT", f"/v1/stock/{segment(sku)}", {"on_hand": 5000})
    one = line(sku, 1, 0)
    # Normalising makes this character three times as long.
    address = dict.fromkeys(ADDRESS, "a" + "\U0001d160" * 299) | {"country": "QA"}
    order_with = partial(order_of, sku, mode=mode, address=address)
    count = min((MIB - len(encoded(order_with(lines=[])))) // (len(encoded(one)) + 1), 5000)
    body = encoded(order_with(lines=[one] * count))
    assert 0.95 * MIB < len(body) <= MIB
    order = await stack.settled((await stack.call("POST", "/v1/orders", data=body)).body["id"])
    assert (order["status"], len(order["lines"])) == ("confirmed", count)


async def test_lists_filter_and_page_newest_first(stack, sku):
    placed = []
    for i in range(7):
        changes = card("tok_declined") if i == 3 else {"mode": "orchestration"} if i == 5 else {}
        body = order_of(sku, reference=f"{sku}-{i}", customer={"id": sku}, **changes)
        placed.append(await stack.place(body))
    await stack.call("POST", f"/v1/orders/{placed[0]['id']}/cancel")
    cancelled = await stack.settled(placed[0]["id"])

    async def listed(query=""):
        orders = await stack.all_pages(f"/v1/orders?customer_id={sku}&limit=2{query}")
        return [int(order["reference"][-1]) for order in orders]

    assert await listed() == [6, 5, 4, 3, 2, 1, 0]
    assert await listed("&status=confirmed") == [6, 5, 4, 2, 1]
    assert await listed("&status=pending") == []
    assert await listed("&mode=orchestration") == [5]
    assert await listed(f"&reference={sku}-2") == [2]
    assert await listed("&needs_attention=true") == []
    assert len(await listed("&needs_attention=false")) == 7
    between = f"&created_from={placed[2]['created_at']}&created_to={placed[4]['created_at']}"
    assert await listed(between) == [3, 2]
    assert await listed(f"&updated_since={cancelled['updated_at']}") == [0]


async def test_a_list_shows_each_order_once_while_orders_move_on(stack):
    sku = await stack.new_sku(100)
    body = order_of(sku, customer={"id": sku})
    ids = sorted(await asyncio.gather(*(stack.accept(body) for _ in range(40))))
    settling = asyncio.gather(*map(stack.settled, ids))
    while not settling.done():
        orders = await stack.all_pages(f"/v1/orders?customer_id={sku}&limit=7")
        assert sorted(order["id"] for order in orders) == ids


@pytest.mark.parametrize(
    "query",
    [
        "limit=0",
        "limit=501",
        "cursor=zz",
        "status=lost",
        "created_to=noon",
        "staus=pending",
        "mode=choreography&mode=orchestration",
    ],
)
async def test_a_bad_query_names_its_parameter(stack, query):
    reply = await stack.call("GET", f"/v1/orders?{query}")
    assert (reply.status, reply.body["errors"][0]["field"]) == (422, query.partition("=")[0])


@pytest.mark.parametrize("order_id", ["nothing", "%00", "a.b", "%F0%9F%92%A5"])
async def test_an_unknown_id_is_a_404(stack, order_id):
    for method, path in [
        ("GET", "/v1/orders/{}"),
        ("GET", "/v1/orders/{}/timeline"),
        ("POST", "/v1/orders/{}/cancel"),
        ("GET", "/v1/payments/{}"),
        ("GET", "/v1/shipments/{}"),
        ("POST", "/v1/shipments/{}/dispatch"),
    ]:
        reply = await stack.call(method, path.format(order_id))
        assert (reply.status, reply.body["code"]) == (404, "not_found")


async def test_a_slip_in_the_url_is_refused(stack, sku):
    slip = await stack.call("POST", "/v1/orders?wiat=5", order_of(sku))
    assert (slip.status, slip.body["errors"][0]["field"]) == (422, "wiat")
    assert (await stack.call("PUT", "/v1/stock/caf%E9", {"on_hand": 1})).status == 422


@pytest.mark.parametrize(
    "where",
    [
        {"status": "returned"},
        {"reference": "none"},
        {"customer_id": "none"},
        {"needs_attention": True},
        {"updated_since": "2999-01-01"},
        {"created_to": "1999-01-01"},
    ],
    ids=str,
)
async def test_a_filter_that_matches_nothing_scans_nothing(stack, sku, where):
    await asyncio.gather(*(stack.place(order_of(sku)) for _ in range(10)))
    latest = {"$and": [OrderFilter(**where).query(), {"rank": {"$exists": True}}]}
    query = stack.database("order").journal.with_options(read_concern=LOCAL).find(latest)
    plan = await query.sort("rank", -1).limit(51).explain()
    assert plan["executionStats"]["totalDocsExamined"] == 0
