import csv
import io

import pytest

from ordersaga.importer import order_rows, stock
from ordersaga.importer.table import read_table
from ordersaga.terminal import Failure

HEADER = "reference,sku,quantity,unit_price,currency,payment_token,name,line1,city,region,postal_code,country"  # noqa: E501
BUYER = "GBP,tok_ok,Zoë,1 High St,London,,SW1A 1AA,GB"
CLEAN = f"{HEADER}\n7,007,2,2.50,{BUYER}\n7,B,1,1234.50,{BUYER}\n8,B,3,0.10,{BUYER}\n"


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", columns=(order_rows.COLUMNS, order_rows.OPTIONAL)):
        path = tmp_path / "file.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return read_table(path, encoding, *columns)

    return read


def outcome(table):
    orders = order_rows.read_orders(table)
    bodies = [order.body for order in orders if not order.faults]
    return bodies, {p["row"]: p["message"] for order in orders for p in order.problems()}


def saved(**dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(csv.reader(CLEAN.splitlines()))
    return text.getvalue()


def test_rows_group_by_reference(read):
    [first, second], problems = outcome(read(CLEAN))
    assert first["lines"] == [
        {"sku": "007", "quantity": 2, "unit_price": "2.50"},
        {"sku": "B", "quantity": 1, "unit_price": "1234.50"},
    ]
    assert (first["address"]["name"], second["reference"], problems) == ("Zoë", "8", {})


VARIANTS = {
    "byte order mark": "\ufeff" + CLEAN,
    "quoted, with CRLF": saved(quoting=csv.QUOTE_ALL),
    "tabs": saved(delimiter="\t"),
    "semicolons and decimal commas": saved(delimiter=";").replace(".", ","),
    "thousands": CLEAN.replace("1234.50", '"1,234.50"'),
    "a title and blank rows": "Orders, March\n\n" + CLEAN.replace("\n8", "\n,,,\n\n8"),
    "header as typed": CLEAN.replace("unit_price", " Unit Price ").replace("sku", "SKU"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "rows apart": "\n".join(CLEAN.splitlines()[i] for i in (0, 1, 3, 2)),
    "the buyer on the first row only": CLEAN.replace(f"1234.50,{BUYER}", "1234.50" + "," * 8),
    "whole numbers as floats": CLEAN.replace(",2,", ",2.0,"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_result(read, variant):
    assert outcome(read(VARIANTS[variant])) == outcome(read(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "row", "said"),
    [
        (",2,2.50", ",0,2.50", 2, "quantity: must be at least 1"),
        (",2,2.50", ",1.000,2.50", 2, "thousands or a decimal"),
        ("1234.50", "-1", 3, "unit_price: must not be negative"),
        ("1234.50", "0.001", 3, "unit_price: is finer than GBP"),
        ("1234.50", '"1,234"', 3, "thousands or a decimal"),
        ("1234.50", "1234,50", 3, "more cells than the header"),
        ("1234.50,GBP", "1234.50,EUR", 3, "currency: differs"),
        (f"1234.50,{BUYER}", "1234.50", 3, "has 4 cells"),
        ("7,B", "7,", 3, "sku"),
        ("7,B", "7,5.01235E+12", 3, "sku: 5.01235E+12 may have lost digits"),
        (f"7,B,1,1234.50,{BUYER}", ",B,1,1234.50" + "," * 8, 3, "reference: is empty"),
    ],
)
def test_a_bad_row_refuses_its_whole_order_and_no_other(read, old, new, row, said):
    bodies, problems = outcome(read(CLEAN.replace(old, new)))
    assert [body["reference"] for body in bodies] == ["8"]
    assert list(problems) == [row]
    assert said in problems[row]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    two_line_cell = CLEAN.replace("1 High St", '"1 High St\nFlat 2"')
    _, problems = outcome(read("Title\n\n" + two_line_cell.replace("0.10", "free")))
    assert list(problems) == [6]


def test_a_card_number_is_refused_and_not_repeated(read):
    bodies, problems = outcome(read(CLEAN.replace("tok_ok", "4242 4242 4242 4242")))
    assert bodies == []
    assert all("payment_token" in said and "4242" not in said for said in problems.values())


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "is empty"),
        (CLEAN.encode("cp1252"), "line 2: this is not utf-8.*--encoding"),
        (CLEAN.replace("quantity", "qty"), "lacks the columns quantity"),
        (CLEAN.replace("country", "country,sku"), "sku appears twice"),
        (CLEAN.replace("7,B", '7,"B'), "row 3: check its quotes"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_whole(read, content, said):
    with pytest.raises(Failure, match=said):
        read(content)


def test_another_encoding_is_read_when_named(read):
    assert outcome(read(CLEAN, "utf-16")) == outcome(read(CLEAN))


def test_stock_rows(read):
    content = (
        "\ufeffsku,on_hand\nA,1\nB,2\nB,3\nC,-1\n,4\nA,1\nD/1 x,1 200\n5.01E+12,1\nTotal,1207\n"
    )
    counts, problems = stock.read_counts(read(content, columns=[stock.COLUMNS]))
    assert [(count.sku, count.on_hand) for count in counts] == [("A", 1), ("D/1 x", 1200)]
    assert sorted(problem["row"] for problem in problems) == [3, 4, 5, 6, 9, 10]
