"""The docs say what the code does."""

import json
import re
from pathlib import Path

import pytest

from ordersaga.cli import main
from ordersaga.diagrams import redraw
from ordersaga.importer import order_rows
from ordersaga.importer.table import read_table
from ordersaga_contracts.saga import SAGA, SERVICES
from ordersaga_kit import metrics
from ordersaga_order import metrics as order_metrics
from ordersaga_order.request import OrderInput, read_order
from ordersaga_order.settings import OrderSettings

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def example(name, language):
    return re.search(f"```{language}\n(.*?)```", page(name), re.DOTALL)[1]


def test_the_diagrams_match_the_routing():
    text = page("docs/architecture.md")
    assert redraw(text) == text, "run `make docs`"
    assert redraw(text.replace("->>", "-->>")) == text


@pytest.mark.parametrize("service", SERVICES)
def test_a_service_page_names_all_that_it_hears_and_says(service):
    heard = {kind for kind, action in SAGA.routes.items() if action.service == service}
    said = {event.name for event in SAGA.events.values() if event.service == service}
    named = set(re.findall(r"`(\w+)`", page(f"services/{service}/README.md")))
    assert named & SAGA.events.keys() == heard | said


def test_every_setting_metric_and_command_is_documented():
    names = [f"ORDERSAGA_{name.upper()}" for name in OrderSettings.model_fields]
    declared = [*vars(metrics).values(), *vars(order_metrics).values()]
    names += [each.describe()[0].name for each in declared if hasattr(type(each), "describe")]
    assert [name for name in names if f"`{name}" not in page("docs/configuration.md")] == []
    assert [name for name in main.commands if f"`{name}" not in page("docs/commands.md")] == []


def test_the_examples_are_valid(tmp_path):
    terms, _ = read_order(OrderInput.model_validate(json.loads(example("docs/api.md", "json"))))
    assert terms["total"] == 2400
    (tmp_path / "orders.csv").write_text(example("docs/commands.md", "csv"))
    table = read_table(tmp_path / "orders.csv", "utf-8", order_rows.COLUMNS, order_rows.OPTIONAL)
    [order] = order_rows.read_orders(table)
    assert (order.problems(), len(order.body["lines"])) == ([], 2)
