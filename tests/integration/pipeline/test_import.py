import pytest

HEADER = "reference,sku,quantity,unit_price,currency,payment_token,"
HEADER += "name,line1,city,region,postal_code,country\n"
ADDRESS = "A Buyer,1 High St,London,,SW1A 1AA,UK"


@pytest.fixture
def load(stack, tmp_path):
    async def load(kind, content, *flags):
        (tmp_path / "file.csv").write_text(content, encoding="utf-8")
        return await stack.cli("import", kind, tmp_path / "file.csv", *flags)

    return load


async def test_a_stock_file_with_a_byte_order_mark_and_a_bad_row(stack, sku, load):
    outcome = await load("stock", f"\ufeffsku,on_hand\n{sku},7\n{sku}/2,3\nX,many\n", "--json")
    problem = {"row": 4, "message": "on_hand: must be a whole number"}
    assert (outcome.code, outcome.json) == (1, {"skus": 2, "units": 10, "problems": [problem]})
    assert await stack.level(sku) == (7, 0, 7)


async def test_a_reference_is_its_orders_identity(stack, sku, load):
    rows = [f"{sku}-{token},{sku},2,1.00,GBP,{token},{ADDRESS}\n" for token in ("tok_ok", "tok_no")]
    first = await load("orders", HEADER + "".join(rows), "--json")
    counts = {"orders": 2, "created": 2, "confirmed": 1, "rejected": 1, "refused": 0}
    assert first.code == 0
    assert counts.items() <= first.json.items()
    assert first.json["rejections"][0]["code"] == "payment_declined"

    again = await load("orders", HEADER + "".join(rows), "--json", "--mode", "orchestration")
    assert again.json == first.json | {"created": 0}

    edited = await load("orders", HEADER + rows[0].replace(",2,", ",3,"))
    assert edited.code == 1
    assert "row 2" in edited.out
    assert "imported before with other content" in edited.out
    assert await stack.level(sku) == (10, 2, 8)


async def test_a_missing_file_is_named(stack):
    outcome = await stack.cli("import", "stock", "nowhere.csv", "--json")
    assert outcome.code == 1
    assert "nowhere.csv" in outcome.json["error"]
