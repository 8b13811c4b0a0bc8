import pytest

from tests.support.stack import eventually, services_on


@pytest.fixture(scope="package")
async def stack(servers, tmp_path_factory):
    """Two replicas of everything. Whatever the tests did must leave the audit clean."""
    async with services_on(servers, tmp_path_factory.mktemp("home"), "--replicas", 2) as stack:
        yield stack

        async def all_settled():
            report = (await stack.cli("audit", "--json")).json
            return not report["unsettled"] and report

        assert (await eventually(all_settled))["violations"] == []


@pytest.fixture
async def sku(stack):
    return await stack.new_sku(10)
