"""A generated sample shop, and a tour of what can become of its orders."""

import asyncio
import json
import secrets
import shlex
from typing import Any

from rich.table import Table
from rich.text import Text

from ordersaga.client import Client, segment
from ordersaga.deployment import Deployment
from ordersaga.terminal import Failure, out
from ordersaga_contracts.message import MODES
from ordersaga_kit.clock import from_rfc3339
from ordersaga_order.domain import UNSETTLED
from ordersaga_order.request import EXAMPLE

UNITS = 500
SOLD_OUT = "TEAPOT-GOLD"
CATALOGUE = [
    f"{thing}-{colour}"
    for thing in ("MUG", "BOWL", "PLATE", "JUG", "TEAPOT")
    for colour in ("BLUE", "GREEN", "RED", "WHITE")
]


def _card(token: str) -> dict[str, Any]:
    return {"payment": {"method": "card", "token": token}}


SCENES: dict[str, dict[str, Any]] = {
    "All goes well": {},
    "The card is declined": _card("tok_declined"),
    "The postcode is wrong": {"address": {**EXAMPLE["address"], "postal_code": "12345"}},
    "One line is sold out": {
        "lines": [*EXAMPLE["lines"], {"sku": SOLD_OUT, "quantity": 1, "unit_price": "95.00"}]
    },
    "No carrier takes the parcel": {"shipping_service": "sandbox_refused"},
    "The capture fails": _card("tok_capture_fails"),
}


async def tour(deployment: Deployment) -> list[dict[str, Any]]:
    """Stocks the shop and plays each scene in both modes."""
    await _stock_up(Client(deployment, "inventory", "warehouse"))
    async with Client(deployment, "order", "shop") as shop:
        await asyncio.gather(*(_play(shop, "warm-up", {}, mode) for mode in MODES))
        return [
            await _play(shop, scene, changes, mode)
            for scene, changes in SCENES.items()
            for mode in MODES
        ]


def show(played: list[dict[str, Any]]) -> None:
    for scene in SCENES:
        runs = [run for run in played if run["scene"] == scene]
        order = runs[0]["order"]
        table = Table("service", "event", box=None, padding=(0, 0, 0, 2), header_style="dim")
        for run in runs:
            table.add_column(run["order"]["mode"], justify="right")
        for item in runs[0]["timeline"]:
            event = Text(("undo: " if item["undo"] else "") + item["event"])
            times = [_elapsed(run["timeline"], item["event"]) for run in runs]
            table.add_row(item["service"], event, *times, style="yellow" if item["undo"] else "")
        outcomes = " / ".join(dict.fromkeys(run["order"]["status"] for run in runs))
        out.print(f"\n{scene}: {outcomes}", style="bold")
        if order["reason"]:
            out.print(f"  {order['reason']['code']}: {order['reason']['message']}")
        out.print(table)


def curl_line(deployment: Deployment) -> str:
    url = f"{deployment.url('order')}/v1/orders?wait=10"
    headers = f"Authorization: Bearer {deployment.key('shop')}", "Content-Type: application/json"
    body = json.dumps(EXAMPLE, separators=(",", ":"))
    return shlex.join(["curl", "-sS", url, "-H", headers[0], "-H", headers[1], "-d", body])


async def _stock_up(inventory: Client) -> None:
    """Tops up, because earlier runs' orders still hold their units."""
    async with inventory:
        for sku in (*CATALOGUE, SOLD_OUT):
            path = f"/v1/stock/{segment(sku)}"
            reserved = (await inventory.call("GET", path)).body.get("reserved", 0)
            await inventory.call("PUT", path, {"on_hand": reserved + UNITS * (sku != SOLD_OUT)})


async def _play(shop: Client, scene: str, changes: dict[str, Any], mode: str) -> dict[str, Any]:
    reference = f"demo-{secrets.token_hex(4)}"
    body = {**EXAMPLE, **changes, "mode": mode, "reference": reference}
    order = (await shop.call("POST", "/v1/orders?wait=30", body, reference)).body
    if order["status"] in UNSETTLED:
        raise Failure(f"A demo order has waited 30 s on {order['waiting_on']}; see its log.")
    timeline = (await shop.call("GET", f"/v1/orders/{order['id']}/timeline")).body["items"]
    return {"scene": scene, "order": order, "timeline": timeline}


def _elapsed(timeline: list[dict[str, Any]], event: str) -> str:
    times = {item["event"]: from_rfc3339(item["at"]) for item in timeline}
    if event not in times:
        return "-"
    return f"{(times[event] - times['order_accepted']).total_seconds() * 1000:.0f} ms"
